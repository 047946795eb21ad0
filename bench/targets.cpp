#include <cmath>
#include <fstream>

#include "rounds.h"

namespace assent::bench {
namespace {

using Goal = std::optional<double>;

const std::vector<std::pair<Case, Goal>> targets{
    {{"commit", {Load::Style::clients, 1}, {.is_embedded = true}}, 1.2},
    {{"commit", {Load::Style::clients, 1}}, 0.7},
    {{"commit", {Load::Style::clients, 1}, {.hides_gap = true}}, std::nullopt},
    {{"commit", {Load::Style::clients, 16}}, 3},
    {{"commit", {Load::Style::clients, 64}}, 8},
    {{"commit", {Load::Style::in_flight, 1024}}, 50},
    {{"commit", {Load::Style::clients, 1}, {.is_replicated = true}}, std::nullopt},
    {{"commit", {Load::Style::in_flight, 1024}, {.is_replicated = true}}, 10},
    {{"transfer", {Load::Style::clients, 64}}, 10},
    {{"transfer", {Load::Style::in_flight, 1024}}, 30},
    {{"postgres", {Load::Style::clients, 1}}, 1.6},
    {{"postgres", {Load::Style::clients, 16}}, 1.6},
    {{"postgres", {Load::Style::clients, 64}}, 1.6},
    {{"postgres", {Load::Style::clients, 1}, {.executes = true}}, 1.6},
    {{"postgres", {Load::Style::clients, 16}, {.executes = true}}, 1.6},
    {{"postgres", {Load::Style::clients, 64}, {.executes = true}}, 1.6},
    {{"lease", {Load::Style::clients, 64}}, 10},
    {{"conversation", {Load::Style::clients, 64}}, 4},
    {{"conversation", {Load::Style::in_flight, 1024}}, 12},
    {{"orchestration", {Load::Style::in_flight, 256}}, 2},
    {{"locks", {Load::Style::clients, 1}}, 2}};

struct Standing {
  std::string name;
  Comparison result;
  Goal goal;

  double ratio() const { return result.ours.per_second / result.peer.value().per_second; }
};

/// To three significant figures, with commas.
std::string figure(double value) {
  if (value < 1000) return fmt::format("{:.3g}", value);
  const double unit = std::pow(10, std::floor(std::log10(value)) - 2);
  std::string digits = fmt::format("{:.0f}", std::round(value / unit) * unit);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3)
    digits.insert(digits.begin() + place, ',');
  return digits;
}

std::string table_of(const std::vector<Standing>& standings) {
  const auto cells = [](const Measurement& side) {
    return fmt::format("{} | {} / {}", figure(side.per_second), figure(side.p50_us),
                       figure(side.p99_us));
  };
  std::string table =
      "| Workload | A second | p50 / p99 (µs) | Peer | Its p50 / p99 (µs) | Ratio | Goal "
      "|\n|---|--:|--:|--:|--:|--:|--:|\n";
  for (const Standing& row : standings) {
    table += fmt::format("| {} | {} | {} | {} | {} |\n", row.name, cells(row.result.ours),
                         cells(*row.result.peer), figure(row.ratio()),
                         row.goal ? figure(*row.goal) : "");
  }
  return table;
}

/// Bars from 1x, on a logarithmic scale.
std::string chart_of(const std::vector<Standing>& standings) {
  constexpr int row_height = 22;
  constexpr int top = 50;
  const auto x_of = [](double ratio) { return std::lround(440 + 160 * std::log10(ratio)); };
  const auto bottom = top + row_height * std::ssize(standings);
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="420" y="18" text-anchor="middle">Times the peer's rate. A black mark is the goal, and an orange bar falls short of it.</text>
)",
      bottom + 10);
  for (const double ratio : {0.1, 1.0, 10.0, 100.0}) {
    svg += fmt::format(
        R"(<path d="M{0} {1}V{2}" stroke="#ccc"/><text x="{0}" y="{3}" text-anchor="middle">{4:g}x</text>)"
        "\n",
        x_of(ratio), top, bottom, top - 6, ratio);
  }
  int y = top;
  for (const Standing& row : standings) {
    const auto end = x_of(row.ratio());
    svg += fmt::format(
        R"(<text x="8" y="{0}">{1}</text><text x="832" y="{0}" text-anchor="end">{2}x</text>)",
        y + 16, row.name, figure(row.ratio()));
    svg += fmt::format(R"(<path d="M{} {}H{}" stroke-width="14" stroke="{}"/>)", x_of(1),
                       y + row_height / 2, end,
                       row.ratio() < row.goal.value_or(0) ? "#e69f00" : "#0072b2");
    if (row.goal)
      svg += fmt::format(R"(<path d="M{} {}v20" stroke-width="2" stroke="black"/>)",
                         x_of(*row.goal), y + 1);
    svg += '\n';
    y += row_height;
  }
  return svg + "</svg>\n";
}

void write_docs(const std::vector<Standing>& standings, const std::filesystem::path& docs) {
  std::string page = local::read_file(docs / "benchmarks.md");
  const std::size_t start = page.find("| Workload | A second");
  if (start == std::string::npos)
    throw std::runtime_error{"there is no benchmarks.md with a table of ratios (--docs)"};
  page.replace(start, page.find("\n\n", start) + 1 - start, table_of(standings));
  std::ofstream{docs / "benchmarks.md"} << page;
  std::ofstream{docs / "ratios.svg"} << chart_of(standings);
}

}  // namespace

void run_targets(const Schedule& schedule, const std::filesystem::path& docs) {
  print_heading();
  std::vector<Standing> standings;
  std::optional<Peer> peer;
  std::string workload;
  for (const auto& [what, goal] : targets) {
    if (std::exchange(workload, what.workload) != what.workload) peer.emplace(workload);
    standings.push_back({describe(what), compare(what, schedule, &*peer), goal});
    print_row(what, standings.back().result, goal);
  }
  if (!docs.empty()) write_docs(standings, docs);
}

}  // namespace assent::bench
