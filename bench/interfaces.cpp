// The same jobs through each interface that users call.

#include <thread>

#include <fmt/format.h>

#include <assent/local/cluster.h>
#include <assent/store.h>

#include "rounds.h"

namespace assent::bench {
namespace {

constexpr int most_stores = 100;

/// One transaction, which puts or else scans `keys` rows in each of `stores`.
struct Job {
  std::string_view name;
  int stores = 1;
  int keys = 1;
  std::size_t value_bytes = 1;
  bool scans = false;
  bool aborts = false;
  /// The library puts them all in one call.
  bool in_bulk = false;
};

std::string store_name(int number) {
  return fmt::format("s{}", number);
}
std::string key_name(int number) {
  return fmt::format("{:06}", number);
}

void check_rows(std::size_t found, const Job& job) {
  if (std::cmp_not_equal(found, job.keys))
    throw std::runtime_error{fmt::format("a scan found {} rows of {}", found, job.keys)};
}

class ThroughTheLibrary final : public Workload {
 public:
  ThroughTheLibrary(const local::Cluster& cluster, const Job& job)
      : client_{cluster.client()}, job_{job} {
    for (int number = 0; number < job.stores; ++number)
      stores_.emplace_back(client_, store_name(number));
  }

  void run(Random& /*random*/) override {
    Transaction tx = client_.begin();
    for (const Store& store : stores_) {
      if (job_.scans) check_rows(store.scan(tx, "", key_name(job_.keys)).size(), job_);
      if (job_.in_bulk) store.put_all(tx, entries());
      for (int key = 0; key < single_puts(); ++key) store.put(tx, key_name(key), value_);
    }
    job_.aborts ? tx.abort() : tx.commit();
  }

  Awaitable<> async_run(Random& /*random*/) override {
    AsyncTransaction tx = co_await client_.async_begin();
    for (const Store& store : stores_) {
      if (job_.scans) check_rows((co_await store.scan(tx, "", key_name(job_.keys))).size(), job_);
      if (job_.in_bulk) co_await store.put_all(tx, entries());
      for (int key = 0; key < single_puts(); ++key) co_await store.put(tx, key_name(key), value_);
    }
    if (job_.aborts) co_return tx.abort();
    co_await tx.commit();
  }

 private:
  int single_puts() const { return job_.scans || job_.in_bulk ? 0 : job_.keys; }

  Store::Entries entries() const {
    Store::Entries all;
    for (int key = 0; key < job_.keys; ++key) all.emplace_hint(all.end(), key_name(key), value_);
    return all;
  }

  Client client_;
  Job job_;
  std::string value_ = std::string(job_.value_bytes, 'v');
  std::vector<Store> stores_;
};

/// A program that answers each line with one that says "ok".
class ThroughAProgram final : public Workload {
 public:
  ThroughAProgram(const std::vector<std::string>& command, std::string lines)
      : process_{command}, lines_{std::move(lines)}, count_{std::ranges::count(lines_, '\n')} {}

  void run(Random& /*random*/) override {
    constexpr std::size_t room_in_a_pipe = 4096;
    std::jthread writer;
    if (lines_.size() > room_in_a_pipe) writer = std::jthread{[this] { process_.write(lines_); }};
    if (!writer.joinable()) process_.write(lines_);
    for (std::ptrdiff_t line = 0; line < count_; ++line) {
      const std::string answer = process_.read_line().value_or("nothing");
      if (!answer.starts_with(R"({"ok":true)"))
        throw std::runtime_error{"a program answered " + answer};
    }
  }

 private:
  local::Process process_;
  std::string lines_;
  std::ptrdiff_t count_;
};

std::string for_the_shell(const Job& job) {
  const std::string value(job.value_bytes, 'v');
  std::string lines = "begin\n";
  for (int store = 0; store < job.stores; ++store) {
    if (job.scans) lines += fmt::format("scan {} '' {}\n", store_name(store), key_name(job.keys));
    for (int key = 0; !job.scans && key < job.keys; ++key)
      lines += fmt::format("put {} {} {}\n", store_name(store), key_name(key), value);
  }
  return lines + (job.aborts ? "abort\n" : "commit\n");
}

std::string for_python(const Job& job) {
  return fmt::format("{} {} {} {:d} {:d}\n", job.stores, job.keys, job.value_bytes, job.scans,
                     job.aborts);
}

}  // namespace

void run_interfaces() {
  std::vector<std::string> flags;
  for (int number = 0; number < most_stores; ++number)
    flags.insert(flags.end(), {"--store", store_name(number)});
  const local::Cluster cluster{{}, flags};
  const auto shell_command = cluster.aimed({local::sibling_program("assent"), "shell", "--json"});
  const std::vector<std::string> python_command{
      "env", "ASSENT_TOKEN_FILE=" + cluster.token_file().string(), "/usr/bin/python3",
      local::sibling_program("stock/stock_client.py"), cluster.address()};

  say("{:<24}{:>12}{:>12}{:>12}{:>12}", "ms for a transaction", "blocking", "coroutine", "shell",
      "Python");
  for (const Job& job : std::initializer_list<Job>{
           {.name = "1 write of 1 byte"},
           {.name = "1 write of 1 MB", .value_bytes = 1'000'000},
           {.name = "1 write, aborted", .aborts = true},
           {.name = "2 participants", .stores = 2},
           {.name = "100 participants", .stores = most_stores},
           {.name = "10,000 writes", .keys = 10'000},
           {.name = "100,000 writes", .keys = 100'000},
           {.name = "a scan of 10,000", .keys = 10'000, .scans = true},
           {.name = "a scan of 100,000", .keys = 100'000, .scans = true},
           {.name = "100,000 by put_all", .keys = 100'000, .in_bulk = true}}) {
    const auto time = [](Workload&& workload, Load::Style style = Load::Style::clients) {
      return measure(workload, {style}, std::chrono::seconds{1}).p50_us / 1000;
    };
    std::vector times{time(ThroughTheLibrary{cluster, job}),
                      time(ThroughTheLibrary{cluster, job}, Load::Style::in_flight)};
    if (!job.in_bulk) {
      times.push_back(time(ThroughAProgram{shell_command, for_the_shell(job)}));
      times.push_back(time(ThroughAProgram{python_command, for_python(job)}));
    }
    say("{:<24}{:12.2f}", job.name, fmt::join(times, ""));
  }
}

}  // namespace assent::bench
