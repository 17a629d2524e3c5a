#include "state/upkeep.hpp"

#include <fmt/core.h>

#include "state/incoming.hpp"
#include "state/turns.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t rows_at_once = 5000;

Instant time_or_never(const Value& value) { return value.is_null() ? never : instant_of(value.integer()); }

// Runs a statement that takes a queue, a time and a limit, and returns the keys whose order it touched.
Result<bool> reorder(Tx& tx, std::string_view sql, const std::string& queue, Instant time) {
  const Table changed = PAWL_TRY(tx.indexed(work_sql(tx.dialect(), sql), {queue, microseconds_of(time), rows_at_once}));
  PAWL_TRY(pass_turns(tx, keys_in(changed), queue));
  return std::ssize(changed.rows) == rows_at_once;
}

}  // namespace

Result<Outlook> read_outlook(Tx& tx, const std::string& queue, PriorityRange priorities, bool own_leases) {
  static const std::string sql = fmt::format(R"(
    SELECT (SELECT paused FROM pawl_pipelines WHERE name = $1),
           (SELECT priority FROM pawl_pipelines WHERE name = $1),
           (SELECT id FROM pawl_enqueue ORDER BY id LIMIT 1),
           (SELECT id FROM pawl_enqueue WHERE {} ORDER BY id LIMIT 1),
           (SELECT id FROM pawl_work WHERE state = 'ready' AND pipeline = $1 AND precedence BETWEEN $2 AND $3
            ORDER BY precedence DESC, id LIMIT 1),
           (SELECT id FROM pawl_work WHERE $3 < {aged} AND state = 'ready' AND pipeline = $1 AND precedence = {aged}
            AND priority BETWEEN $2 AND $3 ORDER BY precedence DESC, id LIMIT 1),
           (SELECT run_at FROM pawl_work WHERE state = 'timer' AND pipeline = $1 ORDER BY run_at LIMIT 1),
           (SELECT lease_end FROM pawl_work WHERE state = 'leased' ORDER BY lease_end LIMIT 1),
           (SELECT lease_end FROM pawl_work WHERE $4 AND state = 'leased' AND pipeline || '' = $1
            AND priority BETWEEN $2 AND $3 ORDER BY lease_end LIMIT 1))",
                                             affects_order, fmt::arg("aged", aged));
  const Table table = PAWL_TRY(tx.indexed(sql, {queue, priorities.min, priorities.max, own_leases}));
  const Values& row = table.rows[0];
  return Outlook{.paused = row[0].integer() != 0,
                 .priority = row[1].integer(),
                 .incoming = !row[2].is_null(),
                 .unordered = !row[3].is_null(),
                 .ready = !row[4].is_null() || !row[5].is_null(),
                 .next_timer = time_or_never(row[6]),
                 .first_lease_end = time_or_never(row[7]),
                 .own_lease_end = time_or_never(row[8])};
}

Result<bool> fire_timers(Tx& tx, const std::string& queue) {
  return reorder(tx, R"(
    UPDATE pawl_work SET state = CASE WHEN head = 1 THEN 'ready' ELSE {place} END WHERE id {among}
      SELECT id FROM pawl_work WHERE state = 'timer' AND pipeline = $1 AND run_at <= $2 ORDER BY run_at LIMIT $3{}
    RETURNING CASE state WHEN 'blocked' THEN exclusive_key END)",
                 queue, tx.now());
}

Result<bool> expire_leases(Tx& tx) {
  const std::int64_t now = microseconds_of(tx.now());
  const Table expired = PAWL_TRY(tx.indexed(work_sql(tx.dialect(), R"(
    UPDATE pawl_work
    SET head = 0, state = {place}, attempts = attempts + job, spent = spent + job,
        reason = CASE job WHEN 1 THEN $1 ELSE reason END, cause = CASE job WHEN 1 THEN $1 ELSE cause END,
        history = CASE job WHEN 1 THEN {history} || (attempts + 1) || $3 END,
        first_failed_at = coalesce(first_failed_at, $2), last_failed_at = CASE job WHEN 1 THEN $2 ELSE last_failed_at END
    WHERE id {among}SELECT id FROM pawl_work WHERE state = 'leased' AND lease_end <= $2{}
    RETURNING exclusive_key)"),
                                            {lease_lost, now, fmt::format(" {} {}\n", now, lease_lost)}));
  if (expired.rows.empty()) return false;
  PAWL_TRY(pass_turns(tx, keys_in(expired)));
  PAWL_TRY(tx.announce(""));
  return true;
}

Result<bool> age_jobs(Tx& tx, const std::string& queue, Instant oldest) {
  bool more = false;
  for (const char* state : {"ready", "blocked"}) {
    more |= PAWL_TRY(reorder(tx,
                             fmt::format(R"(
      UPDATE pawl_work SET precedence = {0} WHERE id {{among}}
        SELECT id FROM pawl_work WHERE state = '{1}' AND pipeline = $1 AND precedence < {0} AND run_at <= $2 LIMIT $3{{}}
      RETURNING exclusive_key)",
                                         aged, state),
                             queue, oldest));
  }
  return more;
}

Result<bool> expire_done(Tx& tx, const std::string& queue, Instant oldest) {
  const Table gone = PAWL_TRY(tx.indexed(work_sql(tx.dialect(), R"(
    DELETE FROM pawl_work
    WHERE id {among}SELECT id FROM pawl_work WHERE state = 'done' AND pipeline = $1 AND lease_end <= $2 LIMIT $3{})"),
                                         {queue, microseconds_of(oldest), rows_at_once}));
  return gone.changed == rows_at_once;
}

}  // namespace pawl::detail
