#include "pipeline.h"

#include <absl/container/inlined_vector.h>

namespace assent::postgres {
namespace {

using Event = io::Watch::Event;

/// Parameters as libpq takes them. They have no types, so the database infers those as it would for
/// quoted literals.
class Arguments {
 public:
  explicit Arguments(std::span<const sql::Value> parameters) {
    spelled_.reserve(parameters.size());
    for (const sql::Value& parameter : parameters)
      std::visit([this](const auto& value) { add(value); }, parameter);
  }

  int count() const { return static_cast<int>(values.size()); }

  absl::InlinedVector<const char*, 4> values;
  absl::InlinedVector<int, 4> lengths;
  absl::InlinedVector<int, 4> are_binary;

 private:
  template <class T>
  void add(const T& value) {
    constexpr bool is_binary = std::is_same_v<T, sql::Blob>;
    std::string_view bytes;
    if constexpr (is_binary) {
      bytes = value.data;
    } else if constexpr (std::is_same_v<T, std::string>) {
      bytes = value;
    } else if constexpr (!std::is_same_v<T, Nothing>) {
      bytes = spelled_.emplace_back(fmt::format("{}", value));
    }
    values.push_back(bytes.data());
    lengths.push_back(static_cast<int>(bytes.size()));
    are_binary.push_back(is_binary ? 1 : 0);
  }

  absl::InlinedVector<std::string, 4> spelled_;
};

}  // namespace

Pipeline::Pipeline(io::Loop& loop, PGconn* connection, int socket)
    : loop_{loop}, connection_{connection}, socket_{socket} {
  PQsetnonblocking(connection_, 1);
}

void Pipeline::add(const std::string& text, Plan plan, std::span<const sql::Value> parameters) {
  if (expected_.empty()) note(PQenterPipelineMode(connection_));
  const Arguments given{parameters};
  if (plan == Plan::cached) {
    note(PQsendQueryPrepared(connection_, prepared_name(text).c_str(), given.count(),
                             given.values.data(), given.lengths.data(), given.are_binary.data(),
                             0));
  } else {
    note(PQsendQueryParams(connection_, text.c_str(), given.count(), nullptr, given.values.data(),
                           given.lengths.data(), given.are_binary.data(), 0));
  }
  expected_.emplace_back();
}

const std::string& Pipeline::prepared_name(const std::string& text) {
  const auto [entry, is_new] = names_.try_emplace(text);
  if (!is_new) return entry->second;
  entry->second = fmt::format("assent_{}", ++last_name_);
  note(PQsendPrepare(connection_, entry->second.c_str(), text.c_str(), 0, nullptr));
  expected_.push_back({text});
  return entry->second;
}

void Pipeline::send(Done done) {
  note(PQpipelineSync(connection_));
  wait(std::move(done));
}

void Pipeline::send_alone(const std::string& text, Done done) {
  note(PQsendQuery(connection_, text.c_str()));
  wait(std::move(done));
}

void Pipeline::note(int was_sent) {
  if (was_sent == 0) is_broken_ = true;
}

void Pipeline::wait(Done done) {
  done_ = std::move(done);
  if (!watch_) watch_ = loop_.watch(socket_);
  if (is_broken_) return finish();
  flush();
  watch_->when(Event::readable, [this] { on_readable(); });
}

/// A failure to write shows when reading.
void Pipeline::flush() {
  if (done_ && PQflush(connection_) == 1) watch_->when(Event::writable, [this] { flush(); });
}

void Pipeline::on_readable() {
  note(PQconsumeInput(connection_));
  // The rest of a TLS record may be waiting where the socket does not show it.
  if (PQsslInUse(connection_) != 0) note(PQconsumeInput(connection_));
  if (take_answers() || is_broken_) return finish();
  watch_->when(Event::readable, [this] { on_readable(); });
}

/// Returns whether that was all of them.
bool Pipeline::take_answers() {
  const bool is_piped = !expected_.empty();
  // Null ends each statement's answers, and twice in a row means that the connection has no more.
  for (int nulls = 0; PQisBusy(connection_) == 0;) {
    Answer answer{PQgetResult(connection_), PQclear};
    nulls = answer ? 0 : nulls + 1;
    if (!answer && (!is_piped || nulls > 1)) {
      note(is_piped || PQstatus(connection_) != CONNECTION_OK ? 0 : 1);
      return true;
    }
    const ExecStatusType status = PQresultStatus(answer.get());
    if (status == PGRES_PIPELINE_SYNC) {
      note(PQexitPipelineMode(connection_));
      return true;
    }
    if (answer) take(std::move(answer));
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      is_broken_ = true;
      return true;
    }
  }
  return false;
}

void Pipeline::take(Answer answer) {
  if (!answers_.error) answers_.error = error_of(answer.get(), connection_);
  const std::size_t index = answered_++;
  if (index < expected_.size() && expected_[index].preparing) {
    if (answers_.error) names_.erase(*expected_[index].preparing);
  } else if (!answers_.error) {
    answers_.list.push_back(std::move(answer));
  }
}

void Pipeline::finish() {
  if (is_broken_ && !answers_.error) answers_.error = error_of(nullptr, connection_);
  expected_.clear();
  answered_ = 0;
  std::exchange(done_, nullptr)(std::exchange(answers_, {}));
}

}  // namespace assent::postgres
