#pragma once

#include <assent/resource.h>

namespace assent {

/// In-memory state that takes part in one transaction: it can veto, and hears the outcome. Nothing
/// is logged for it, so it hears nothing if its process dies.
///
/// It is called on the thread that commits or aborts, except that a joined service hears the
/// outcome later, on a thread of the client's.
class VolatileParticipant {
 public:
  virtual ~VolatileParticipant() = default;

  /// Called before any durable resource is asked. Throwing is a no with a reason.
  virtual Vote prepare() { return Vote::yes; }

  /// Exactly one of these three follows, unless the vote was `read_only`.
  virtual void commit() = 0;
  virtual void abort() = 0;
  virtual void in_doubt() {}
};

}  // namespace assent
