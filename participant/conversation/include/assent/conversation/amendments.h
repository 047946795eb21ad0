#pragma once

#include <memory>
#include <string>

#include <absl/container/inlined_vector.h>

#include <assent/rpc/conversation_messages.h>
#include <assent/transaction.h>

namespace assent::conversation {

/// What a transaction has been told of the groups that it holds, and the calls that it has kept
/// back because their answers are known. It belongs to the transaction's own thread.
class Amendments final : public client::WriteBehind {
 public:
  explicit Amendments(client::Attempt& attempt) : attempt_{attempt} {}

  /// Each takes the call and returns true, or leaves it to be made at once.
  bool keep(rpc::Send& call);
  bool keep(rpc::SetTimer& call);
  bool keep(rpc::SetState& call);
  bool keep(rpc::EndDialog& call);
  static bool keep(const auto& /*call*/) { return false; }

  /// What a call concerns, as far as its reply does not say.
  struct Subject {
    std::string queue;
    DialogId dialog = DialogId::none;
  };
  static Subject subject_of(const rpc::Send& call) { return {{}, call.dialog}; }
  static Subject subject_of(const auto& call) {
    if constexpr (requires { call.queue; }) return {call.queue};
    return {};
  }

  void learn(Subject subject, const rpc::Begun& reply);
  void learn(Subject subject, const rpc::Delivery& reply);
  void learn(const Subject& subject, const rpc::Accepted& reply);

  Task take() override;

 private:
  struct Group {
    std::string queue;
    std::string id;
  };
  struct End {
    DialogId dialog = DialogId::none;
    bool is_clear = false;
  };

  template <class Call>
  bool add(std::vector<Call>& list, Call& call, std::size_t bytes);
  void note(Group group);
  void note(End end);
  End* find(DialogId dialog);

  client::Attempt& attempt_;
  /// Only the latest few of each.
  absl::InlinedVector<Group, 1> groups_;
  absl::InlinedVector<End, 2> ends_;
  rpc::Amend kept_;
  std::size_t bytes_ = 0;
};

}  // namespace assent::conversation
