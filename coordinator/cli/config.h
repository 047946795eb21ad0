#pragma once

#include <filesystem>

#include <CLI/CLI.hpp>

/// The other ways to give flags. Each gives a command those that it has not been given yet, and
/// throws `Error`, saying where, for any that is wrong.
namespace assent::cli {

/// --some-flag is $ASSENT_SOME_FLAG, with a line for each value.
void fill_from_environment(CLI::App& command);

/// A key is for every command under its table that has a flag of that name, and the nearest wins.
void fill_from_file(CLI::App& command, const std::filesystem::path& file);

}  // namespace assent::cli
