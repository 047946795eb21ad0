// An employee-information service asks a payroll service and a benefits service, joins their
// answers in its group's state, and replies. Many requests are under way at once, and benefits
// starts late. Usage: employee_information DATA_DIRECTORY

#include <algorithm>
#include <iostream>
#include <thread>

#include <assent/conversations.h>
#include <assent/server.h>

using namespace std::chrono_literals;
using assent::Batch;
using assent::Message;
using assent::MessageKind;
using assent::Transaction;

namespace {

constexpr int employees = 200;

/// Answers each question, and ends its dialog.
void answer(const assent::Conversations& talk, Transaction& tx, const Batch& batch,
            const std::string& prefix) {
  const Message& question = batch.messages.front();
  talk.send(tx, question.dialog, prefix + question.body);
  talk.end_dialog(tx, question.dialog);
}

/// The state is the asker's dialog, and then a line for each answer so far.
void gather(const assent::Conversations& talk, Transaction& tx, const Batch& batch) {
  std::string state = batch.state.value_or("");
  for (const Message& message : batch.messages) {
    if (message.kind != MessageKind::data) {
      talk.end_dialog(tx, message.dialog);
    } else if (message.sender == "portal") {
      state = std::to_string(static_cast<std::int64_t>(message.dialog));
      // In the same group, so that both answers come to whoever has this state.
      for (const char* service : {"payroll", "benefits"})
        talk.send(tx, talk.begin_dialog(tx, "employees", service, {.related = message.dialog}).id,
                  message.body);
    } else {
      state += '\n' + message.body;
    }
  }
  if (state.empty()) return;
  if (std::ranges::count(state, '\n') < 2)
    return talk.set_state(tx, "employees", batch.group, state);

  const assent::DialogId asker{std::stoll(state)};
  talk.send(tx, asker, state.substr(state.find('\n') + 1));
  talk.end_dialog(tx, asker);
  talk.delete_state(tx, "employees", batch.group);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument{"give a data directory"};
  const assent::Server server{argv[1]};
  assent::Client client = server.client();
  const assent::Conversations talk{client};
  for (const char* queue : {"portal", "employees", "payroll", "benefits"}) talk.create_queue(queue);

  const auto start = [&](const char* queue, auto handler) {
    return std::jthread{[&talk, queue, handler](const std::stop_token& stop) {
      talk.work(queue, handler, stop, {.concurrency = 4});
    }};
  };
  const auto wait_until = [&](auto holds) {
    while (!holds(talk.queues())) std::this_thread::sleep_for(10ms);
  };
  const std::jthread gatherer =
      start("employees", [&](Transaction& tx, Batch& batch) { gather(talk, tx, batch); });
  const std::jthread payroll =
      start("payroll", [&](Transaction& tx, Batch& batch) { answer(talk, tx, batch, "pay of "); });

  for (int employee = 0; employee < employees; ++employee) {
    client.atomically([&, name = "employee-" + std::to_string(employee)](Transaction& tx) {
      talk.send(tx, talk.begin_dialog(tx, "portal", "employees", {.group = name}).id, name);
    });
  }
  wait_until([](const auto& queues) { return queues.front().messages == employees; });
  std::cout << "benefits is down, with " << employees << " questions waiting\n";
  const std::jthread benefits = start(
      "benefits", [&](Transaction& tx, Batch& batch) { answer(talk, tx, batch, "plan of "); });

  int complete = 0;
  for (int reply = 0; reply < employees; ++reply) {
    complete += client.atomically([&](Transaction& tx) {
      const Batch batch = talk.receive(tx, "portal", {.wait = 30s});
      const Message& message = batch.messages.at(0);
      talk.end_dialog(tx, message.dialog);
      const auto has = [&](const char* part) { return message.body.contains(part + batch.group); };
      return has("pay of ") && has("plan of ") ? 1 : 0;
    });
  }
  std::cout << complete << " replies had both answers\n";
  wait_until([](const auto& queues) {
    return std::ranges::all_of(queues, [](const auto& queue) { return queue.dialogs == 0; });
  });
  std::cout << "every dialog has ended\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
