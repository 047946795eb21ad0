#include <algorithm>

#include <assent/commit/mailbox.h>
#include <assent/io/loop.h>
#include <assent/limits.h>

namespace assent::commit {
namespace {

constexpr std::ptrdiff_t most_commands = 10'000;

}  // namespace

Mailbox::Mailbox(io::Loop& loop) : loop_{loop}, delivery_{loop, [this] { deliver(); }} {}

void Mailbox::add(const rpc::Command& command) {
  commands_.push_back(command);
  if (!polls_.empty()) delivery_.soon();
}

void Mailbox::poll(std::optional<rpc::milliseconds> wait, Reply reply) {
  Poll& poll = polls_.emplace_back(Poll{std::move(reply)});
  if (wait) poll.until = loop_.now() + std::clamp<rpc::milliseconds>(*wait, {}, limits::timeout);
  delivery_.soon();
}

void Mailbox::clear(const Failure& why) {
  commands_.clear();
  for (Poll& poll : std::exchange(polls_, {})) poll.reply(why);
}

/// Polls are answered in order, so only the first one's time limit counts.
void Mailbox::deliver() {
  while (!polls_.empty()) {
    const std::optional<Instant> until = polls_.front().until;
    if (commands_.empty() && (!until || *until > loop_.now())) {
      if (until) delivery_.at(*until);
      return;
    }
    const auto end = commands_.begin() + std::min(std::ssize(commands_), most_commands);
    polls_.front().reply(std::vector<rpc::Command>{commands_.begin(), end});
    polls_.pop_front();
    commands_.erase(commands_.begin(), end);
  }
}

}  // namespace assent::commit
