#include <assent/admin.h>

#include "options.h"
#include "output.h"
#include "program.h"

namespace assent::cli {
namespace {

struct CredentialFlags {
  std::string name;
  std::optional<CredentialRole> role;
  std::vector<std::string> resources;
  std::filesystem::path out;
  std::filesystem::path from;
};

int create_credential(const ToolOptions& options, const CredentialFlags& flags) {
  if (!flags.role) refuse("--role is required");
  value_or_raise(rpc::check_name(flags.name));
  const Credential credential{flags.name, *flags.role, flags.resources};
  if (!flags.from.empty()) {
    Admin{options.connect()}.adopt_credential(credential, flags.from);
    return print(Answer{}, options.json);
  }
  const std::filesystem::path file = flags.out.empty() ? flags.name + ".token" : flags.out.string();
  Admin{options.connect()}.create_credential(credential, file);
  if (options.json) return print(Answer{}, true);
  fmt::print("wrote the token to {}\n", text::quoted(file.string()));
  return EXIT_SUCCESS;
}

}  // namespace

void add_credential(Program& program) {
  auto& flags = program.make<CredentialFlags>();
  CLI::App& group = program.group("credential", "Give services and people tokens of their own");
  program.tool(group, "list", "List credentials, with their roles", [](const ToolOptions& options) {
    return print(Admin{options.connect()}.credentials(), options.json);
  });

  CLI::App& create =
      program.tool(group, "create", "Make one, and write its token to a file",
                   [&](const ToolOptions& options) { return create_credential(options, flags); });
  create.add_option("name", flags.name)->type_name("NAME")->required();
  add_choice(create, "--role", flags.role, "application, host, read-only or operator")
      ->type_name("ROLE");
  create.add_option("--resource", flags.resources, "One that it may host. May be repeated")
      ->type_name("NAME")
      ->default_str("")
      ->allow_extra_args(false);
  add_path(create, "--out", flags.out, "Where to write the token [NAME.token]");
  add_path(create, "--from", flags.from, "Use the token that another coordinator made")
      ->excludes("--out");

  program
      .tool(group, "revoke", "End one, and close its connections",
            [&](const ToolOptions& options) {
              Admin{options.connect()}.revoke_credential(flags.name);
              return print(Answer{}, options.json);
            })
      .add_option("name", flags.name)
      ->type_name("NAME")
      ->required();
}

}  // namespace assent::cli
