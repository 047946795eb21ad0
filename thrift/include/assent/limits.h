#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

/// The bounds that docs/limits.md states. Past one, a request is refused.
namespace assent::limits {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

inline constexpr std::size_t frame_bytes = 16 * mib;
inline constexpr std::size_t hello_frame_bytes = 4 * kib;
/// Connections to one port that have yet to authenticate. A newcomer displaces the oldest.
inline constexpr std::size_t strangers = 1024;
inline constexpr std::chrono::seconds time_to_authenticate{10};
inline constexpr std::int32_t credentials = 10'000;
inline constexpr std::size_t list_items = 500'000;
inline constexpr std::size_t calls_in_flight = 500'000;
/// A connection with more in flight is backed up while a call has gone unread for so long.
inline constexpr std::size_t calls_never_backed_up = 4096;
inline constexpr std::chrono::seconds time_unread{1};
inline constexpr std::size_t refusals_in_a_call = 1024;

inline constexpr std::size_t name_bytes = 64;
inline constexpr std::size_t reason_bytes = 4 * kib;
inline constexpr std::size_t participants = 1000;
inline constexpr std::size_t open_transactions = 250'000;
inline constexpr std::chrono::hours timeout{24};
/// How many pairs of a waiter and its blocker a resource tells the deadlock detector of.
inline constexpr std::size_t reported_blockers = 30'000;
/// How many of those one coordinator passes on to others.
inline constexpr std::size_t relayed_blockers = 3'000;

/// How long a request that was not to wait still does, for a commit that is under way. Its caller
/// may have heard "committed" already.
inline constexpr std::chrono::milliseconds longest_commit{100};

inline constexpr std::size_t key_bytes = 4 * kib;
inline constexpr std::size_t value_bytes = 4 * mib;
/// What one transaction may write to one store, and what all open ones together may.
inline constexpr std::size_t transaction_bytes = 128 * mib;
inline constexpr std::size_t uncommitted_bytes = 2048 * mib;
/// The latter on a group's log, where a batch must fit in etcd.
inline constexpr std::size_t replicated_uncommitted_bytes = 160 * mib;
/// The requests that may be waiting for locks at one store.
inline constexpr std::size_t waiting_bytes = 256 * mib;

inline constexpr std::size_t owner_bytes = 256;
/// A lease's duration, and a wait for one.
inline constexpr std::chrono::days lease_time{366};
/// All leases and their waiters.
inline constexpr std::size_t lease_bytes = 512 * mib;

/// A group's id, and a message's type.
inline constexpr std::size_t group_bytes = 250;
inline constexpr int priority = 10;
/// A dialog's lifetime or timer, and a wait to receive.
inline constexpr std::chrono::days dialog_time{3660};
inline constexpr std::int64_t dialogs_in_group = 100'000;
/// What each call on conversations counts for, beyond its bytes.
inline constexpr std::size_t step_overhead = 256;
/// How much of such work a client may keep back, to send with its next request.
inline constexpr std::size_t amendment_bytes = 256 * kib;
/// After this many, a group is parked.
inline constexpr int failures_in_a_row = 5;
/// For one queue, unless it is given others.
inline constexpr std::int64_t queued_messages = 10'000'000;
inline constexpr std::int64_t queued_bytes = std::int64_t{16} * 1024 * mib;

inline constexpr std::size_t orchestration_name_bytes = 50;
/// An instance's id, and an event's key.
inline constexpr std::size_t instance_id_bytes = 170;
/// All that is stored of one. The rest of a value is room for an operator to end it.
inline constexpr std::size_t instance_bytes = 4000 * kib;
/// How long an event is kept for an instance to receive it.
inline constexpr std::chrono::days event_time = dialog_time;
/// How long the server remembers that an instance waits for one, unless it is told again.
inline constexpr std::chrono::days subscription_time{30};

}  // namespace assent::limits
