#include <cstdio>

#include "program.h"

int main(int argc, char** argv) {
  using namespace assent::cli;
  try {
    Program program;
    for (const auto add : {add_demo, add_servers, add_shell, add_status, add_tx, add_lease,
                           add_queue, add_instance, add_credential, add_certs, add_backup})
      add(program);
    return program.run({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assent: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
