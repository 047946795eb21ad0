// The page's files, which the assembler copies into the program.

#include <map>

#include "routes.h"

// Each ends with a zero byte.
#define ASSENT_EMBED(name, path)                                                       \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char name[]  // NOLINT

ASSENT_EMBED(assent_index, ASSENT_PAGE "/index.html");
ASSENT_EMBED(assent_style, ASSENT_PAGE "/style.css");
ASSENT_EMBED(assent_icon, ASSENT_PAGE "/icon.svg");
ASSENT_EMBED(assent_main, ASSENT_PAGE "/main.js");
ASSENT_EMBED(assent_common, ASSENT_PAGE "/common.js");
ASSENT_EMBED(assent_overview, ASSENT_PAGE "/overview.js");
ASSENT_EMBED(assent_transactions, ASSENT_PAGE "/transactions.js");
ASSENT_EMBED(assent_locks, ASSENT_PAGE "/locks.js");
ASSENT_EMBED(assent_queues, ASSENT_PAGE "/queues.js");
ASSENT_EMBED(assent_orchestrations, ASSENT_PAGE "/orchestrations.js");
ASSENT_EMBED(assent_chart, ASSENT_CHART_JS);

namespace assent::console {

std::optional<Response> page_file(std::string_view path) {
  constexpr const char* script = "text/javascript";
  static const std::map<std::string_view, std::pair<const char*, const char*>> files{
      {"/", {"text/html", assent_index}},
      {"/style.css", {"text/css", assent_style}},
      {"/icon.svg", {"image/svg+xml", assent_icon}},
      {"/main.js", {script, assent_main}},
      {"/common.js", {script, assent_common}},
      {"/overview.js", {script, assent_overview}},
      {"/transactions.js", {script, assent_transactions}},
      {"/locks.js", {script, assent_locks}},
      {"/queues.js", {script, assent_queues}},
      {"/orchestrations.js", {script, assent_orchestrations}},
      {"/chart.js", {script, assent_chart}}};
  const auto found = files.find(path);
  if (found == files.end()) return std::nullopt;
  const auto [type, content] = found->second;
  return Response{200, std::string{type} + "; charset=utf-8", content};
}

}  // namespace assent::console
