#pragma once

#include <memory>
#include <random>
#include <string_view>
#include <utility>

#include <absl/functional/function_ref.h>

#include "claim.h"

namespace assent::locking {

/// Finds the range claims that touch a key or a range, in time that depends on how many do. It is a
/// treap in order of start, in which each node knows how far its subtree reaches.
class RangeIndex {
 public:
  /// Returns true to stop the search. It must not add or remove a range.
  using Visit = absl::FunctionRef<bool(Claim&)>;

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  void add(Claim& claim);
  void remove(const Claim& claim);

  /// Each says whether `visit` stopped it.
  bool any_covering(std::string_view key, Visit visit) const;
  bool any_overlapping(const Range& range, Visit visit) const;

 private:
  struct Node;
  using Tree = std::unique_ptr<Node>;
  struct Node {
    Claim* claim = nullptr;
    std::uint64_t priority = 0;
    /// The range in this subtree that stops last.
    const Range* furthest = nullptr;
    Tree left;
    Tree right;
  };

  static std::pair<Tree, Tree> split(Tree tree, const Claim& first_of_the_right);
  static Tree join(Tree left, Tree right);
  static Tree without(Tree tree, const Claim& claim);
  static Tree measured(Tree tree);
  template <class StartsInTime>
  static bool search(const Node* node, std::string_view from, const StartsInTime& starts_in_time,
                     Visit visit);

  std::minstd_rand priorities_;
  Tree root_;
  std::size_t size_ = 0;
};

}  // namespace assent::locking
