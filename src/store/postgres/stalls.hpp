#pragma once

// A node that freezes in the middle of a COPY, a pipeline or a result is not idle in its transaction, so none of the
// server's timeouts takes its locks away. The other nodes end such sessions, which is as safe as any crash.

#include <atomic>
#include <chrono>

namespace pawl::detail {

// Tells the sessions of one store from all others, whatever their application_name.
inline constexpr const char* mark_session =
    "SELECT pg_advisory_lock_shared(x'7061776c'::int, hashtext(current_schema()))";

inline constexpr const char* end_stalled_sessions = R"(
  SELECT pg_terminate_backend(pid) FROM pg_stat_activity AS session
  WHERE datname = current_database() AND usename = session_user AND state = 'active'
    AND wait_event IN ('ClientRead', 'ClientWrite') AND query_start < clock_timestamp() - interval '10 s'
    AND (SELECT bool_or(locktype = 'advisory' AND objsubid = 2 AND classid = x'7061776c'::int::oid
                        AND objid = hashtext(current_schema())::oid)
                AND bool_or(locktype IN ('advisory', 'transactionid') AND mode = 'ExclusiveLock')
         FROM pg_locks WHERE pid = session.pid AND granted))";

// Has one of a process's connections look for them now and then.
class StallPatrol {
 public:
  [[nodiscard]] bool take_turn() {
    const auto now = std::chrono::steady_clock::now();
    auto due = due_.load();
    return now >= due && due_.compare_exchange_strong(due, now + interval);
  }

 private:
  static constexpr std::chrono::seconds interval{3};

  std::atomic<std::chrono::steady_clock::time_point> due_ = std::chrono::steady_clock::now() + interval;
};

}  // namespace pawl::detail
