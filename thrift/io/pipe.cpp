#include <assent/io/loop.h>
#include <assent/io/stream.h>

namespace assent::io {
namespace {

class PipeEnd final : public Stream {
 public:
  explicit PipeEnd(Loop& loop) : delivery_{loop, [this] { deliver(); }} {}
  PipeEnd(const PipeEnd&) = delete;
  PipeEnd& operator=(const PipeEnd&) = delete;

  ~PipeEnd() override {
    if (other_ == nullptr) return;
    other_->other_ = nullptr;
    other_->delivery_.soon();
  }

  void join(PipeEnd& other) {
    other_ = &other;
    other.other_ = this;
  }

  void start(Observer& observer) override {
    observer_ = &observer;
    delivery_.soon();
  }

  void write(std::string& bytes) override {
    if (other_ != nullptr) {
      other_->arrived_ += bytes;
      other_->delivery_.soon();
    }
    bytes.clear();
  }

 private:
  void deliver() {
    if (observer_ == nullptr) return;
    if (!arrived_.empty()) observer_->on_bytes(std::exchange(arrived_, {}));
    if (other_ == nullptr)
      std::exchange(observer_, nullptr)->on_closed("its server has stopped, or changed its role");
  }

  PipeEnd* other_ = nullptr;
  Observer* observer_ = nullptr;
  std::string arrived_;
  Timer delivery_;
};

}  // namespace

std::pair<std::unique_ptr<Stream>, std::unique_ptr<Stream>> make_pipe(Loop& loop) {
  auto near = std::make_unique<PipeEnd>(loop);
  auto far = std::make_unique<PipeEnd>(loop);
  near->join(*far);
  return {std::move(near), std::move(far)};
}

}  // namespace assent::io
