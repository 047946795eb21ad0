#include "range_index.h"

#include <tuple>

namespace assent::locking {
namespace {

bool comes_before(const Claim& a, const Claim& b) {
  return std::tie(a.range->start, a.ticket) < std::tie(b.range->start, b.ticket);
}

}  // namespace

void RangeIndex::add(Claim& claim) {
  auto [left, right] = split(std::move(root_), claim);
  Tree node = measured(std::make_unique<Node>(Node{&claim, priorities_()}));
  root_ = join(join(std::move(left), std::move(node)), std::move(right));
  ++size_;
}

void RangeIndex::remove(const Claim& claim) {
  root_ = without(std::move(root_), claim);
  --size_;
}

bool RangeIndex::any_covering(std::string_view key, Visit visit) const {
  return search(root_.get(), key, [&](std::string_view start) { return start <= key; }, visit);
}

bool RangeIndex::any_overlapping(const Range& range, Visit visit) const {
  return search(
      root_.get(), range.start, [&](std::string_view start) { return range.reaches(start); },
      visit);
}

template <class StartsInTime>
bool RangeIndex::search(const Node* node, std::string_view from, const StartsInTime& starts_in_time,
                        Visit visit) {
  for (; node != nullptr && node->furthest->reaches(from); node = node->right.get()) {
    if (search(node->left.get(), from, starts_in_time, visit)) return true;
    if (!starts_in_time(node->claim->range->start)) break;
    if (node->claim->range->reaches(from) && visit(*node->claim)) return true;
  }
  return false;
}

std::pair<RangeIndex::Tree, RangeIndex::Tree> RangeIndex::split(Tree tree,
                                                                const Claim& first_of_the_right) {
  if (!tree) return {};
  Tree rest;
  if (comes_before(*tree->claim, first_of_the_right)) {
    std::tie(tree->right, rest) = split(std::move(tree->right), first_of_the_right);
    return {measured(std::move(tree)), std::move(rest)};
  }
  std::tie(rest, tree->left) = split(std::move(tree->left), first_of_the_right);
  return {std::move(rest), measured(std::move(tree))};
}

RangeIndex::Tree RangeIndex::join(Tree left, Tree right) {
  if (!left) return right;
  if (!right) return left;
  if (left->priority > right->priority) {
    left->right = join(std::move(left->right), std::move(right));
    return measured(std::move(left));
  }
  right->left = join(std::move(left), std::move(right->left));
  return measured(std::move(right));
}

RangeIndex::Tree RangeIndex::without(Tree tree, const Claim& claim) {
  if (tree->claim == &claim) return join(std::move(tree->left), std::move(tree->right));
  Tree& side = comes_before(claim, *tree->claim) ? tree->left : tree->right;
  side = without(std::move(side), claim);
  return measured(std::move(tree));
}

RangeIndex::Tree RangeIndex::measured(Tree tree) {
  tree->furthest = tree->claim->range.get();
  for (const Node* child : {tree->left.get(), tree->right.get()}) {
    if (child != nullptr && child->furthest->outlasts(*tree->furthest))
      tree->furthest = child->furthest;
  }
  return tree;
}

}  // namespace assent::locking
