#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <assent/ids.h>
#include <assent/result.h>
#include <assent/types.h>

namespace assent {

/// The base of everything that Assent throws. Thrown as itself for the kinds `invalid` and
/// `denied`.
class Error : public std::runtime_error {
 public:
  explicit Error(const Failure& failure) : runtime_error{failure.message}, kind_{failure.kind} {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// The transaction did not commit, through no fault of its own: a participant voted no, or a party
/// could not be reached. An atomic scope retries.
class PersistenceException : public Error {
 public:
  using Error::Error;
};

/// The transaction was aborted to break a cycle of lock waits, which the message spells out.
class DeadlockException : public PersistenceException {
 public:
  using PersistenceException::PersistenceException;
};

/// The transaction outlived its timeout and was aborted. It is not retried.
class TimeoutException : public Error {
 public:
  using Error::Error;
};

/// The transaction may have committed. Do not run it again; give `id()` to `Client::outcome`.
class OutcomeUnknown : public Error {
 public:
  OutcomeUnknown(const Failure& failure, const TxId& id) : Error{failure}, id_{id} {}

  const TxId& id() const { return id_; }

 private:
  TxId id_;
};

/// Someone finished a part of the transaction by hand, the other way from the rest, and the data
/// needs mending. It is not retried.
class HeuristicOutcome : public Error {
 public:
  using Error::Error;
};

/// The owner does not hold the lease, or no longer does. A transaction that needed it has aborted,
/// and is not retried.
class LeaseLost : public Error {
 public:
  using Error::Error;
};

/// Throw this from an atomic scope to abort the transaction and run the scope again.
class RetryTransactionException : public Error {
 public:
  explicit RetryTransactionException(const std::string& reason = "the scope asked to be retried",
                                     std::optional<Duration> delay = std::nullopt)
      : Error{{ErrorKind::aborted, reason}}, delay_{delay} {}

  /// Overrides the scope's retry delay, for this retry.
  std::optional<Duration> delay() const { return delay_; }

 private:
  std::optional<Duration> delay_;
};

/// Every run of an atomic scope aborted.
class RetriesExhausted : public Error {
 public:
  RetriesExhausted(const Failure& failure, std::exception_ptr cause) : Error{failure} {
    cause_ = std::move(cause);
  }

  /// What ended the last run.
  const std::exception_ptr& cause() const { return cause_; }

 private:
  std::exception_ptr cause_;
};

/// The exception for the failure's kind, which `raise` throws.
std::exception_ptr exception_for(const Failure& failure);
[[noreturn]] void raise(const Failure& failure);

template <class T>
T value_or_raise(Result<T> result) {
  if (!result) raise(result.failure());
  return std::move(*result);
}

/// The message of an exception of any type.
std::string message_of(const std::exception_ptr& exception);

}  // namespace assent
