#include <assent/admin.h>
#include <assent/restore.h>
#include <assent/text.h>

#include "options.h"
#include "output.h"
#include "participant_flag.h"

namespace assent::cli {
namespace {

struct BackupFlags {
  ParticipantFlag participant;
  std::string node;
  std::filesystem::path file;
  std::filesystem::path data;
};

std::string describe(const BackupSummary& backup) {
  return fmt::format("{} as of {}", text::printable(backup.server),
                     text::time_of_day(backup.taken_at));
}

}  // namespace

void add_backup(Program& program) {
  auto& flags = program.make<BackupFlags>();
  CLI::App& backup =
      program.tool(program.root(), "backup", "Copy a running server's data to a new file",
                   [&](const ToolOptions& options) {
                     Admin{flags.node.empty() ? flags.participant.connect(options)
                                              : Client::of_node(flags.node, options.client)}
                         .backup(flags.file);
                     const BackupSummary taken = verify_backup(flags.file);
                     if (options.json) return print(Answer{}, true);
                     fmt::print("backed up {}\n", describe(taken));
                     return EXIT_SUCCESS;
                   });
  add_path(backup, "file", flags.file, "")->required();
  flags.participant.add_to(backup, "Back up a store, at HOST:PORT");
  add_address(backup, "--node", flags.node,
              "Back up one node's copy, even if its group has no leader")
      ->excludes("--participant");

  CLI::App& restore =
      program.command(program.root(), "restore", "Make a new data directory from a backup", [&] {
        if (flags.data.empty()) refuse("--data is required");
        fmt::print("restored {}\n", describe(assent::restore(flags.file, flags.data)));
        return EXIT_SUCCESS;
      });
  add_path(restore, "file", flags.file, "")->required();
  add_path(restore, "--data", flags.data, "The directory to make. Required")->type_name("DIR");
}

}  // namespace assent::cli
