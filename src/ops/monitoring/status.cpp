#include "ops/monitoring/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/secrets.hpp"
#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "jobs/job_control.hpp"
#include "jobs/scheduler.hpp"
#include "state/parked.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

constexpr std::chrono::minutes dead_letter_window{5};

// What its runner last told, unless the store knows better.
Result<QueueStatus> standing_of(Tx& tx, const std::string& queue, bool declared, LiveRunners& runners) {
  const PipelineRow row = PAWL_TRY(read_pipeline(tx, queue)).value_or(PipelineRow{.heartbeat = {.state = "created"}});
  const bool jobs = queue.starts_with(job_prefix);
  QueueStatus status{.name = jobs ? type_of(queue) : queue,
                     .state = row.heartbeat.state,
                     .reason = row.heartbeat.reason,
                     .declared = declared,
                     .paused = row.pause != PauseState::none,
                     .totals = row.totals,
                     .committed_at = row.committed_at,
                     .stop_took = row.stop_took,
                     .runners = std::move(runners[queue])};
  if (status.paused && status.state != "failed") {
    status.state = jobs ? "suspended" : "paused";
  } else if (is_active(row.heartbeat) && !is_alive(row, tx.now())) {
    status.state = "interrupted";
    status.reason = "no heartbeat: its process was killed, is frozen, or cannot reach the store";
  }
  if (jobs && status.name.starts_with(external_prefix)) {
    if (!status.paused) status.state = "external";
    return status;
  }
  if (!declared && status.reason.empty()) status.reason = "it is not in these settings";
  return status;
}

Result<PipelineStatus> status_of(const Desk& desk, Tx& tx, const std::string& name, LiveRunners& runners) {
  const Pipeline* pipeline = desk.find(name);
  PipelineStatus status{PAWL_TRY(standing_of(tx, name, pipeline != nullptr, runners))};
  if (status.reason.empty()) {
    if (const std::optional<ParkedRecord> parked = PAWL_TRY(first_waiting(tx, name))) {
      status.reason = fmt::format("{} is parked until {} after {}: {}", parked->origin, timestamp_text(parked->due),
                                  counted(parked->attempts, "failed attempt"), parked->cause);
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

Result<std::vector<PipelineStatus>> pipelines_in(const Desk& desk, Tx& tx, const std::vector<std::string>& queues,
                                                 LiveRunners& runners) {
  std::vector<std::string> names;
  std::ranges::transform(desk.settings().pipelines, std::back_inserter(names), &Pipeline::name);
  std::ranges::copy_if(queues, std::back_inserter(names), [&desk](const std::string& queue) {
    return !queue.starts_with(job_prefix) && desk.find(queue) == nullptr;
  });
  std::vector<PipelineStatus> pipelines;
  for (const std::string& name : names) pipelines.push_back(PAWL_TRY(status_of(desk, tx, name, runners)));
  const Table table = PAWL_TRY(tx.query(R"(
    SELECT pipeline, count(*) FILTER (WHERE class = ''), count(*) FILTER (WHERE class <> ''),
           count(*) FILTER (WHERE class <> '' AND last_failed_at > $1)
    FROM pawl_work WHERE job = 0 GROUP BY pipeline)",
                                        {microseconds_of(tx.now() - dead_letter_window)}));
  for (const Values& row : table.rows) {
    const auto status = std::ranges::find(pipelines, row[0].text(), &PipelineStatus::name);
    if (status == pipelines.end()) continue;
    status->parked = row[1].integer();
    status->dead_letters = row[2].integer();
    status->dead_letters_per_minute = row[3].real() / static_cast<double>(dead_letter_window.count());
  }
  return pipelines;
}

Result<std::vector<JobTypeStatus>> job_types_in(const Settings& settings, Tx& tx,
                                                const std::vector<std::string>& queues, LiveRunners& runners) {
  std::map<std::string, JobCount> counts = PAWL_TRY(count_by_state(tx, settings.stall_time));
  for (const std::string& queue : queues) {
    if (queue.starts_with(job_prefix)) counts.try_emplace(type_of(queue));
  }
  std::vector<std::string> names;
  std::ranges::transform(settings.jobs, std::back_inserter(names), &JobType::name);
  for (const auto& [name, jobs] : counts) {
    if (std::ranges::count(settings.jobs, name, &JobType::name) == 0) names.push_back(name);
  }
  std::vector<JobTypeStatus> types;
  for (const std::string& name : names) {
    const bool declared = find_job_type(settings, name) != nullptr;
    types.push_back({PAWL_TRY(standing_of(tx, queue_of(name), declared, runners)), counts[name]});
  }
  return types;
}

}  // namespace

Vitals QueueStatus::together() const {
  Vitals all;
  for (const Vitals& one : runners) {
    all.polled_at = std::max(all.polled_at, one.polled_at);
    all.failures = std::max(all.failures, one.failures);
    all.queued += one.queued;
    all.workers += one.workers;
    all.busy_workers += one.busy_workers;
  }
  return all;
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
    if (!lag) status.lag_failure = lag.error();
    if (!lag && lag.error().outcome == Outcome::unavailable) outage = lag.error();
    if (!lag && status.reason.empty()) status.reason = "its lag is unknown: " + without_secrets(lag.error().message);
    status.lag = lag.value_or(std::nullopt);
    if (!status.lag || status.lag->stalled.empty() || status.state != "running") continue;
    status.state = "stalled";
    status.reason =
        fmt::format("{} has had records waiting for over {}, and no commit{}{}", status.lag->stalled,
                    duration_text(desk.settings().stall_time), status.reason.empty() ? "" : ". ", status.reason);
  }
}

Result<Status> read_stored_status(Desk& desk) {
  return desk.transact(Access::read, [&desk](Tx& tx) -> Result<Status> {
    const std::vector<std::string> queues = PAWL_TRY(tx.texts("SELECT name FROM pawl_pipelines ORDER BY name"));
    LiveRunners runners = PAWL_TRY(read_live_runners(tx));
    Status status{.now = tx.now()};
    status.pipelines = PAWL_TRY(pipelines_in(desk, tx, queues, runners));
    status.jobs = PAWL_TRY(job_types_in(desk.settings(), tx, queues, runners));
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

Result<Status> read_status(Desk& desk) {
  Status status = PAWL_TRY(read_stored_status(desk));
  add_lags(desk, status.pipelines);
  return status;
}

}  // namespace pawl::detail
