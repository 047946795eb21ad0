#pragma once

#include <fstream>
#include <string>
#include <vector>

#include <assent/local/process.h>

namespace assent::local {

using Words = std::vector<std::string>;

struct Finished {
  int status = 0;
  std::string output;
  std::string errors;
};

inline Finished run_to_the_end(const Words& command, std::string_view input = "") {
  const Scratch scratch;
  Process process{command, scratch / "errors"};
  process.write(input);
  process.close_input();
  Finished finished;
  while (const auto line = process.read_line()) finished.output += *line + '\n';
  finished.status = process.wait();
  finished.errors = read_file(scratch / "errors");
  return finished;
}

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// A command line of `assent`.
inline Words assent_with(const Words& arguments) {
  return Words{sibling_program("assent")} + arguments;
}

inline void write_file(const std::filesystem::path& file, std::string_view content) {
  std::ofstream{file, std::ios::binary} << content;
  std::filesystem::permissions(
      file, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
}

}  // namespace assent::local
