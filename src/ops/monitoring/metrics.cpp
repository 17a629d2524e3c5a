#include "ops/monitoring/metrics.hpp"

#include "config/lookups.hpp"
#include "engine/metric_list.hpp"
#include "ops/forms.hpp"
#include "ops/monitoring/health.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr const char* undeclared = "(other)";

void add_runner_metrics(const MetricList& list, const PipelineReport& report, const Meter& meter) {
  list.counter("retries_total", report.counts.retried,
               "Failed attempts after which a record or a job waited in the store.");
  list.histogram("processing_seconds", meter.processing, "From reading a batch until each of its commits.");
  list.histogram("sink_seconds", meter.sink, "The time of a batch's write, or of one call.");
  list.histogram("commit_seconds", meter.commit, "The time of a whole transaction.");
  list.gauge("queue_records", meter.queued_records.load(), "Records of the batches in memory.");
  list.gauge("queue_bytes", meter.queued_bytes.load(), "Bytes of the batches in memory.");
  list.gauge("failures_in_a_row", meter.failures_in_a_row(), "Failed attempts since the last success.");
  list.gauge("waiting", meter.waiting.load(), "1 while a dependency is down.");
  for (const State state :
       {State::created, State::starting, State::running, State::stopping, State::stopped, State::failed}) {
    list.with("state", to_string(state)).gauge("runner_state", report.state == state, "1 for the runner's state.");
  }
  if (meter.workers == 0) return;
  list.gauge("workers", meter.workers.load(), "How many calls may be open.");
  list.gauge("workers_busy", meter.busy_workers.load(), "How many calls are open.");
  list.counter("worker_busy_seconds_total", seconds_of(Duration{meter.sink.sum.get()}), "The time of all ended calls.");
}

void add_pipeline_metrics(const MetricList& list, const Pipeline& pipeline, const Counts& counts, const Meter& meter) {
  for (const auto& [outcome, count] : {std::pair{"done", counts.done},
                                       {"duplicate", counts.duplicate},
                                       {"ignored", counts.ignored},
                                       {"dead", counts.dead}}) {
    list.with("outcome", outcome).counter("records_total", count, "Committed records.");
  }
  if (const Duration age = meter.freshness; age != forever)
    list.gauge("freshness_seconds", seconds_of(age), "The age of the last committed record, at its commit.");
  if (std::holds_alternative<TopicSource>(pipeline.source))
    list.counter("rebalances_total", meter.rebalances.get(), "Times that Kafka gave this node other partitions.");
  if (std::holds_alternative<TopicSink>(pipeline.sink) || meter.publishing.attempts.get() > 0)
    add_publish_metrics(list, meter.publishing);
}

void add_job_metrics(const MetricList& list, const Counts& counts, const Meter& meter) {
  for (const auto& [outcome, count] :
       {std::pair{"done", counts.read - counts.dead}, {"retried", counts.retried}, {"incident", counts.dead}}) {
    list.with("outcome", outcome).counter("jobs_total", count, "Committed attempts at jobs.");
  }
  list.histogram("timer_delay_seconds", meter.timer_delay, "From a job's due time until it was claimed.");
}

void add_run_metrics(const MetricList& all, const Settings& settings, const Run& run, const SharedCensus& census) {
  const auto health = health_of(settings, run, census);
  for (const auto& [queue, runner] : run.runners()) {
    const MetricList list = all.with("pipeline", queue);
    const PipelineReport report = runner->report();
    if (const Pipeline* pipeline = find_pipeline(settings, queue)) {
      add_pipeline_metrics(list, *pipeline, report.counts, runner->meter());
    } else {
      add_job_metrics(all.with("type", type_of(queue)), report.counts, runner->meter());
    }
    add_runner_metrics(list, report, runner->meter());
    list.gauge("runner_healthy", health.at(queue) == healthy, "0 if it has failed or is wedged.");
  }
}

void add_queue_gauges(const MetricList& list, const QueueStatus& queue) {
  list.gauge("paused", queue.paused, "1 if an operator has paused or suspended it.");
  if (queue.committed_at) {
    list.gauge("last_commit_timestamp_seconds", seconds_of(queue.committed_at->time_since_epoch()),
               "When any node last committed.");
  }
  if (queue.stop_took) list.gauge("shutdown_seconds", seconds_of(*queue.stop_took), "How long its last stop took.");
}

void add_pipeline_gauges(const MetricList& list, const PipelineStatus& pipeline, Instant now) {
  list.gauge("parked_records", pipeline.parked, "Records that wait in the store.");
  list.gauge("dead_letters", pipeline.dead_letters, "Dead letters in the store.");
  if (pipeline.backlog) list.gauge("lag_bytes", pipeline.backlog->bytes, "Bytes of files that are still to be read.");
  if (!pipeline.lag) return;
  list.gauge("lag_records", pipeline.lag->records, "Records that are still to be read.");
  if (!pipeline.lag->partitions.empty()) return;
  list.gauge("outbox_rows", pipeline.lag->records, "Rows that are still to be relayed.");
  list.gauge("outbox_lag_seconds", seconds_of(std::max(now - pipeline.lag->oldest.value_or(now), Duration{})),
             "The age of the outbox's first row.");
}

void add_job_gauges(const MetricList& list, const JobCount& jobs) {
  for (const auto& [state, name] : job_counts)
    list.with("state", state).gauge("jobs", jobs.in(state), "Unfinished jobs.");
  list.gauge("jobs_due", jobs.due(), "Jobs that wait for a worker or for their key.");
  list.gauge("jobs_overdue", jobs.overdue, "Jobs that have been due for stall_time.");
  list.gauge("incidents", jobs.in("incident"), "Jobs that have no attempts left.");
}

void add_store_metrics(const MetricList& all, const Census& census) {
  const Status& status = census.status;
  all.gauge("store_census_age_seconds", seconds_of(steady_clock().now() - census.taken_at),
            "How long ago the store was counted.");
  PipelineStatus other_pipelines;
  for (const PipelineStatus& pipeline : status.pipelines) {
    if (pipeline.declared) {
      add_queue_gauges(all.with("pipeline", pipeline.name), pipeline);
      add_pipeline_gauges(all.with("pipeline", pipeline.name), pipeline, status.now);
    } else {
      other_pipelines.name = undeclared;
      other_pipelines.parked += pipeline.parked;
      other_pipelines.dead_letters += pipeline.dead_letters;
    }
  }
  if (!other_pipelines.name.empty()) add_pipeline_gauges(all.with("pipeline", undeclared), other_pipelines, status.now);
  JobCount other_jobs;
  for (const JobTypeStatus& type : status.jobs) {
    if (type.declared) {
      add_queue_gauges(all.with("pipeline", queue_of(type.name)), type);
      add_job_gauges(all.with("type", type.name), type.jobs);
    } else {
      for (const auto& [state, count] : type.jobs.by_state) other_jobs.by_state[state] += count;
      other_jobs.overdue += type.jobs.overdue;
    }
  }
  if (!other_jobs.by_state.empty()) add_job_gauges(all.with("type", undeclared), other_jobs);
}

}  // namespace

std::vector<Metric> collect_metrics(const Settings& settings, const Run* run, const SharedCensus& census) {
  std::vector<Metric> metrics;
  const MetricList all{metrics, {}};
  all.with("version", version()).gauge("build_info", 1, "Always 1.");
  if (run != nullptr) add_run_metrics(all, settings, *run, census);
  all.gauge("store_up", census.has_value(), "1 if the last count of the store succeeded.");
  if (census) add_store_metrics(all, **census);
  if (census && is_postgres(settings.store)) {
    const Duration age = (*census)->status.oldest_transaction.value_or(OldestTransaction{}).age.value_or(Duration{});
    all.gauge("oldest_transaction_seconds", seconds_of(age), "The age of the oldest transaction in the database.");
  }
  return metrics;
}

}  // namespace pawl::detail
