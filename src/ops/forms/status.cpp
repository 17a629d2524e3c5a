#include "core/nullable.hpp"
#include "ops/forms.hpp"

namespace pawl::detail {
namespace {

Value time_or_null(std::optional<Instant> time) { return time ? timestamp_text(*time) : Value{}; }

JsonObject queue_json(const QueueStatus& queue) {
  const Vitals all = queue.together();
  JsonObject object;
  object.add("state", queue.state).add("reason", or_null(queue.reason)).add("nodes", queue.runners.size());
  object.add("last_poll", time_or_null(all.polled_at)).add("last_commit", time_or_null(queue.committed_at));
  object.add("failures_in_a_row", all.failures).add("queue_depth", all.queued);
  return object.add("busy_workers", all.busy_workers).add("workers", all.workers);
}

std::string part_json(const PipelineStatus& pipeline) {
  JsonObject object = queue_json(pipeline);
  add_counts(object, pipeline.totals);
  object.add("parked", pipeline.parked).add("dead_letters", pipeline.dead_letters);
  object.add("dead_letters_per_minute", pipeline.dead_letters_per_minute);
  object.add("lag_bytes", pipeline.backlog ? pipeline.backlog->bytes : Value{});
  object.add("lag_files", pipeline.backlog ? pipeline.backlog->files : Value{});
  object.add("lag_records", pipeline.lag ? pipeline.lag->records : Value{});
  return object.add("oldest_waiting", time_or_null(pipeline.lag ? pipeline.lag->oldest : std::nullopt)).text();
}

std::string part_json(const JobTypeStatus& type) {
  JsonObject object = queue_json(type).add("done", type.done());
  for (const auto& [state, name] : job_counts) object.add(name, type.jobs.in(state));
  return object.add("overdue", type.jobs.overdue).text();
}

std::string part_json(const ScheduleStatus& schedule) {
  return JsonObject{}.add("job", schedule.job).add("next", time_or_null(schedule.next)).text();
}

std::string part_json(const OldestTransaction& oldest) {
  const Value seconds = oldest.age ? seconds_of(*oldest.age) : Value{};
  return JsonObject{}.add("pid", oldest.pid).add("application", oldest.application).add("seconds", seconds).text();
}

}  // namespace

void add_counts(JsonObject& object, const Counts& counts) {
  object.add("read", counts.read).add("done", counts.done).add("duplicate", counts.duplicate);
  object.add("ignored", counts.ignored).add("dead", counts.dead);
}

JsonObject json_of(const Status& status) {
  const auto by_name = [](const auto& parts) {
    JsonObject object;
    for (const auto& part : parts) object.add_json(part.name, part_json(part));
    return object.text();
  };
  std::vector<std::string> staged;
  for (const auto& [retry, held_back] : status.staged) staged.push_back(json_of(retry, held_back).text());
  return JsonObject{}
      .add("time", timestamp_text(status.now))
      .add_json("pipelines", by_name(status.pipelines))
      .add_json("jobs", by_name(status.jobs))
      .add_json("schedules", by_name(status.schedules))
      .add_json("staged", json_array(staged))
      .add_json("oldest_transaction", status.oldest_transaction ? part_json(*status.oldest_transaction) : "null");
}

JsonObject json_of(const StagedRetry& retry, std::int64_t held_back) {
  JsonObject object;
  object.add("id", retry.id).add("action", retry.action).add("selection", retry.selection).add("state", retry.state);
  object.add("stage", retry.stage).add("retried", retry.retried).add("held_back", held_back);
  return object.add("reason", or_null(retry.reason));
}

JsonObject json_of(const std::optional<StagedProgress>& progress) {
  if (progress) return json_of(progress->retry, progress->held_back);
  return JsonObject{}.add("state", "finished").add("stage", 0).add("retried", 0).add("held_back", 0);
}

JsonObject json_of(const Finding& finding) {
  JsonObject object;
  object.add("check", finding.check).add("severity", to_string(finding.severity)).add("subject", finding.subject);
  object.add("summary", finding.summary).add_json("evidence", json_strings(finding.evidence));
  return object.add("next", finding.next);
}

}  // namespace pawl::detail
