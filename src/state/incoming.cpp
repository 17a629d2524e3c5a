#include "state/incoming.hpp"

#include <fmt/core.h>

#include "core/json_text.hpp"
#include "core/nullable.hpp"
#include "core/units.hpp"
#include "state/turns.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t admitted_at_once = 5000;

// The rows of `arrivals` in the work table's own terms, with $2 as the time.
constexpr std::string_view sqlite_rows = R"(
  SELECT id AS arrival, 'job:' || type AS pipeline, priority AS own_priority,
         nullif(CAST(exclusive_key AS text), '') AS exclusive_key, nullif(CAST(unique_key AS text), '') AS unique_key,
         nullif(CAST(business_key AS text), '') AS business_key, CAST(coalesce(payload, '{}') AS blob) AS payload,
         CAST(headers AS blob) AS headers,
         coalesce(1000 * CAST(round((julianday(run_at, 'auto') - 2440587.5) * 86400000) AS integer),
                  min($2, 1000 * CAST(round((julianday(enqueued_at) - 2440587.5) * 86400000) AS integer)), $2) AS run_at
  FROM arrivals)";

constexpr std::string_view postgres_rows = R"(
  SELECT id AS arrival, 'job:' || type AS pipeline, priority AS own_priority, nullif(exclusive_key, '') AS exclusive_key,
         nullif(unique_key, '') AS unique_key, nullif(business_key, '') AS business_key,
         convert_to(coalesce(payload, '{}'), 'UTF8') AS payload, convert_to(headers, 'UTF8') AS headers,
         coalesce(CAST(extract(epoch FROM run_at) * 1000000 AS bigint),
                  least(CAST($2 AS bigint), CAST(date_part('epoch', enqueued_at) * 1000000 AS bigint))) AS run_at
  FROM arrivals)";

struct Move {
  std::string which;       // A condition on pawl_enqueue. $1 is the limit.
  std::string_view lease;  // A condition for being leased at once, with the token $3 until $4.
  std::string_view ending;
};

// A column of the row of a job's type. Most jobs are of the admitter's own queue, $5, whose row is read but once.
std::string declared(std::string_view column) {
  return fmt::format(R"(CASE pipeline WHEN $5 THEN (SELECT {0} FROM pawl_pipelines WHERE name = $5)
                                      ELSE (SELECT {0} FROM pawl_pipelines WHERE name = pipeline) END)",
                     column);
}

Result<Table> move_rows(Tx& tx, const Move& move, const Values& parameters) {
  const bool sqlite = tx.dialect() == Dialect::sqlite;
  const std::string first = fmt::format("FROM pawl_enqueue WHERE {} ORDER BY id LIMIT $1", move.which);
  const std::string arrivals =
      sqlite
          ? "SELECT * " + first
          : fmt::format(
                "DELETE FROM pawl_enqueue WHERE ctid = ANY (ARRAY(SELECT ctid {} FOR UPDATE SKIP LOCKED)) RETURNING *",
                first);
  Table moved = PAWL_TRY(
      tx.indexed(fmt::format(R"(
    WITH arrivals AS ({arrivals})
    INSERT INTO pawl_work (job, pipeline, priority, inherits, precedence, run_at, exclusive_key, unique_key, business_key, payload,
                           headers, token, lease_end, state)
    SELECT 1, pipeline, priority, CASE WHEN own_priority IS NULL THEN 1 ELSE 0 END, priority, run_at, exclusive_key,
           unique_key, business_key, payload, headers, $3, $4,
           CASE WHEN paused = 1 THEN 'suspended' WHEN run_at > $2 THEN 'timer'
                WHEN exclusive_key IS NOT NULL THEN 'blocked' WHEN {lease} THEN 'leased' ELSE 'ready' END
    FROM (SELECT arrived.*, coalesce(own_priority, {priority}, 0) AS priority, {paused} AS paused
          FROM ({rows}) AS arrived) AS jobs
    WHERE true ORDER BY arrival
    {ending})",
                             fmt::arg("arrivals", arrivals), fmt::arg("priority", declared("priority")),
                             fmt::arg("paused", declared("paused")), fmt::arg("lease", move.lease),
                             fmt::arg("rows", sqlite ? sqlite_rows : postgres_rows), fmt::arg("ending", move.ending)),
                 parameters));
  if (sqlite) PAWL_TRY(tx.indexed("DELETE FROM pawl_enqueue WHERE id IN (SELECT id " + first + ")", {parameters[0]}));
  return moved;
}

}  // namespace

Result<> declare_job_types(Tx& tx, std::span<const std::pair<std::string, std::int64_t>> priorities) {
  for (const auto& [type, priority] : priorities) {
    // Reading first keeps a start from waiting for the row of a type that is busy elsewhere.
    const Values values{queue_of(type), priority};
    if (PAWL_TRY(tx.value("SELECT priority FROM pawl_pipelines WHERE name = $1", {values[0]})) == values[1]) continue;
    PAWL_TRY(tx.execute(R"(INSERT INTO pawl_pipelines (name, priority) VALUES ($1, $2)
                           ON CONFLICT (name) DO UPDATE SET priority = excluded.priority)",
                        values));
    PAWL_TRY(lock_turns(tx));
    const std::string inherit = work_sql(tx.dialect(), R"(
      UPDATE pawl_work SET priority = $2, precedence = CASE precedence WHEN priority THEN $2 ELSE precedence END
      WHERE id {among}SELECT id FROM pawl_work WHERE pipeline = $1 AND inherits = 1 AND state NOT IN ('leased', 'done'){}
      RETURNING CASE state WHEN 'blocked' THEN exclusive_key END)");
    const Table changed = PAWL_TRY(tx.query(inherit, values));
    PAWL_TRY(pass_turns(tx, keys_in(changed)));
  }
  return {};
}

Enqueuing enqueuing(const Job& job) {
  return {.sql = R"(
    INSERT INTO pawl_enqueue (type, payload, run_at, priority, exclusive_key, unique_key, business_key, headers)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8))",
          .parameters = {job.type, job.payload, job.run_at ? timestamp_text(*job.run_at) : Value{}, job.priority,
                         or_null(job.exclusive_key), or_null(job.unique_key), or_null(job.business_key),
                         job.headers.empty() ? Value{} : headers_to_json(job.headers)}};
}

Result<bool> admit(Tx& tx, std::string_view own_queue) {
  const Table admitted = PAWL_TRY(
      move_rows(tx,
                {.which = "true",
                 .lease = "false",
                 .ending = "ON CONFLICT DO NOTHING RETURNING CASE state WHEN 'blocked' THEN exclusive_key END"},
                {admitted_at_once, microseconds_of(tx.now()), Value{}, Value{}, own_queue}));
  PAWL_TRY(pass_turns(tx, keys_in(admitted), own_queue));
  if (std::ssize(admitted.rows) == admitted_at_once) return true;
  // What was dropped for its unique key is not counted above. A few rows may have come just now.
  return !PAWL_TRY(tx.indexed("SELECT id FROM pawl_enqueue ORDER BY id LIMIT 1 OFFSET 100")).rows.empty();
}

Result<Admitted> admit_and_claim(Tx& tx, const ClaimRequest& request) {
  const Table moved = PAWL_TRY(
      move_rows(tx,
                {.which = fmt::format("NOT {}", affects_order),
                 .lease = "pipeline = $5 AND priority BETWEEN $6 AND $7",
                 .ending = fmt::format("RETURNING {}, state = 'leased'", claimed_columns(true))},
                {request.limit, microseconds_of(tx.now()), request.token, microseconds_of(tx.now() + request.lease),
                 request.queue, request.priorities.min, request.priorities.max}));
  Admitted admitted{.count = moved.rows.size()};
  for (const Values& row : moved.rows) {
    if (row.back().integer() != 0) admitted.claimed.push_back(claimed_row(row, true));
  }
  return admitted;
}

Result<> admit_plain(Tx& tx) {
  PAWL_TRY(move_rows(tx, {.which = fmt::format("NOT {}", affects_order), .lease = "false", .ending = ""},
                     {admitted_at_once, microseconds_of(tx.now()), Value{}, Value{}, ""}));
  return {};
}

Result<> drop_repeats_of(Tx& tx, std::span<const std::int64_t> ids) {
  PAWL_TRY(tx.indexed(work_sql(tx.dialect(), R"(
    DELETE FROM pawl_enqueue WHERE id {among}
      SELECT id FROM pawl_enqueue WHERE unique_key IS NOT NULL
      AND ('job:' || type, unique_key) IN (SELECT pipeline, unique_key FROM pawl_work WHERE id {listed}){})"),
                      {id_list(tx.dialect(), ids)}));
  return {};
}

}  // namespace pawl::detail

pawl::Result<> pawl::enqueue(Transaction& tx, const Job& job) {
  const detail::Enqueuing insert = detail::enqueuing(job);
  return tx.execute(insert.sql, insert.parameters);
}
