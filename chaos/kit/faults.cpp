#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include <assent/io/real_loop.h>
#include <assent/kit/faults.h>
#include <assent/rpc/link.h>

namespace assent::kit {
namespace {

struct Mishap {
  enum class Kind : std::uint8_t { no_vote, delay, lost_reply };

  Kind kind = Kind::no_vote;
  Duration time{};
};

/// What is to go wrong. It is also the participant that makes some of it go wrong.
class Mischief final : public Resource {
 public:
  const std::string name = fmt::format("test-fault-{:08x}", std::random_device{}());

  void plan(const Mishap& mishap) {
    const std::lock_guard lock{mutex_};
    planned_.push_back(mishap);
  }

  std::optional<Mishap> assign_to(const TxId& tx) {
    const std::lock_guard lock{mutex_};
    if (planned_.empty()) return std::nullopt;
    const Mishap mishap = assigned_[tx] = planned_.front();
    planned_.pop_front();
    return mishap;
  }

  Vote prepare(TxId tx) override {
    std::unique_lock lock{mutex_};
    const Mishap mishap = assigned_.at(tx);
    lock.unlock();
    if (mishap.kind == Mishap::Kind::no_vote) throw std::runtime_error{"the test asked for a no"};
    std::this_thread::sleep_for(mishap.time);
    return Vote::read_only;
  }

  void commit(TxId /*tx*/) override {}
  void abort(TxId /*tx*/) override {}
  std::vector<TxId> recover() override { return {}; }
  bool honours(Isolation /*level*/) const override { return true; }

  /// For the client's loop only.
  Instant unreachable_until;

 private:
  std::mutex mutex_;
  std::deque<Mishap> planned_;
  std::map<TxId, Mishap> assigned_;
};

/// A connection to the coordinator that tampers with requests to commit.
class Wiretap final : public io::Stream, private io::Stream::Observer {
 public:
  Wiretap(std::unique_ptr<io::Stream> real, Mischief& mischief)
      : real_{std::move(real)}, mischief_{mischief} {}

  void start(io::Stream::Observer& observer) override {
    observer_ = &observer;
    real_->start(*this);
  }

  /// A channel writes whole frames, and a frame is encoded as a string is.
  void write(std::string& bytes) override {
    std::string tampered;
    for (std::string_view rest = bytes; !rest.empty();) {
      std::string frame = *rpc::decode<std::string>(rest);
      rest.remove_prefix(sizeof(std::int32_t) + frame.size());
      tamper(frame);
      tampered += rpc::encode(frame);
    }
    bytes.clear();
    real_->write(tampered);
  }

 private:
  void tamper(std::string& frame) {
    rpc::Decoder decoder{frame, 0};
    if (decoder.header().method != rpc::Commit::method) return;
    const std::size_t header_bytes = frame.size() - decoder.rest().size();
    rpc::Commit commit = *rpc::decode<rpc::Commit>(decoder.rest());

    const std::optional<Mishap> mishap = mischief_.assign_to(commit.tx);
    if (mishap && mishap->kind == Mishap::Kind::lost_reply) {
      outage_ = mishap->time;
    } else if (mishap) {
      commit.enlistments.push_back({mischief_.name, BranchId::none, rpc::EnlistmentRole::reader});
      frame.replace(header_bytes, std::string::npos, rpc::encode(commit));
    }
  }

  void on_bytes(std::string_view bytes) override {
    if (!outage_) return observer_->on_bytes(bytes);
    mischief_.unreachable_until = std::chrono::steady_clock::now() + *outage_;
    observer_->on_closed("the test cut it");
  }

  bool is_distrusted() const override { return real_->is_distrusted(); }
  void on_sent() override { observer_->on_sent(); }
  void on_closed(const std::string& why) override { observer_->on_closed(why); }

  std::unique_ptr<io::Stream> real_;
  Mischief& mischief_;
  io::Stream::Observer* observer_ = nullptr;
  std::optional<Duration> outage_;
};

Client tapped_client(std::string_view addresses, const ClientOptions& options,
                     const std::shared_ptr<Mischief>& mischief) {
  const std::shared_ptr<io::Loop> loop = io::start_loop("assent-faults");
  rpc::Route route = client::route_to_coordinator(*loop, addresses, options);
  for (rpc::Dial& way : route.ways) {
    way = [dial = way, mischief](Callback<std::unique_ptr<io::Stream>> done) {
      if (std::chrono::steady_clock::now() < mischief->unreachable_until)
        return done(Failure{ErrorKind::unavailable, "the test cut it off"});
      dial([mischief, done = std::move(done)](Result<std::unique_ptr<io::Stream>> stream) mutable {
        if (stream) *stream = std::make_unique<Wiretap>(std::move(*stream), *mischief);
        done(std::move(stream));
      });
    };
  }
  return {loop, std::move(route)};
}

}  // namespace

struct Faults::State {
  std::shared_ptr<Mischief> mischief;
  /// Hosts the mischief, on a connection that is left alone.
  Client accomplice;
  Client victim;
};

Faults::Faults(std::string_view addresses, const ClientOptions& options) {
  const auto mischief = std::make_shared<Mischief>();
  state_ = std::make_unique<State>(
      State{mischief, Client{addresses, options}, tapped_client(addresses, options, mischief)});
  state_->accomplice.host(mischief->name, mischief, {.threads = 4});
}

Faults::~Faults() = default;

Client& Faults::client() {
  return state_->victim;
}

void Faults::vote_no() {
  state_->mischief->plan({Mishap::Kind::no_vote});
}

void Faults::delay(Duration time) {
  state_->mischief->plan({Mishap::Kind::delay, time});
}

void Faults::lose_reply(Duration outage) {
  state_->mischief->plan({Mishap::Kind::lost_reply, outage});
}

}  // namespace assent::kit
