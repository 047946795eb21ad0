#include <assent/errors.h>
#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>
#include <assent/wal/rocks_disk.h>
#include <assent/wal/running.h>

namespace assent::wal {

Running::Running(const std::string& thread_name) : loop_{io::start_loop(thread_name)} {}

Running::~Running() {
  if (!node_) return;
  std::ignore = io::wait_for<Nothing>(*loop_, [this](Callback<> done) {
    node_->drain([done = std::move(done)]() mutable { done({}); });
  });
  io::run_on(*loop_, [this] { node_.reset(); });
}

void Running::start(const std::filesystem::path& directory, Build build) {
  if (directory.empty()) raise({ErrorKind::invalid, "no data directory was named (--data)"});
  io::run_on(*loop_, [&] { node_ = build(*loop_, open_rocks_disk(*loop_, directory)); });
}

}  // namespace assent::wal
