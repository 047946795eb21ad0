#include <algorithm>
#include <array>

#include <assent/rpc/access.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

using namespace std::string_view_literals;

constexpr std::array open_to_all{"ping"sv, "outcome"sv, "identify"sv};

/// Its transactions can only read.
constexpr std::array looking{
    "status"sv, "transactions"sv, "transaction"sv,  "leases"sv,         "queues"sv,
    "parked"sv, "half_ended"sv,   "outline"sv,      "await_instance"sv, "instances"sv,
    "events"sv, "locate"sv,       "get"sv,          "scan"sv,           "commit"sv,
    "abort"sv,  "abandon"sv,      "abort_refused"sv};

constexpr std::array working{"put"sv,
                             "remove"sv,
                             "add"sv,
                             "lock"sv,
                             "join"sv,
                             "enlist"sv,
                             "leave"sv,
                             "check_database"sv,
                             "report_activity"sv,
                             "lock_lease"sv,
                             "withdraw_lease"sv,
                             "renew_lease"sv,
                             "unlock_lease"sv,
                             "require_lease"sv,
                             "create_queue"sv,
                             "begin_dialog"sv,
                             "send"sv,
                             "receive"sv,
                             "next_group"sv,
                             "end_dialog"sv,
                             "move_dialog"sv,
                             "set_timer"sv,
                             "get_state"sv,
                             "set_state"sv,
                             "amend"sv,
                             "note_failure"sv,
                             "declare_orchestration"sv,
                             "start_instance"sv,
                             "publish"sv,
                             "take_event"sv};

/// All but the first concern only what the same connection has attached.
constexpr std::array hosting{"attach"sv, "poll"sv, "report"sv, "report_waits"sv};

Failure may_not(const Credential& who, std::string_view what) {
  constexpr std::array roles{"is read-only", "is a host's", "is an application's",
                             "is an operator's"};
  return fail(ErrorKind::denied,
              "the credential \"{}\" {}, and may not {}; see: assent credential list", who.name,
              roles.at(static_cast<std::size_t>(who.role)), what);
}

Result<> unless_read_only(const Credential& who, bool is_done, std::string_view what) {
  return is_done && who.role == CredentialRole::read_only ? may_not(who, what) : Result<>{};
}

}  // namespace

Credential servers_own_credential() {
  return {"server", CredentialRole::operator_};
}

Failure wrong_token() {
  return {ErrorKind::denied,
          "the token is wrong, or has been revoked; use the server's token file, or one from "
          "assent credential create (--token-file)"};
}

Failure not_its_transaction(const Credential& who, const TxId& tx) {
  return fail(ErrorKind::denied,
              "the credential \"{}\" did not begin transaction {}, and has not shown its token",
              who.name, tx);
}

Need need_of(std::string_view method) {
  const auto is_in = [&](const auto& list) { return std::ranges::contains(list, method); };
  if (is_in(open_to_all)) return Need::nothing;
  if (is_in(looking)) return Need::looking;
  if (is_in(working)) return Need::working;
  return is_in(hosting) ? Need::hosting : Need::operating;
}

Result<> check_role(const Credential& who, Need need, std::string_view method) {
  const bool is_met = need == Need::nothing || who.role == CredentialRole::operator_ ||
                      (who.role == CredentialRole::application && need != Need::operating) ||
                      (who.role == CredentialRole::read_only && need == Need::looking) ||
                      (who.role == CredentialRole::host && need == Need::hosting);
  return is_met ? Result<>{} : may_not(who, fmt::format("call {}", method));
}

Result<> check_permit(const Credential& who, const Secret& host, const TxId& tx,
                      std::optional<std::int64_t> permit) {
  if (owns(who, tx) || (permit && *permit == host.seal(tx))) return {};
  return not_its_transaction(who, tx);
}

Result<> check_arguments(const Credential& who, const Get& call) {
  return unless_read_only(who, call.for_update, "read for update");
}

Result<> check_arguments(const Credential& who, const Scan& call) {
  return unless_read_only(who, call.skip_locked, "read for update");
}

Result<> check_arguments(const Credential& who, const Commit& call) {
  if (!owns(who, call.tx)) return not_its_transaction(who, call.tx);
  const bool only_reads =
      call.locks.empty() && std::ranges::all_of(call.enlistments, [](const Enlistment& each) {
        return each.role == EnlistmentRole::reader && each.branch != BranchId::none;
      });
  return unless_read_only(who, !only_reads, "commit anything but its reads");
}

Result<> check_arguments(const Credential& who, const AbortRefused& call) {
  if (call.refusals.size() <= limits::refusals_in_a_call) return {};
  return may_not(who, fmt::format("report over {} refusals at once", limits::refusals_in_a_call));
}

Result<> check_arguments(const Credential& who, const Attach& call) {
  const Attachment& attachment = call.attachment;
  const bool is_application = who.role == CredentialRole::application;
  // A deputy speaks only for the branches of its own connection.
  if (attachment.is_deputy) return is_application ? Result<>{} : may_not(who, "work in a database");
  if (!std::ranges::contains(who.resources, attachment.resource))
    return may_not(who, "host " + text::quoted(attachment.resource));
  // A store is sent others' work, and is believed when it says which transactions have committed.
  const bool is_store = attachment.address || attachment.one_phase || !attachment.committed.empty();
  return is_application && is_store ? may_not(who, "host a store") : Result<>{};
}

}  // namespace assent::rpc
