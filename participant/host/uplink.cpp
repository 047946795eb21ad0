#include <assent/host/uplink.h>
#include <assent/logging.h>

namespace assent::host {
namespace {

using namespace std::chrono_literals;

/// Polls kept waiting at the coordinator, so that a command never waits for one to arrive. They are
/// replaced along with the next reports, which saves a write and a wake-up for each batch.
constexpr int most_polls = 4;
constexpr int fewest_polls = 2;
constexpr std::size_t most_reports = 2000;
constexpr auto retry_after_refusal = 500ms;
constexpr auto retry_after_sync = 1ms;

}  // namespace

Uplink::Uplink(io::Loop& loop, rpc::Link& link, Host& host, std::optional<std::string> address,
               std::function<void(const Result<>&)> on_attempt, Neighbours* neighbours)
    : loop_{loop},
      link_{link},
      host_{host},
      address_{std::move(address)},
      on_attempt_{std::move(on_attempt)},
      neighbours_{neighbours},
      send_{loop, [this] { send(); }},
      retry_{loop, [this] { attach(); }} {
  host_.add(*this);
  link_.add(*this);
}

Uplink::~Uplink() {
  link_.remove(*this);
  host_.remove(*this);
}

void Uplink::hear(const rpc::Report& report) {
  if (!is_speaking_) return;
  reports_.push_back(report);
  if (reports_.size() >= most_reports) return send();
  send_.soon();
}

void Uplink::on_wait() {
  if (waits_) waits_->wake();
}

void Uplink::on_disconnected() {
  is_speaking_ = false;
  is_attached_ = false;
  reports_.clear();
  waits_.reset();
  retry_.cancel();
  host_.on_detached();
}

void Uplink::attach() {
  std::optional<rpc::Attachment> attachment = host_.attachment(*this);
  if (!attachment) return retry_.after(retry_after_sync);
  attachment->address = address_;
  is_speaking_ = true;
  link_.call(rpc::Attach{std::move(*attachment)},
             lifetime_.guard([this](const Result<>& attached) { on_attached(attached); }));
}

void Uplink::on_attached(const Result<>& attached) {
  if (attached) {
    catch_up();
    waits_.emplace(loop_, link_, host_, neighbours_);
    last_refusal_.clear();
    return poll(0ms);
  }
  if (link_.welcome() != nullptr) {
    const std::string& why = attached.failure().message;
    const bool is_refusal = attached.failure().kind != ErrorKind::unavailable;
    if (is_refusal && std::exchange(last_refusal_, why) != why)
      logging::warn("cannot attach: {}", why);
    on_disconnected();
    retry_.after(retry_after_refusal);
  }
  on_attempt_(attached);
}

/// Only the coordinator tells a resource to drop a joined service's work, and it may have tried to
/// while the resource was away.
void Uplink::catch_up() {
  for (const TxId& tx : host_.working([this](const Branch& branch) {
         return branch.has_joined_work && is_concerned_with(branch.tx());
       })) {
    link_.call(rpc::AskOutcome{tx, true},
               lifetime_.guard([this, tx](const Result<rpc::Verdict>& verdict) {
                 if (verdict && verdict->cause) host_.abandon(tx, *verdict->cause);
               }));
  }
}

void Uplink::poll(std::optional<rpc::milliseconds> wait) {
  ++polls_;
  link_.call(rpc::Poll{host_.name(), wait},
             lifetime_.guard([this](const auto& commands) { on_commands(commands); }));
}

void Uplink::on_commands(const Result<std::vector<rpc::Command>>& commands) {
  --polls_;
  if (!commands) return on_attached(commands.failure());
  for (const rpc::Command& command : *commands) host_.execute(command);
  if (polls_ < fewest_polls) send_.soon();
  if (!std::exchange(is_attached_, true)) on_attempt_({});
}

void Uplink::send() {
  if (!reports_.empty()) {
    rpc::SendReports call{host_.name(), std::move(reports_)};
    link_.send(call);
    reports_ = std::move(call.reports);
    reports_.clear();
  }
  while (is_attached_ && polls_ < most_polls) poll(std::nullopt);
}

}  // namespace assent::host
