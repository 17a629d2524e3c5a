#include "ops/explain/explain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "core/units.hpp"
#include "jobs/job_control.hpp"
#include "ops/explain/edges.hpp"
#include "ops/explain/sinks.hpp"
#include "ops/explain/topics.hpp"
#include "ops/explain/views.hpp"
#include "ops/pipelines/wiping.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

std::vector<std::string> warnings_about(const Settings& settings, const Pipeline& pipeline) {
  std::vector<std::string> warnings;
  const auto* table = std::get_if<TableSink>(&pipeline.sink);
  const auto* file = std::get_if<FileSource>(&pipeline.source);
  const bool idempotent = !pipeline.dedupe.empty() || (table != nullptr && !table->key.empty());
  if (file != nullptr && file->rewritten == Rewritten::reread && !idempotent) {
    warnings.emplace_back("`rewritten: reread` with no `key` or `dedupe` applies the records of an edited file twice");
  }
  if (lacks_owns(pipeline) && !std::holds_alternative<OutboxSource>(pipeline.source) &&
      !std::holds_alternative<WebhookSource>(pipeline.source))
    warnings.emplace_back("`owns` names no table, so `pawl pipeline reset` cannot be used");
  const std::string other_sql = pipeline.where.text + " ;\n" + pipeline.transform.text;
  std::ranges::move(sink_warnings(settings, pipeline.sink, pipeline.fields, other_sql), std::back_inserter(warnings));
  return warnings;
}

std::string guarantee_of(const Settings& settings, const Pipeline& pipeline, bool piped) {
  const bool calls = std::holds_alternative<HandlerSink>(pipeline.sink);
  const bool publishes = std::holds_alternative<TopicSink>(pipeline.sink);
  const bool leaves = publishes && uses_kafka(settings);
  const char* position =
      std::holds_alternative<OutboxSource>(pipeline.source) ? "the outbox's deletes" : "the checkpoint";
  if ((calls || leaves) && piped)
    return "at least once within a run, but a pipe cannot be read again: after a crash, send it all again";
  if (calls) return "at least once: a crash repeats the latest calls, with the same idempotency keys";
  if (leaves) return "at least once: a crash repeats the latest events, with the same event_id for readers to `dedupe`";
  if (!piped) {
    return fmt::format("exactly once: {}, dead letters and {} commit together",
                       publishes                                            ? "events"
                       : std::holds_alternative<FileSink>(pipeline.sink)    ? "lines"
                       : std::holds_alternative<MessageSink>(pipeline.sink) ? "the processes' steps"
                                                                            : "rows",
                       position);
  }
  return "each record is applied once within a run, but a pipe cannot be read again: after a crash, send it all "
         "again, with `dedupe` or a `key`";
}

std::string order_of(const Pipeline& pipeline, bool calls, bool piped) {
  const bool of_files = std::holds_alternative<FileSource>(pipeline.source);
  std::string read = std::holds_alternative<TopicSource>(pipeline.source) ? "by offset within each partition"
                     : !of_files                                          ? "by id, among the rows that have committed"
                     : piped                                              ? "as the records arrive"
                             : "file by file in the order of their names, and line by line";
  if (!calls) return read;
  if (pipeline.retry.topics) return "for each key: " + read + ", until a record has to wait";
  if (pipeline.key.empty() && mentions(pipeline.transform.text, "key"))
    return "for each key that `transform` gives: " + read;
  if (pipeline.key.empty() && of_files) return "none is promised, since no `key` is set";
  return fmt::format("for each {}: {}. A record that waits holds up only its own key", of_files ? pipeline.key : "key",
                     read);
}

std::string failures_of(const Pipeline& pipeline) {
  if (pipeline.on_failure == OnFailure::stop) return "stop the pipeline just before the record";
  std::string failures = "become dead letters (`pawl dlq list`)";
  if (pipeline.max_rejected < 1)
    failures += fmt::format("; it stops if over {:g}% of the last 100 or more fail", 100 * pipeline.max_rejected);
  return failures;
}

std::string priorities_of(const JobType& type) {
  const auto [min, max] = type.priority_range;
  std::string text = fmt::format("{} unless the job gives one", type.priority);
  if (min != INT64_MIN || max != INT64_MAX) text += "; this node takes those";
  if (min != INT64_MIN) text += fmt::format(" from {}", min);
  if (max != INT64_MAX) text += fmt::format(" up to {}", max);
  return text;
}

std::string catch_up_of(const Schedule& schedule) {
  if (schedule.catch_up == 0) return "missed slots are dropped";
  return schedule.catch_up == 1 ? "the latest missed slot fires"
                                : fmt::format("the latest {} missed slots fire", grouped(schedule.catch_up));
}

}  // namespace

Explanation explain(const Settings& settings, const Pipeline& pipeline) {
  const auto* file = std::get_if<FileSource>(&pipeline.source);
  const bool piped = file != nullptr && file->file == "-";
  const bool calls = std::holds_alternative<HandlerSink>(pipeline.sink);
  const std::string remembered =
      settings.keep.inbox == forever ? "for ever" : "for " + duration_text(settings.keep.inbox);
  Explanation explanation{
      .name = pipeline.name,
      .facts = {{"source", file == nullptr ? describe_log_source(settings, pipeline)
                           : piped         ? "standard input"
                                           : "the files " + file->file},
                {"sink", describe_sink(pipeline.sink, "record")},
                {"guarantee", guarantee_of(settings, pipeline, piped)},
                {"order", order_of(pipeline, calls, piped)},
                {"commits",
                 fmt::format("as soon as {}, at most {} at a time", calls ? "calls have ended" : "there are records",
                             grouped(pipeline.batch.size))},
                {"ids", pipeline.dedupe.empty()
                            ? "none are remembered: a record that is in the input twice is applied twice"
                            : fmt::format("{} is remembered {}", join(pipeline.dedupe, " + "), remembered)},
                {"failures", failures_of(pipeline)}},
      .warnings = warnings_about(settings, pipeline)};
  if (calls) {
    explanation.facts.emplace_back("retry", describe_retry(pipeline.retry));
    explanation.facts.emplace_back("pace", describe_pace(pipeline.concurrency, pipeline.rate));
  }
  explain_topics(settings, pipeline, explanation);
  explain_version(settings, pipeline, explanation);
  explain_edges(settings, pipeline, explanation);
  return explanation;
}

Explanation explain(const Settings& settings, const JobType& type) {
  const bool calls = std::holds_alternative<HandlerSink>(type.handler);
  std::string order = "by priority, then arrival, and one at a time for each exclusive key";
  if (type.ageing > Duration{})
    order += fmt::format("; one that has been due for {} goes first", duration_text(type.ageing));
  Explanation explanation{
      .name = type.name,
      .facts = {{"handler", describe_sink(type.handler, "job")},
                {"guarantee", calls ? fmt::format("at least once: the jobs of a node that is silent for {} run again, "
                                                  "with the same idempotency keys",
                                                  duration_text(type.lease))
                                    : "exactly once: the SQL commits with the job's completion"},
                {"order", order},
                {"priority", priorities_of(type)},
                {"failures", "become incidents (`pawl incident list`)"},
                {"retry", describe_retry(type.retry.value_or(settings.retry))}},
      .warnings = sink_warnings(settings, type.handler, type.fields, "")};
  if (calls) explanation.facts.emplace_back("pace", describe_pace(type.concurrency, type.rate));
  if (type.priority < type.priority_range.min || type.priority > type.priority_range.max) {
    explanation.warnings.emplace_back(
        "its `priority` is outside its `priority_range`, so jobs that give none wait for another node");
  }
  return explanation;
}

Explanation explain(const Settings& settings, const Schedule& schedule) {
  std::string when =
      fmt::format("{}{}, in {}", schedule.cron, schedule.cycle, schedule.zone.empty() ? "UTC" : schedule.zone);
  if (schedule.jitter > Duration{})
    when += fmt::format("; each job is due up to {} later", duration_text(schedule.jitter));
  Explanation explanation{.name = schedule.name,
                          .facts = {{"job", schedule.job},
                                    {"when", when},
                                    {"guarantee", "one job for each slot, however many nodes run it"},
                                    {"downtime", catch_up_of(schedule)}}};
  if (find_job_type(settings, schedule.job) == nullptr) {
    std::vector<std::string> types;
    std::ranges::transform(settings.jobs, std::back_inserter(types), &JobType::name);
    explanation.warnings.push_back(
        fmt::format("these settings have no job type \"{}\", so its jobs wait for another node{}", schedule.job,
                    did_you_mean(schedule.job, types)));
  }
  return explanation;
}

}  // namespace pawl::detail
