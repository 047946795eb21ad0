#include <assent/admin.h>
#include <assent/client/asking.h>
#include <assent/io/private_file.h>
#include <assent/rpc/credential.h>
#include <assent/rpc/operator_messages.h>

namespace assent {

using client::ask_and_wait;

Status Admin::status() const {
  return ask_and_wait(*agent_, rpc::AskStatus{});
}

std::vector<TxSummary> Admin::transactions(Listing listing) const {
  return client::read_pages(
      *agent_, rpc::ListTransactions{.with_work = listing == Listing::with_work}, &TxSummary::tx);
}

TxDetail Admin::show(const TxId& id) const {
  return ask_and_wait(*agent_, rpc::ShowTransaction{id});
}

void Admin::resolve(const TxId& id, Outcome outcome) const {
  ask_and_wait(*agent_, rpc::Resolve{id, outcome});
}

void Admin::forget(const TxId& id) const {
  ask_and_wait(*agent_, rpc::Forget{id});
}

void Admin::backup(const std::filesystem::path& file) const {
  io::PrivateFile copy{file};
  copy.check_is_new();
  rpc::Backup next;
  for (std::string piece; !(piece = ask_and_wait(*agent_, next)).empty();) {
    copy.write(piece);
    next.offset += std::ssize(piece);
  }
  copy.publish();
}

void Admin::create_credential(const Credential& credential,
                              const std::filesystem::path& file) const {
  const std::string token = rpc::new_token();
  io::PrivateFile copy{file};
  copy.check_is_new();
  copy.write(token + '\n');
  ask_and_wait(*agent_, rpc::CreateCredential{credential, rpc::Secret::of(token).digest});
  copy.publish();
}

void Admin::adopt_credential(const Credential& credential,
                             const std::filesystem::path& file) const {
  ask_and_wait(*agent_,
               rpc::CreateCredential{
                   credential, rpc::Secret::of(value_or_raise(rpc::read_token(file))).digest});
}

void Admin::revoke_credential(std::string_view name) const {
  ask_and_wait(*agent_, rpc::RevokeCredential{std::string{name}});
}

std::vector<Credential> Admin::credentials() const {
  return ask_and_wait(*agent_, rpc::ListCredentials{});
}

Credential Admin::identify(std::string_view token) const {
  return ask_and_wait(*agent_, rpc::Identify{std::string{token}});
}

}  // namespace assent
