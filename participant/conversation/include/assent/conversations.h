#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <assent/client.h>
#include <assent/conversation/amendments.h>

namespace assent {

/// What is left out stays as it is, or for a new queue is 10 million messages and 16 GiB.
struct QueueLimits {
  std::optional<std::int64_t> messages;
  std::optional<std::int64_t> bytes;
};

/// With neither `group` nor `related`, a dialog is in a new group.
struct DialogOptions {
  /// It is made if it does not exist.
  std::optional<std::string_view> group;
  /// A dialog of the same queue, whose group to share.
  DialogId related = DialogId::none;
  /// From 1 to 10, for both ends.
  int priority = 5;
  /// From the commit.
  std::optional<Duration> lifetime;
};

struct ReceiveOptions {
  int max_messages = 100;
  Duration wait{};
  /// Only from this group, or this dialog.
  std::optional<std::string_view> group;
  DialogId dialog = DialogId::none;
  /// Take one message at a time from a group that has just failed, to find which is to blame.
  bool eases_off = false;
};

struct WorkerOptions {
  /// How many groups are handled at once.
  int concurrency = 8;
  /// Messages for each run of the handler.
  int max_messages = 100;
  Duration timeout = std::chrono::seconds{60};
  std::optional<Isolation> isolation;
};

/// A handle to the coordinator's queues. Any thread may use it, for as long as its client lasts.
///
/// All that takes a transaction locks the group that it concerns until the transaction ends, and
/// takes effect as that commits. With an `AsyncTransaction` it is awaited.
class Conversations {
 public:
  explicit Conversations(Client& client) : client_{&client} {}

  /// Or changes the limits of one that exists.
  void create_queue(std::string_view name, const QueueLimits& limits = {}) const;

  /// Returns a `Dialog`.
  template <std::derived_from<TransactionBase> Tx>
  auto begin_dialog(Tx& tx, std::string_view from, std::string_view to,
                    DialogOptions options = {}) const {
    return ask<Dialog>(tx, rpc::BeginDialog{{},
                                            std::string{from},
                                            std::string{to},
                                            copy_of(options.group),
                                            options.related,
                                            options.priority,
                                            in_ms(options.lifetime)});
  }

  /// Returns false, and sends nothing, if the other side has ended the dialog or its lifetime is
  /// over.
  template <std::derived_from<TransactionBase> Tx>
  auto send(Tx& tx, DialogId dialog, std::string_view body, std::string_view type = "") const {
    return ask<bool>(tx, rpc::Send{{}, dialog, std::string{type}, std::string{body}});
  }

  /// Returns a `Batch` of one group's messages. It skips groups that others have locked.
  template <std::derived_from<TransactionBase> Tx>
  auto receive(Tx& tx, std::string_view queue, ReceiveOptions options = {}) const {
    return ask<Batch>(tx, rpc::Receive{{},
                                       std::string{queue},
                                       options.max_messages,
                                       in_ms(options.wait),
                                       copy_of(options.group),
                                       options.dialog,
                                       options.eases_off});
  }

  /// Locks the next group that is ready, and returns a `Batch` with no messages.
  template <std::derived_from<TransactionBase> Tx>
  auto next_group(Tx& tx, std::string_view queue, Duration wait = {}) const {
    return ask<Batch>(tx, rpc::NextGroup{{}, std::string{queue}, in_ms(wait)});
  }

  /// Each side must end a dialog, which drops what it has not received.
  template <std::derived_from<TransactionBase> Tx>
  auto end_dialog(Tx& tx, DialogId dialog) const {
    return ask<void>(tx, rpc::EndDialog{{}, dialog});
  }

  template <std::derived_from<TransactionBase> Tx>
  auto end_with_error(Tx& tx, DialogId dialog, std::int32_t code, std::string_view text) const {
    return ask<void>(tx, rpc::EndDialog{{}, dialog, rpc::Farewell::error, code, std::string{text}});
  }

  /// Ends this side, and tells the other nothing.
  template <std::derived_from<TransactionBase> Tx>
  auto clean_up(Tx& tx, DialogId dialog) const {
    return ask<void>(tx, rpc::EndDialog{{}, dialog, rpc::Farewell::clean_up});
  }

  /// To a group of the same queue, which must exist.
  template <std::derived_from<TransactionBase> Tx>
  auto move_dialog(Tx& tx, DialogId dialog, std::string_view group) const {
    return ask<void>(tx, rpc::MoveDialog{{}, dialog, std::string{group}});
  }

  /// Replaces this end's timer, or with no delay cancels it.
  template <std::derived_from<TransactionBase> Tx>
  auto set_timer(Tx& tx, DialogId dialog, std::optional<Duration> delay) const {
    return ask<void>(tx, rpc::SetTimer{{}, dialog, in_ms(delay)});
  }

  /// Returns an optional string.
  template <std::derived_from<TransactionBase> Tx>
  auto state(Tx& tx, std::string_view queue, std::string_view group) const {
    return tx.run(reading(tx, {{}, std::string{queue}, std::string{group}}));
  }

  /// With a lifetime, it is deleted that long after the commit, unless it has been set again.
  template <std::derived_from<TransactionBase> Tx>
  auto set_state(Tx& tx, std::string_view queue, std::string_view group, std::string_view state,
                 std::optional<Duration> lifetime = std::nullopt) const {
    return ask<void>(
        tx, rpc::SetState{
                {}, std::string{queue}, std::string{group}, std::string{state}, in_ms(lifetime)});
  }

  /// A group's state lasts until this, even after its dialogs have ended.
  template <std::derived_from<TransactionBase> Tx>
  auto delete_state(Tx& tx, std::string_view queue, std::string_view group) const {
    return ask<void>(tx, rpc::SetState{{}, std::string{queue}, std::string{group}});
  }

  /// Receives from a queue until it is told to stop, and runs `handler` on each batch, in the
  /// batch's transaction. If that does not commit, the messages come again.
  void work(std::string_view queue, const std::function<void(Transaction&, Batch&)>& handler,
            const std::stop_token& stop, const WorkerOptions& options = {}) const;
  Awaitable<> async_work(std::string_view queue,
                         const std::function<Awaitable<>(AsyncTransaction&, Batch&)>& handler,
                         const std::stop_token& stop, WorkerOptions options = {}) const;

  // For operators

  std::vector<QueueSummary> queues() const;
  std::vector<ParkedGroup> parked(std::string_view queue) const;
  void unpark(std::string_view queue, std::string_view group,
              Discard discard = Discard::nothing) const;

  /// Cleans up the ends that have been half-ended for that long and have no data left to receive,
  /// and the state of any `auto-` group that they leave empty. Returns how many.
  std::int64_t expire_half_ended(std::string_view queue, Duration older_than) const;

  /// Internal, for orchestrations: any of the IDL's calls that takes `work`, with its reply cast to
  /// `Out`.
  template <class Out, class Tx, class Call>
  auto ask(Tx& tx, Call call) const {
    using conversation::Amendments;
    using Reply = typename Call::Reply;
    tx.attempt_for(client_->agent(), rpc::conversations);
    if constexpr (std::is_same_v<Reply, rpc::Accepted>) {
      auto* const amendments = tx.template write_behind<Amendments>();
      if (amendments != nullptr && amendments->keep(call))
        return Tx::template known<Reply, Out>({});
    }
    auto learn = [&tx, subject = Amendments::subject_of(call)](Reply&& reply) mutable -> Reply&& {
      if (auto* const amendments = tx.template write_behind<Amendments>())
        amendments->learn(std::move(subject), reply);
      return std::move(reply);
    };
    return tx.template run<Reply, Out>(calling(tx, std::move(call)), std::move(learn));
  }

 private:
  static std::optional<std::string> copy_of(std::optional<std::string_view> text) {
    return std::optional<std::string>{text};
  }
  static rpc::milliseconds in_ms(Duration span) {
    return std::chrono::ceil<rpc::milliseconds>(span);
  }
  static std::optional<rpc::milliseconds> in_ms(std::optional<Duration> span) {
    return span ? std::optional{in_ms(*span)} : std::nullopt;
  }

  template <class Call>
  io::Operation<typename Call::Reply> calling(TransactionBase& tx, Call call) const;
  io::Operation<std::optional<std::string>> reading(TransactionBase& tx, rpc::GetState call) const;

  Client* client_;
};

}  // namespace assent
