#include <algorithm>

#include <assent/sim/world.h>

namespace assent::sim {
namespace {

constexpr std::chrono::microseconds latency{100};

}  // namespace

struct Network::End {
  explicit End(Machine& machine) : machine{machine} {}

  void close(const std::string& why) {
    if (observer != nullptr) std::exchange(observer, nullptr)->on_closed(why);
  }

  Machine& machine;
  std::weak_ptr<End> other;
  io::Stream::Observer* observer = nullptr;
  Instant last_arrival;
  bool is_mute = false;
  bool is_deaf = false;
};

class Network::Socket final : public io::Stream {
 public:
  Socket(Network& network, std::shared_ptr<End> end) : network_{network}, end_{std::move(end)} {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  /// The system closes a dead process's connections too.
  ~Socket() override {
    end_->observer = nullptr;
    network_.send(*end_, [](End& other) { other.close("it closed the connection"); });
  }

  void start(Observer& observer) override { end_->observer = &observer; }

  void write(std::string& bytes) override {
    std::string sent = std::exchange(bytes, {});
    if (!end_->machine.is_alive()) return;
    network_.send(*end_, [sent = std::move(sent)](End& other) {
      if (other.observer != nullptr && !other.is_deaf) other.observer->on_bytes(sent);
    });
  }

 private:
  Network& network_;
  std::shared_ptr<End> end_;
};

class Network::Port final : public io::Listener {
 public:
  Port(Network& network, Machine& machine, io::Address address, io::Loop::Acceptor accept)
      : machine{machine},
        accept{std::move(accept)},
        network_{network},
        address_{std::move(address)} {
    network_.ports_[to_string(address_)] = this;
  }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() override { network_.ports_.erase(to_string(address_)); }

  io::Address address() const override { return address_; }

  Machine& machine;
  io::Loop::Acceptor accept;

 private:
  Network& network_;
  io::Address address_;
};

void Network::dial(Machine& from, const io::Address& address,
                   Callback<std::unique_ptr<io::Stream>> done) {
  from.schedule(world_.now() + world_.about(latency),
                [this, &from, address, done = std::move(done)]() mutable {
                  const auto port = ports_.find(to_string(address));
                  if (port == ports_.end() || blocked_.contains({from.name(), address.host}) ||
                      blocked_.contains({address.host, from.name()})) {
                    return done(Failure{ErrorKind::unavailable, "Connection refused"});
                  }
                  const auto near = std::make_shared<End>(from);
                  const auto far = std::make_shared<End>(port->second->machine);
                  near->other = far;
                  far->other = near;
                  std::erase_if(ends_, [](const auto& end) { return end.expired(); });
                  ends_.insert(ends_.end(), {near, far});
                  port->second->accept(std::make_unique<Socket>(*this, far));
                  done(std::unique_ptr<io::Stream>{std::make_unique<Socket>(*this, near)});
                });
}

std::unique_ptr<io::Listener> Network::listen(Machine& machine, const io::Address& address,
                                              io::Loop::Acceptor accept) {
  return std::make_unique<Port>(*this, machine, address, std::move(accept));
}

void Network::reset(const std::string& machine) {
  for (const std::weak_ptr<End>& weak : ends_) {
    const std::shared_ptr<End> end = weak.lock();
    const std::shared_ptr<End> other = end ? end->other.lock() : nullptr;
    if (!other || (end->machine.name() != machine && other->machine.name() != machine)) continue;
    end->is_deaf = true;
    end->machine.schedule(world_.now() + world_.about(latency), [weak] {
      if (const auto open = weak.lock()) open->close("Connection reset by peer");
    });
  }
}

std::optional<Duration> Network::time_between(const std::string& from, const std::string& to) {
  if (blocked_.contains({from, to})) return std::nullopt;
  return world_.about(latencies_[from].value_or(latency));
}

void Network::send(End& from, std::move_only_function<void(End&)> arrive) {
  const std::shared_ptr<End> to = from.other.lock();
  if (!to) return;
  const std::optional<Duration> delay =
      from.is_mute ? std::nullopt : time_between(from.machine.name(), to->machine.name());
  from.is_mute = !delay;
  if (from.is_mute) return;
  to->last_arrival = std::max(to->last_arrival, world_.now() + *delay);
  to->machine.schedule(to->last_arrival, [weak = from.other, arrive = std::move(arrive)]() mutable {
    if (const auto end = weak.lock()) arrive(*end);
  });
}

}  // namespace assent::sim
