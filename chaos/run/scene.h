#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <assent/check/history.h>

#include "run.h"

namespace assent::chaos {

struct Fault {
  std::string_view kind;
  std::string member;
};

/// Real processes with work going on among them, from when it is made.
class Scene {
 public:
  /// Hears of each commit, on any thread, with how long it took.
  using OnCommit = std::function<void(Duration)>;

  virtual ~Scene() = default;

  /// Inflicts one fault, and returns when it has been mended. These two throw if a process will not
  /// start, or has died of anything else.
  virtual Fault inflict() = 0;
  virtual void check_alive() = 0;

  virtual void stop_work() = 0;

  /// Once the work has stopped.
  virtual check::History& history() = 0;
  virtual std::vector<check::Violation> judge() = 0;
};

std::unique_ptr<Scene> make_store_scene(const RunOptions& options, Scene::OnCommit on_commit);
std::unique_ptr<Scene> make_sql_scene(const RunOptions& options, Scene::OnCommit on_commit);

}  // namespace assent::chaos
