#pragma once

#include <memory>
#include <string_view>

#include <assent/client.h>

namespace assent::kit {

/// A client whose commits can be made to go wrong, so that a test can reach its retry paths. The
/// code under test needs no change: give it `client()`.
///
/// Each request applies to one commit, and they are used in order. Any thread may make them.
class Faults {
 public:
  /// For a coordinator that listens, embedded or not.
  explicit Faults(std::string_view addresses, const ClientOptions& options = {});
  Faults(const Faults&) = delete;
  Faults& operator=(const Faults&) = delete;
  ~Faults();

  Client& client();

  /// One more participant joins the commit, and votes no.
  void vote_no();

  /// One more participant joins the commit, and takes this long to vote.
  void delay(Duration time);

  /// The commit goes ahead, but its reply is lost and the coordinator cannot be reached for
  /// `outage`. If that outlasts the scope's `resolve_timeout`, the caller gets `OutcomeUnknown`.
  void lose_reply(Duration outage = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assent::kit
