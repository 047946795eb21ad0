#include <assent/errors.h>

namespace assent {

std::exception_ptr exception_for(const Failure& failure) {
  switch (failure.kind) {
    case ErrorKind::aborted:
    case ErrorKind::unavailable:
    case ErrorKind::overloaded:
      return std::make_exception_ptr(PersistenceException{failure});
    case ErrorKind::deadlock:
      return std::make_exception_ptr(DeadlockException{failure});
    case ErrorKind::timeout:
      return std::make_exception_ptr(TimeoutException{failure});
    case ErrorKind::heuristic:
      return std::make_exception_ptr(HeuristicOutcome{failure});
    case ErrorKind::lease_lost:
      return std::make_exception_ptr(LeaseLost{failure});
    case ErrorKind::invalid:
    case ErrorKind::denied:
    case ErrorKind::unknown_outcome:
      break;
  }
  return std::make_exception_ptr(Error{failure});
}

void raise(const Failure& failure) {
  std::rethrow_exception(exception_for(failure));
}

std::string message_of(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace assent
