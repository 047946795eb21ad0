// The shell's commands for conversations.

#include "interpreter.h"
#include "options.h"

namespace assent::cli {
namespace {

DialogId parse_dialog(const std::string& word) {
  const auto number = text::parse_integer<std::int64_t>(word);
  if (number.value_or(0) <= 0)
    refuse("{} is not a dialog; use the number that dialog or receive gave", text::quoted(word));
  return DialogId{number.value_or(0)};
}

DialogId dialog_option(const Options& given, const std::string& name) {
  const std::optional<std::string> word = given.text(name);
  return word ? parse_dialog(*word) : DialogId::none;
}

bool is(const std::string& word, std::string_view keyword) {
  return absl::AsciiStrToLower(word) == keyword;
}

}  // namespace

Answer Interpreter::queue(Arguments arguments) {
  check_not_failed();
  if (!is(arguments[0], "create"))
    refuse("write: queue create NAME; for the rest, see: assent queue --help");
  const Options given =
      Options::after(2, "queue create", arguments, {"--max-messages", "--max-bytes"});
  conversations_.create_queue(arguments[1], {given.number<std::int64_t>("--max-messages"),
                                             given.number<std::int64_t>("--max-bytes")});
  return {};
}

Answer Interpreter::dialog(Arguments arguments) {
  const Options given =
      Options::after(2, "dialog", arguments, {"--group", "--related", "--priority", "--lifetime"});
  const std::optional<std::string> group = given.text("--group");
  const DialogOptions options{group, dialog_option(given, "--related"),
                              given.number("--priority").value_or(DialogOptions{}.priority),
                              given.duration("--lifetime")};
  return in_transaction([&](Transaction& tx) -> Answer {
    return conversations_.begin_dialog(tx, arguments[0], arguments[1], options);
  });
}

Answer Interpreter::send(Arguments arguments) {
  const std::string type =
      Options::after(2, "send", arguments, {"--type"}).text("--type").value_or("");
  return perform([&](Transaction& tx) {
    if (!conversations_.send(tx, parse_dialog(arguments[0]), arguments[1], type))
      refuse("the other side has ended dialog {}, or its lifetime has run out", arguments[0]);
  });
}

Answer Interpreter::receive(Arguments arguments) {
  const Options given =
      Options::after(1, "receive", arguments, {"--max", "--wait", "--group", "--dialog"});
  const std::optional<std::string> group = given.text("--group");
  const ReceiveOptions options{given.number("--max").value_or(ReceiveOptions{}.max_messages),
                               given.duration("--wait").value_or(Duration{}), group,
                               dialog_option(given, "--dialog")};
  return in_transaction(
      [&](Transaction& tx) -> Answer { return conversations_.receive(tx, arguments[0], options); },
      options.wait);
}

Answer Interpreter::next_group(Arguments arguments) {
  const Duration wait = Options::after(1, "next-group", arguments, {"--wait"})
                            .duration("--wait")
                            .value_or(Duration{});
  return in_transaction(
      [&](Transaction& tx) -> Answer { return conversations_.next_group(tx, arguments[0], wait); },
      wait);
}

Answer Interpreter::end(Arguments arguments) {
  const DialogId id = parse_dialog(arguments[0]);
  return perform([&](Transaction& tx) {
    if (arguments.size() == 1) return conversations_.end_dialog(tx, id);
    if (arguments.size() == 2 && is(arguments[1], "clean-up"))
      return conversations_.clean_up(tx, id);
    if (arguments.size() != 4 || !is(arguments[1], "error"))
      refuse("write: end DIALOG [error CODE TEXT | clean-up]");
    conversations_.end_with_error(
        tx, id, parse_number<std::int32_t>("an error's code", arguments[2]), arguments[3]);
  });
}

Answer Interpreter::move(Arguments arguments) {
  return perform([&](Transaction& tx) {
    conversations_.move_dialog(tx, parse_dialog(arguments[0]), arguments[1]);
  });
}

Answer Interpreter::timer(Arguments arguments) {
  const auto delay = is(arguments[1], "off")
                         ? std::nullopt
                         : std::optional{value_or_raise(text::parse_duration(arguments[1]))};
  return perform(
      [&](Transaction& tx) { conversations_.set_timer(tx, parse_dialog(arguments[0]), delay); });
}

Answer Interpreter::state(Arguments arguments) {
  const bool has_value = arguments.size() == 4;
  return in_transaction([&](Transaction& tx) -> Answer {
    if (is(arguments[0], "get") && !has_value)
      return conversations_.state(tx, arguments[1], arguments[2]);
    if (is(arguments[0], "set") && has_value) {
      conversations_.set_state(tx, arguments[1], arguments[2], arguments[3]);
    } else if (is(arguments[0], "delete") && !has_value) {
      conversations_.delete_state(tx, arguments[1], arguments[2]);
    } else {
      refuse(
          "write: state get QUEUE GROUP, state set QUEUE GROUP VALUE, or state delete QUEUE GROUP");
    }
    return {};
  });
}

}  // namespace assent::cli
