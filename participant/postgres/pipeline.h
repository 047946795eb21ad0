#pragma once

#include <span>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "link.h"

namespace assent::postgres {

/// Sends several statements in one round trip, and waits for their answers on a loop.
class Pipeline {
 public:
  enum class Plan : std::uint8_t { once, cached };

  /// One answer for each statement up to the first that failed.
  struct Answers {
    std::vector<Answer> list;
    std::optional<sql::StatementError> error;

    Answer pop() {
      Answer last = std::move(list.back());
      list.pop_back();
      return last;
    }
  };
  using Done = std::move_only_function<void(Answers)>;

  /// `socket` is the connection's, and stays open for as long as this exists.
  Pipeline(io::Loop& loop, PGconn* connection, int socket);

  std::size_t cached() const { return names_.size(); }

  /// `text` must be one statement, which the protocol enforces.
  void add(const std::string& text, Plan plan, std::span<const sql::Value> parameters = {});

  /// `done` may destroy the pipeline.
  void send(Done done);

  /// Cheaper for the database, for a statement of our own that goes alone.
  void send_alone(const std::string& text, Done done);

 private:
  struct Expected {
    /// If this is the answer to preparing a statement, its text.
    std::optional<std::string> preparing;
  };

  const std::string& prepared_name(const std::string& text);
  void note(int was_sent);
  void wait(Done done);
  void flush();
  void on_readable();
  bool take_answers();
  void take(Answer answer);
  void finish();

  io::Loop& loop_;
  PGconn* connection_;
  int socket_;
  std::unique_ptr<io::Watch> watch_;
  boost::unordered_flat_map<std::string, std::string> names_;
  std::size_t last_name_ = 0;
  std::vector<Expected> expected_;
  std::size_t answered_ = 0;
  Answers answers_;
  bool is_broken_ = false;
  Done done_;
};

}  // namespace assent::postgres
