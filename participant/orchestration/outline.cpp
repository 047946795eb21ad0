// An orchestration's shapes as a list, for the console to draw.

#include <array>

#include <assent/orchestration/definition.h>

namespace assent::orchestration {
namespace {

constexpr std::array<const char*, std::variant_size_v<Details>> kind_names{
    "",         "atomic",   "scope", "step",   "send",  "receive",    "delay",   "decide",   "loop",
    "sequence", "parallel", "lock",  "unlock", "start", "compensate", "suspend", "terminate"};

class Outliner {
 public:
  void add(const Block& block, std::int32_t depth, const char* part) {
    for (const Node& node : block) {
      if (std::holds_alternative<Work>(node.details)) continue;
      entries.push_back({node.name, kind_names.at(node.details.index()), depth, part});
      std::visit([&](const auto& shape) { add_parts(shape, depth + 1); }, node.details);
    }
  }

  std::vector<OutlineEntry> entries;

 private:
  void add(const std::optional<Block>& block, std::int32_t depth, const char* part) {
    if (block) add(*block, depth, part);
  }

  template <class Shape>
  void add_parts(const Shape& shape, std::int32_t depth) {
    if constexpr (requires { shape.body.begin(); }) add(shape.body, depth, "");
    if constexpr (requires { shape.branches; }) add(shape.branches, depth, "");
    if constexpr (requires { shape.then; }) {
      add(shape.then, depth, "then");
      add(shape.otherwise, depth, "otherwise");
    }
    if constexpr (requires { shape.on_timeout; }) add(shape.on_timeout, depth, "on timeout");
    if constexpr (requires { shape.handlers; }) {
      for (const Handler& handler : shape.handlers) add(handler.body, depth, "on exception");
    }
    if constexpr (requires { shape.compensation; }) add(shape.compensation, depth, "compensation");
  }
};

}  // namespace

std::vector<OutlineEntry> Definition::outline() const {
  Outliner outliner;
  outliner.add(top_, 0, "");
  return std::move(outliner.entries);
}

}  // namespace assent::orchestration
