#include <algorithm>

#include <absl/strings/ascii.h>

#include <assent/logging.h>
#include <assent/server/credentials.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

namespace assent::server {
namespace {

constexpr std::size_t most_resources = 16;
constexpr std::string_view last_number_key = "b";

Result<> check_new(const rpc::CreateCredential& call) {
  const Credential& wanted = call.credential;
  if (!rpc::check_name(wanted.name)) {
    return fail(ErrorKind::invalid,
                "a credential's name is 1 to {} letters, digits, '_', '-' and '.'",
                limits::name_bytes);
  }
  const auto is_digit = [](unsigned char c) {
    return absl::ascii_isxdigit(c) && !absl::ascii_isupper(c);
  };
  if (call.digest.size() != rpc::Secret::of("").digest.size() ||
      !std::ranges::all_of(call.digest, is_digit))
    return Failure{ErrorKind::invalid,
                   "the digest must be a token's SHA-256, in lower-case hexadecimal"};

  const bool may_host =
      wanted.role == CredentialRole::host || wanted.role == CredentialRole::application;
  if (wanted.role == CredentialRole::host && wanted.resources.empty())
    return Failure{ErrorKind::invalid,
                   "a host's credential must name what it may host (--resource)"};
  if (wanted.resources.size() > (may_host ? most_resources : 0)) {
    return fail(ErrorKind::invalid,
                "only a host's or an application's credential names resources, and at most {}",
                most_resources);
  }
  for (const std::string& resource : wanted.resources) {
    if (Result<> valid = rpc::check_name(resource); !valid) return valid;
    if (Result<> free = rpc::check_unreserved(resource); !free) return free;
  }
  return {};
}

}  // namespace

Credentials::Credentials(wal::Log& log, rpc::Server& server) : log_{log}, server_{server} {
  add({rpc::servers_own_credential(), server.secret()});
  log_.scan("a", "b", [&](std::string_view /*key*/, std::string_view value) {
    add(wal::read_stored<Entry>(value));
    return true;
  });

  server.on_stranger([this](const rpc::Hello& hello, Callback<Credential> done) {
    done(identify(hello.credential, ""));
  });
  server.on<rpc::Identify>([this](SessionId, const rpc::Identify& call, Callback<Credential> done) {
    done(identify(call.shown, call.store));
  });
  server.on<rpc::CreateCredential>([this](SessionId, rpc::CreateCredential call, Callback<> done) {
    log_.force_and_answer(create(std::move(call)), std::move(done));
  });
  server.on<rpc::RevokeCredential>(
      [this](SessionId, const rpc::RevokeCredential& call, Callback<> done) {
        log_.force_and_answer(revoke(call.name), std::move(done));
      });
  server.on<rpc::ListCredentials>(
      [this](SessionId, rpc::ListCredentials, Callback<std::vector<Credential>> done) {
        std::vector<Credential> all;
        all.reserve(by_number_.size());
        for (const auto& [number, entry] : by_number_) all.push_back(entry.credential);
        done(std::move(all));
      });
}

Result<> Credentials::check_party(SessionId from, const TxId& tx,
                                  std::optional<std::int64_t> seal) const {
  const Credential& who = server_.credential_of(from);
  if (rpc::owns(who, tx)) return {};
  const Entry* const owner = find(rpc::credential_number_of(tx));
  if (owner == nullptr) return rpc::not_its_transaction(who, tx);
  return rpc::check_permit(who, owner->secret, tx, seal);
}

std::int64_t Credentials::permit(SessionId from, const TxId& tx, std::int32_t host) const {
  const Entry* const entry = find(host);
  return entry == nullptr || rpc::owns(server_.credential_of(from), tx) ? 0
                                                                        : entry->secret.seal(tx);
}

std::string Credentials::owner_of(const TxId& tx) const {
  const Entry* const owner = find(rpc::credential_number_of(tx));
  return owner == nullptr ? "" : owner->credential.name;
}

const Credentials::Entry* Credentials::find(std::int64_t number) const {
  const auto found = by_number_.find(number);
  return found == by_number_.end() ? nullptr : &found->second;
}

const Credentials::Entry* Credentials::find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      by_number_, [&](const auto& each) { return each.second.credential.name == name; });
  return found == by_number_.end() ? nullptr : &found->second;
}

void Credentials::add(Entry entry) {
  const std::int32_t number = entry.credential.number;
  const Entry& added = by_number_[number] = std::move(entry);
  by_digest_.emplace(added.secret.digest, &added);
}

Result<Credential> Credentials::identify(const std::string& shown, const std::string& store) const {
  const auto found = by_digest_.lower_bound(rpc::Secret::hint_in(shown));
  if (found == by_digest_.end() || !found->second->secret.is_proved_by(shown, store))
    return rpc::wrong_token();
  return found->second->credential;
}

Result<> Credentials::create(rpc::CreateCredential call) {
  if (Result<> valid = check_new(call); !valid) return valid;
  if (find(call.credential.name) != nullptr || by_digest_.contains(call.digest)) {
    return fail(ErrorKind::invalid,
                "there is a credential named \"{}\", or with that token, already",
                call.credential.name);
  }
  Entry entry{std::move(call.credential), {std::move(call.digest)}};
  if (by_number_.size() > limits::credentials)
    return fail(ErrorKind::invalid, "there are {} credentials already", limits::credentials);
  entry.credential.number = next_number();
  log_.put('a' + entry.credential.name, rpc::encode(entry));
  logging::info("an operator made the credential \"{}\"", entry.credential.name);
  add(std::move(entry));
  return {};
}

/// Numbers go round, so that one that has been revoked is not soon given again.
std::int32_t Credentials::next_number() {
  std::int64_t number = wal::read_number(log_.get(last_number_key));
  do {
    number = number % limits::credentials + 1;
  } while (by_number_.contains(number));
  log_.put(std::string{last_number_key}, wal::stored_number(number));
  return static_cast<std::int32_t>(number);
}

Result<> Credentials::revoke(const std::string& name) {
  const Entry* const entry = find(name);
  if (entry == nullptr)
    return fail(ErrorKind::invalid, "there is no credential named {}", text::quoted(name));
  if (entry->credential.number == 0)
    return Failure{ErrorKind::invalid,
                   "to change the server's own token, replace its file and restart it"};
  log_.erase('a' + name);
  by_digest_.erase(entry->secret.digest);
  by_number_.erase(entry->credential.number);
  logging::info("an operator revoked the credential \"{}\"", name);
  server_.review();
  return {};
}

}  // namespace assent::server
