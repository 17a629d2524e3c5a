#include "state/runners.hpp"

#include "core/nullable.hpp"
#include "core/text.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {

Result<> note_vitals(Tx& tx, const std::string& queue, const Vitals& vitals, Instant now) {
  const auto in_store = [&](std::optional<Instant> time) {
    return time ? microseconds_of(tx.now() - (now - *time)) : Value{};
  };
  PAWL_TRY(tx.execute("DELETE FROM pawl_runners WHERE pipeline = $1 AND (run = $2 OR seen_at < $3)",
                      {queue, vitals.run, microseconds_of(tx.now() - std::chrono::hours{1})}));
  PAWL_TRY(tx.execute(
      "INSERT INTO pawl_runners VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)",
      {queue, vitals.run, printable(vitals.host), microseconds_of(tx.now()), in_store(vitals.polled_at),
       vitals.failures, vitals.queued, vitals.workers, vitals.busy_workers, in_store(vitals.oldest_call_at),
       vitals.oldest_call_job, vitals.commit_took.count(), printable(vitals.waiting_for), printable(vitals.lone_record),
       vitals.priorities.min, vitals.priorities.max}));
  return {};
}

Result<> note_leaving(Tx& tx, const std::string& queue, const std::string& run, std::optional<Duration> took) {
  if (took) PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET stop_took = $2 WHERE name = $1", {queue, took->count()}));
  PAWL_TRY(tx.execute("DELETE FROM pawl_runners WHERE pipeline = $1 AND run = $2", {queue, run}));
  return {};
}

Result<LiveRunners> read_live_runners(Tx& tx) {
  const Table table = PAWL_TRY(tx.query(R"(
    SELECT pipeline, run, host, polled_at, failures, queued, workers, busy_workers, oldest_call_at, oldest_call_job,
           commit_took, waiting_for, lone_record, priority_min, priority_max
    FROM pawl_runners WHERE seen_at >= $1 ORDER BY run)",
                                        {microseconds_of(tx.now() - heartbeat_patience)}));
  LiveRunners runners;
  for (const Values& row : table.rows) {
    runners[row[0].text()].push_back({.run = row[1].text(),
                                      .host = row[2].text(),
                                      .polled_at = time_in(row[3]),
                                      .failures = row[4].integer(),
                                      .queued = row[5].integer(),
                                      .workers = row[6].integer(),
                                      .busy_workers = row[7].integer(),
                                      .oldest_call_at = time_in(row[8]),
                                      .oldest_call_job = row[9].integer(),
                                      .commit_took = Duration{row[10].integer()},
                                      .waiting_for = row[11].text(),
                                      .lone_record = row[12].text(),
                                      .priorities = {.min = row[13].integer(), .max = row[14].integer()}});
  }
  return runners;
}

}  // namespace pawl::detail
