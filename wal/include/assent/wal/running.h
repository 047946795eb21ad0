#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <absl/functional/function_ref.h>

#include <assent/wal/node.h>

namespace assent::wal {

/// A node on a real thread and a real disk. Destroying it drains the node first.
class Running {
 public:
  using Build = absl::FunctionRef<std::unique_ptr<Daemon>(io::Loop&, std::unique_ptr<Disk>)>;

  explicit Running(const std::string& thread_name);
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running();

  /// Opens the directory and calls `build`, on the loop's thread. Throws what they throw.
  void start(const std::filesystem::path& directory, Build build);

  const std::shared_ptr<io::Loop>& loop() const { return loop_; }

 private:
  std::shared_ptr<io::Loop> loop_;
  std::unique_ptr<Daemon> node_;
};

}  // namespace assent::wal
