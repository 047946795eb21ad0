#include "timeline.h"

#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

namespace assent::chaos {
namespace {

constexpr double margin = 110;
constexpr double width = 1000;
constexpr double chart_height = 150;
constexpr double lane_height = 20;
constexpr std::size_t buckets = 250;

std::string as_text(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string label(double y, std::string_view text) {
  return fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", margin - 8, y, text);
}

/// With a line and a time at each tenth of the run.
std::string figure(std::string_view title, double height, double length,
                   const std::string& content) {
  std::string grid;
  for (int tenth = 0; tenth <= 10; ++tenth) {
    grid += fmt::format(
        R"(<path class="grid" d="M{0} 0V{1}"/><text x="{0}" y="{2}" text-anchor="middle">{3:.1f} s</text>)",
        margin + width * tenth / 10, height, height + 16, length * tenth / 10);
  }
  return fmt::format("<h2>{}</h2><svg viewBox=\"0 0 {} {}\">{}{}</svg>\n", title,
                     margin + width + 30, height + 22, grid, content);
}

std::string fault_lanes(const Timeline& timeline) {
  constexpr std::array palette{"#c2410c", "#0369a1", "#15803d", "#7e22ce", "#a16207"};
  std::map<std::string, const char*> colours;
  for (const Timeline::Fault& fault : timeline.faults)
    colours.try_emplace(fault.member, palette.at(colours.size() % palette.size()));
  std::map<std::string_view, double> lanes;
  std::string content;
  for (const Timeline::Fault& fault : timeline.faults) {
    const auto [lane, is_new] =
        lanes.try_emplace(fault.kind, lane_height * static_cast<double>(lanes.size()));
    if (is_new) content += label(lane->second + 14, fault.kind);
    content += fmt::format(
        R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="14" fill="{}"><title>{} of {} at {:.2f} s</title></rect>)",
        margin + width * fault.start / timeline.length, lane->second + 3,
        std::max(2.0, width * (fault.end - fault.start) / timeline.length),
        colours.at(fault.member), fault.kind, fault.member, fault.start);
  }
  std::string title = "Faults, at";
  for (const auto& [member, colour] : colours)
    title += fmt::format(R"( <span style="color:{}">&#9632; {}</span>)", colour, member);
  return figure(title, lane_height * static_cast<double>(lanes.size()), timeline.length, content);
}

std::string chart(std::string_view title, const std::vector<double>& values, double length) {
  const double top = std::max(1.0, std::ranges::max(values));
  std::string content = label(12, fmt::format("{:.0f}", top)) + label(chart_height, "0");
  for (std::size_t bucket = 0; bucket < values.size(); ++bucket) {
    const double height = chart_height * values[bucket] / top;
    content += fmt::format(
        R"(<rect class="bar" x="{}" y="{:.1f}" width="{}" height="{:.1f}"><title>{:.1f}</title></rect>)",
        margin + width * static_cast<double>(bucket) / buckets, chart_height - height,
        width / buckets, height, values[bucket]);
  }
  return figure(title, chart_height, length, content);
}

}  // namespace

std::string to_html(const Timeline& timeline, const std::vector<std::string>& summary) {
  std::vector<std::vector<double>> latencies(buckets);
  for (const Timeline::Commit& commit : timeline.commits) {
    latencies[std::min(buckets - 1,
                       static_cast<std::size_t>(commit.end / timeline.length * buckets))]
        .push_back(commit.latency_ms);
  }
  std::vector<double> rates;
  std::vector<double> medians;
  std::vector<double> worst;
  for (std::vector<double>& bucket : latencies) {
    std::ranges::sort(bucket);
    rates.push_back(static_cast<double>(bucket.size()) * buckets / timeline.length);
    medians.push_back(bucket.empty() ? 0 : bucket[bucket.size() / 2]);
    worst.push_back(bucket.empty() ? 0 : bucket.back());
  }

  std::string page = R"(<!doctype html><meta charset="utf-8"><title>Assent chaos run</title>
<style>body{font:15px system-ui,sans-serif;max-width:1150px;margin:2em auto;color:#1f2937}h2{font-size:15px}
text{font-size:12px;fill:#4b5563}.grid{stroke:#e5e7eb}.bar{fill:#64748b}</style><h1>Assent chaos run</h1><ul>)";
  for (const std::string& line : summary) page += fmt::format("<li>{}</li>", as_text(line));
  return page + "</ul>\n" + fault_lanes(timeline) +
         chart("Commits a second", rates, timeline.length) +
         chart("Median latency in ms, with retries", medians, timeline.length) +
         chart("Worst latency in ms, with retries", worst, timeline.length);
}

}  // namespace assent::chaos
