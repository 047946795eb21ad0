#include <array>
#include <clocale>
#include <cstring>
#include <editline/readline.h>
#include <fstream>
#include <iostream>
#include <unistd.h>

#include <absl/strings/match.h>

#include <assent/text.h>

#include "database_flags.h"
#include "output.h"
#include "program.h"

namespace assent::cli {
namespace {

constexpr std::size_t longest_line = limits::frame_bytes;
constexpr int history_lines = 1000;

/// Without its line ending, or the byte order mark that may start a file.
std::optional<std::string> read_line(std::istream& in) {
  static const auto buffer = std::make_unique_for_overwrite<std::array<char, longest_line + 1>>();
  in.getline(buffer->data(), std::ssize(*buffer));
  if (in.bad()) raise(fail(ErrorKind::invalid, "cannot read the script: {}", std::strerror(errno)));
  if (in.gcount() == 0) return std::nullopt;
  if (in.fail()) raise(fail(ErrorKind::invalid, "a line is over {} bytes long", longest_line));
  std::string_view line{buffer->data(), static_cast<std::size_t>(in.gcount() - (in.eof() ? 0 : 1))};
  if (line.ends_with('\r')) line.remove_suffix(1);
  return std::string{text::without_byte_order_mark(line)};
}

/// Line editing, with a history that lasts from one run to the next.
class Terminal {
 public:
  Terminal() {
    std::setlocale(LC_CTYPE, "");
    if (const char* const home = std::getenv("HOME"))
      history_ = std::string{home} + "/.assent_history";
    stifle_history(history_lines);
    if (!history_.empty()) read_history(history_.c_str());
    fmt::print("Type help for the commands, and exit to leave.\n");
  }

  std::optional<std::string> read_line(const Interpreter& interpreter) {
    const char* const in_transaction = interpreter.has_failed() ? "assent!> " : "assent*> ";
    const std::unique_ptr<char, decltype(&std::free)> line{
        readline(interpreter.is_in_transaction() ? in_transaction : "assent> "), std::free};
    if (!line) return std::nullopt;
    if (*line != '\0') add_history(line.get());
    if (!history_.empty()) write_history(history_.c_str());
    return line.get();
  }

 private:
  std::string history_;
};

class Shell {
 public:
  Shell(const ToolOptions& options, const std::vector<sql::Source>& databases)
      : client_{options.connect()}, interpreter_{client_, databases}, json_{options.json} {}

  int run_file(const std::filesystem::path& path) {
    std::ifstream file;
    if (path != "-") file.open(path, std::ios::binary);
    std::istream& in = path == "-" ? std::cin : file;
    if (!in)
      raise(fail(ErrorKind::invalid, "cannot open {}: {}",
                 text::quoted(without_urls(path.string())), std::strerror(errno)));
    std::size_t number = 0;
    while (const auto line = read_line(in)) {
      const Step step = run(*line, fmt::format("line {}: ", ++number));
      if (step == Step::failed) return EXIT_FAILURE;
      if (step == Step::exit) break;
    }
    if (!interpreter_.is_in_transaction()) return EXIT_SUCCESS;
    print(Failure{ErrorKind::aborted,
                  "the script ends inside a transaction, which is aborted; add commit"});
    return EXIT_FAILURE;
  }

  int run_standard_input() {
    std::optional<Terminal> terminal;
    if (isatty(STDIN_FILENO) != 0 && !json_) terminal.emplace();
    const bool is_unattended = !terminal && !json_;
    if (is_unattended) interpreter_.run_unattended();
    bool has_failed = false;
    while (const auto line = terminal ? terminal->read_line(interpreter_) : read_line(std::cin)) {
      const Step step = run(*line, "");
      if (step == Step::exit) break;
      if (step == Step::failed) has_failed = true;
    }
    if (interpreter_.is_in_transaction()) fmt::print(stderr, "the open transaction is aborted\n");
    return is_unattended && (has_failed || interpreter_.is_in_transaction()) ? EXIT_FAILURE
                                                                             : EXIT_SUCCESS;
  }

 private:
  enum class Step : std::uint8_t { succeeded, failed, exit };

  Step run(const std::string& line, const std::string& where) {
    const auto is = [bare = text::trimmed(line)](const char* word) {
      return absl::EqualsIgnoreCase({bare.data(), bare.size()}, word);
    };
    if (is("exit") || is("quit")) return Step::exit;
    if (is("help")) {
      print_line(stdout, json_ ? as_json(Answer{Interpreter::help()}) : Interpreter::help());
      return Step::succeeded;
    }
    const std::optional<Result<Answer>> answer = interpreter_.run(line);
    if (!answer) return Step::succeeded;
    print(*answer ? *answer : Failure{answer->failure().kind, where + answer->failure().message});
    return *answer ? Step::succeeded : Step::failed;
  }

  void print(const Result<Answer>& answer) const {
    if (json_) return print_line(stdout, as_json(answer));
    if (answer) return print_line(stdout, as_text(*answer));
    print_line(stderr, as_text(answer.failure()));
  }

  static void print_line(std::FILE* out, const std::string& line) {
    fmt::print(out, "{}\n", line);
    std::fflush(out);
  }

  Client client_;
  Interpreter interpreter_;
  bool json_;
};

struct ShellFlags {
  /// With none, it reads standard input.
  std::filesystem::path script;
  std::vector<sql::Source> databases;
};

}  // namespace

void add_shell(Program& program) {
  auto& flags = program.make<ShellFlags>();
  CLI::App& app = program.tool(
      program.root(), "shell", "Run commands from a file, or from standard input",
      [&](const ToolOptions& options) {
        std::ios::sync_with_stdio(false);
        Shell shell{options, flags.databases};
        return flags.script.empty() ? shell.run_standard_input() : shell.run_file(flags.script);
      });
  add_path(app, "file", flags.script, "Stops at its first failure; - is standard input");
  add_databases(app, flags.databases);
}

}  // namespace assent::cli
