// The shapes that only choose what comes next. A frame is removed as its shape finishes, and at no
// other time, so an exception leaves the instance where it was thrown.

#include <algorithm>

#include <assent/text.h>

#include "turn.h"

namespace assent::orchestration {

Turn::Done Turn::run(const Block& block, std::vector<Frame>& at, Place place) {
  for (auto node = at.empty() ? block.begin() : find(block, at.front()); node != block.end();
       ++node) {
    if (at.empty()) at.push_back(frame_for(*node));
    if (!co_await run(*node, at.front(), place)) co_return false;
    at.clear();
  }
  co_return true;
}

Turn::Done Turn::run(const Node& node, Frame& frame, Place place) {
  return std::visit([&](const auto& details) { return this->run(node, details, frame, place); },
                    node.details);
}

Frame Turn::frame_for(const Node& node) {
  return {node.name, static_cast<std::int32_t>(node.details.index())};
}

Block::const_iterator Turn::find(const Block& block, const Frame& frame) {
  const auto node = std::ranges::find(block, frame.shape, &Node::name);
  if (node == block.end() || frame_for(*node).kind != frame.kind) missing(frame.shape);
  return node;
}

void Turn::missing(std::string_view shape) {
  throw Halt{
      .reason = fmt::format(
          "it needs the shape {}, which the worker's code no longer has in that place; deploy "
          "code that does and resume it, or terminate it",
          text::quoted(shape))};
}

Turn::Done Turn::run(const Node& /*node*/, const Sequence& sequence, Frame& frame, Place place) {
  return run(sequence.body, frame.children, place);
}

Turn::Done Turn::run(const Node& /*node*/, const Decide& decide, Frame& frame, Place place) {
  if (frame.phase == 0) {
    has_decided_ = true;
    frame.phase = decide.condition(subject(place)) ? first_branch : second_branch;
  }
  return run_branch(decide.then, decide.otherwise, frame, place);
}

const Block& Turn::no_shapes() {
  static const Block none;
  return none;
}

Turn::Done Turn::run_branch(const Block& first, const std::optional<Block>& second, Frame& frame,
                            Place place) {
  if (frame.phase == first_branch) return run(first, frame.children, place);
  return run(second ? *second : no_shapes(), frame.children, place);
}

Turn::Done Turn::run(const Node& /*node*/, const Loop& loop, Frame& frame, Place place) {
  for (bool has_looped = false;; has_looped = true) {
    if (frame.phase == 0) {
      has_decided_ = true;
      if (!loop.condition(subject(place))) co_return true;
      frame.phase = 1;
    }
    // So that a round with no action in it cannot keep a worker for ever.
    if (has_looped && place.atomic == nullptr) co_return come_back_at_once();
    if (!co_await run(loop.body, frame.children, place)) co_return false;
    frame.phase = 0;
  }
}

/// A branch that has had to leave its action goes first in the next turn.
Turn::Done Turn::run(const Node& /*node*/, const Parallel& parallel, Frame& frame, Place place) {
  std::vector<Frame>& branches = frame.children;
  if (std::exchange(frame.phase, 1) == 0)
    std::ranges::transform(parallel.branches, std::back_inserter(branches), frame_for);

  for (std::ptrdiff_t index = 0, deferred = 0; index < std::ssize(branches);) {
    const auto branch = branches.begin() + index;
    const int deferrals = deferrals_;
    const bool had_acted = has_acted_;
    if (co_await run(*find(parallel.branches, *branch), *branch, place)) {
      branches.erase(branch);
      continue;
    }
    if (deferrals_ > deferrals && (had_acted || !has_acted_))
      std::rotate(branches.begin() + deferred++, branch, branch + 1);
    ++index;
  }
  const bool have_all_finished = branches.empty();
  co_return have_all_finished;
}

Turn::Done Turn::run(const Node& /*node*/, const Delay& delay, Frame& frame, Place place) {
  if (!frame.deadline) frame.deadline = now() + std::chrono::ceil<Time>(delay.span(subject(place)));
  co_return has_come(*frame.deadline);
}

Turn::Done Turn::run(const Node& /*node*/, const Suspend& suspend, Frame& frame, Place /*place*/) {
  if (std::exchange(frame.phase, 1) == 0) throw Halt{InstanceStatus::suspended, suspend.reason};
  return AsyncTransaction::known(true);
}

Turn::Done Turn::run(const Node& /*node*/, const Terminate& terminate, Frame& /*frame*/,
                     Place /*place*/) {
  throw Halt{InstanceStatus::terminated, terminate.reason};
}

}  // namespace assent::orchestration
