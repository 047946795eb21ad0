#include <assent/errors.h>

namespace assent {

void raise(const Failure& failure) {
  switch (failure.kind) {
    case ErrorKind::aborted:
    case ErrorKind::unavailable:
    case ErrorKind::overloaded:
      throw PersistenceException{failure};
    case ErrorKind::deadlock:
      throw DeadlockException{failure};
    case ErrorKind::timeout:
      throw TimeoutException{failure};
    case ErrorKind::heuristic:
      throw HeuristicOutcome{failure};
    case ErrorKind::lease_lost:
      throw LeaseLost{failure};
    case ErrorKind::invalid:
    case ErrorKind::denied:
    case ErrorKind::unknown_outcome:
      break;
  }
  throw Error{failure};
}

std::exception_ptr exception_for(const Failure& failure) {
  try {
    raise(failure);
  } catch (...) {
    return std::current_exception();
  }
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
