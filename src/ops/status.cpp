#include "ops/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "jobs/job_control.hpp"
#include "jobs/scheduler.hpp"
#include "state/dead_letters.hpp"
#include "state/parked.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

Result<PipelineRow> row_of(Tx& tx, const std::string& queue) {
  return PAWL_TRY(read_pipeline(tx, queue)).value_or(PipelineRow{.heartbeat = {.state = "created"}});
}

// What its runner last told, unless the store knows better.
Heartbeat standing_of(const PipelineRow& row, Instant now, const char* paused, bool in_settings) {
  Heartbeat standing = row.heartbeat;
  const bool active = standing.state == "starting" || standing.state == "running" || standing.state == "stopping";
  if (row.pause != PauseState::none && standing.state != "failed") {
    standing.state = paused;
  } else if (active && !is_alive(row, now)) {
    standing.state = "interrupted";
    standing.reason = "no heartbeat: its process was killed, is frozen, or cannot reach the store";
  }
  if (!in_settings && standing.reason.empty()) standing.reason = "it is not in these settings";
  return standing;
}

Result<PipelineStatus> status_of(const Desk& desk, Tx& tx, const std::string& name) {
  const PipelineRow row = PAWL_TRY(row_of(tx, name));
  const Pipeline* pipeline = desk.find(name);
  const Heartbeat standing = standing_of(row, tx.now(), "paused", pipeline != nullptr);
  PipelineStatus status{.name = name,
                        .state = standing.state,
                        .reason = standing.reason,
                        .totals = row.totals,
                        .dead_letters = PAWL_TRY(count_dead_letters(tx, {.pipeline = name})),
                        .committed_at = row.committed_at};
  if (status.reason.empty()) {
    if (const std::optional<ParkedRecord> parked = PAWL_TRY(first_waiting(tx, name))) {
      status.reason = fmt::format("{} is parked until {} after {}: {}", parked->origin, timestamp_text(parked->due),
                                  counted(parked->attempts, "failed attempt"), parked->reason);
    }
  }
  const auto* file = pipeline != nullptr ? std::get_if<FileSource>(&pipeline->source) : nullptr;
  if (file != nullptr && file->file != "-") {
    const Result<FileBacklog> backlog =
        file_backlog(file_options(desk.settings(), *pipeline, *file), PAWL_TRY(load_checkpoints(tx, name)));
    if (backlog) status.backlog = *backlog;
  }
  return status;
}

Result<std::vector<PipelineStatus>> pipelines_in(const Desk& desk, Tx& tx, const std::vector<std::string>& queues) {
  std::vector<std::string> names;
  std::ranges::transform(desk.settings().pipelines, std::back_inserter(names), &Pipeline::name);
  std::ranges::copy_if(queues, std::back_inserter(names), [&desk](const std::string& queue) {
    return !queue.starts_with(job_prefix) && desk.find(queue) == nullptr;
  });
  const Table table =
      PAWL_TRY(tx.query("SELECT pipeline, count(*) FROM pawl_work WHERE job = 0 AND class = '' GROUP BY pipeline"));
  std::map<std::string, std::int64_t> parked;
  for (const Values& row : table.rows) parked[row[0].text()] = row[1].integer();
  std::vector<PipelineStatus> pipelines;
  for (const std::string& name : names)
    pipelines.emplace_back(PAWL_TRY(status_of(desk, tx, name))).parked = parked[name];
  return pipelines;
}

Result<std::vector<JobTypeStatus>> job_types_in(const Settings& settings, Tx& tx,
                                                const std::vector<std::string>& queues) {
  JobCounts counts = PAWL_TRY(count_by_state(tx));
  for (const std::string& queue : queues) {
    if (queue.starts_with(job_prefix)) counts.try_emplace(type_of(queue));
  }
  std::vector<std::string> names;
  std::ranges::transform(settings.jobs, std::back_inserter(names), &JobType::name);
  for (const auto& [name, jobs] : counts) {
    if (find_job_type(settings, name) == nullptr) names.push_back(name);
  }
  std::vector<JobTypeStatus> types;
  for (const std::string& name : names) {
    const PipelineRow row = PAWL_TRY(row_of(tx, queue_of(name)));
    const Heartbeat standing = standing_of(row, tx.now(), "suspended", find_job_type(settings, name) != nullptr);
    types.push_back({.name = name,
                     .state = standing.state,
                     .reason = standing.reason,
                     .done = row.totals.done + row.totals.ignored,
                     .jobs = counts[name]});
  }
  return types;
}

Result<std::optional<OldestTransaction>> oldest_transaction(Tx& tx) {
  if (tx.dialect() != Dialect::postgres) return std::nullopt;
  const Table table = PAWL_TRY(tx.query(R"(
    SELECT pid, application_name, CAST(extract(epoch FROM clock_timestamp() - xact_start) * 1000000 AS bigint)
    FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL
      AND (backend_xid IS NOT NULL OR backend_xmin IS NOT NULL)
    ORDER BY greatest(age(backend_xid), age(backend_xmin)) DESC, xact_start LIMIT 1)"));
  if (table.rows.empty()) return std::nullopt;
  const Values& row = table.rows[0];
  OldestTransaction oldest{.pid = row[0].integer(), .application = row[1].text()};
  if (!row[2].is_null()) oldest.age = Duration{row[2].integer()};
  return oldest;
}

void add_lags(Desk& desk, std::vector<PipelineStatus>& pipelines) {
  std::optional<Error> outage;  // So that a broker that is down is waited for only once.
  for (PipelineStatus& status : pipelines) {
    const Pipeline* pipeline = desk.find(status.name);
    if (pipeline == nullptr) continue;
    const Result<std::optional<RecordLag>> lag = outage && std::holds_alternative<TopicSource>(pipeline->source)
                                                     ? Failure{*outage}
                                                     : record_lag(desk, *pipeline);
    if (!lag && lag.error().outcome == Outcome::unavailable) outage = lag.error();
    if (!lag && status.reason.empty()) status.reason = "its lag is unknown: " + lag.error().message;
    status.lag = lag.value_or(std::nullopt);
    if (!status.lag || status.lag->stalled.empty() || status.state != "running") continue;
    status.state = "stalled";
    status.reason = fmt::format("{} has had records waiting for over a minute, and no commit{}{}", status.lag->stalled,
                                status.reason.empty() ? "" : ". ", status.reason);
  }
}

Result<Status> read_stored_status(Desk& desk) {
  return desk.transact(Access::read, [&desk](Tx& tx) -> Result<Status> {
    const Table stored = PAWL_TRY(tx.query("SELECT name FROM pawl_pipelines ORDER BY name"));
    std::vector<std::string> queues;
    for (const Values& row : stored.rows) queues.push_back(row[0].text());
    Status status{.now = tx.now()};
    status.pipelines = PAWL_TRY(pipelines_in(desk, tx, queues));
    status.jobs = PAWL_TRY(job_types_in(desk.settings(), tx, queues));
    status.oldest_transaction = PAWL_TRY(oldest_transaction(tx));
    for (const Schedule& schedule : desk.settings().schedules) {
      const std::vector<Instant> slots = PAWL_TRY(coming_slots(tx, schedule, 1));
      status.schedules.push_back({.name = schedule.name, .job = schedule.job});
      if (!slots.empty()) status.schedules.back().next = slots.front();
    }
    for (const StagedRetry& retry : PAWL_TRY(read_staged_retries(tx, true))) {
      const std::int64_t held_back = PAWL_TRY(count_held_back(tx, retry));
      status.staged.push_back({.retry = retry, .held_back = held_back});
    }
    return status;
  });
}

}  // namespace

Result<Status> read_status(Desk& desk) {
  Status status = PAWL_TRY(read_stored_status(desk));
  add_lags(desk, status.pipelines);
  return status;
}

}  // namespace pawl::detail
