#pragma once

#include <cstdint>
#include <string>

#include <pawl/job.hpp>

#include "core/units.hpp"
#include "store/tx.hpp"

// What the passing of time does to the work table. Each change is bounded, and needs `lock_turns`.
namespace pawl::detail {

inline constexpr std::int64_t aged = INT64_MAX;  // The precedence of a job that has waited too long.

// One queue at a glance. Each part is read from the front of an index.
struct Outlook {
  bool paused = false;
  std::int64_t priority = 0;  // What its jobs get by default.
  bool incoming = false;      // pawl_enqueue has rows, of any type,
  bool unordered = false;     // and some of them affect the order.
  bool ready = false;
  Instant next_timer = never;
  Instant first_lease_end = never;  // In any queue.
  Instant own_lease_end = never;    // The first in this one, if asked for.
};

[[nodiscard]] Result<Outlook> read_outlook(Tx& tx, const std::string& queue, PriorityRange priorities, bool own_leases);

// Puts a queue's due timers in line, and returns whether that may have left some.
[[nodiscard]] Result<bool> fire_timers(Tx& tx, const std::string& queue);

// Takes back the leases that have run out, in every queue. That costs a job an attempt, or one that kills its process
// would do so for ever. Returns whether there were any.
[[nodiscard]] Result<bool> expire_leases(Tx& tx);

// Puts the jobs that have been due since `oldest` ahead of all others, and returns whether that may have left some.
[[nodiscard]] Result<bool> age_jobs(Tx& tx, const std::string& queue, Instant oldest);

// Removes jobs that were done before `oldest`, and returns whether that may have left some. It needs no lock.
[[nodiscard]] Result<bool> expire_done(Tx& tx, const std::string& queue, Instant oldest);

}  // namespace pawl::detail
