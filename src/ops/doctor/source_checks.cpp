// Topics and outboxes.

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "ops/doctor/examination.hpp"
#include "sources/outbox/outbox_table.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t hot_partition_lag = 10'000;

// Why its unread records are in the last fifth of their life; empty if they are not.
Result<std::string> expiry_of(TopicLog& log, const Topic& topic, const PartitionLag& lag, Instant now) {
  const std::int64_t kept = lag.range.end - lag.range.first;
  if (topic.retention_bytes && lag.range.first > 0 && lag.records() * 5 >= kept * 4)
    return fmt::format("the partition is at its limit of {}", size_text(*topic.retention_bytes));
  const Duration retention = topic.retention.value_or(forever);
  if (retention == forever) return "";
  const Duration age = retention / 5 * 4;
  const std::int64_t old = PAWL_TRY(log.offsets_at({&lag.partition, 1}, now - age)).front() - lag.next;
  if (old <= 0) return "";
  return fmt::format("{} of them older than {}, and the topic keeps them for {}", grouped(old), duration_text(age),
                     duration_text(retention));
}

Result<> examine_retention(Examination& examination, const PipelineStatus& pipeline, const RecordLag& lags) {
  Desk& desk = examination.desk;
  std::unique_ptr<TopicLog> log;
  Topic topic;
  for (const PartitionLag& lag : lags.partitions) {
    const std::string name = lag.partition.name();
    if (lag.next < lag.range.first) {
      examination.report(
          {.check = "checkpoint_expired",
           .subject = pipeline.name,
           .summary = fmt::format("records of {} were deleted unread", name),
           .evidence = {fmt::format("the checkpoint is {}, and the partition starts at {}", lag.next, lag.range.first)},
           .next = fmt::format("pawl pipeline seek {} --topic {} --partition {} --to earliest",
                               shell_word(pipeline.name), lag.partition.topic, lag.partition.number)});
    }
    if (lag.next < lag.range.first || lag.records() == 0) continue;
    if (!log) log = topic_options(desk.settings(), *desk.find(pipeline.name), desk.store()).open_log();
    // Describing takes a right of its own on Kafka.
    if (topic.name != lag.partition.topic) topic = log->describe(lag.partition.topic).value_or(Topic{});
    const std::string expiry = PAWL_TRY(expiry_of(*log, topic, lag, examination.status.now));
    if (expiry.empty()) continue;
    examination.report(
        {.check = "checkpoint_expiring",
         .subject = pipeline.name,
         .summary = fmt::format("unread records of {} will soon be deleted; catch up, or raise the retention", name),
         .evidence = {counted(lag.records(), "record") + " unread", expiry},
         .next = "pawl topic describe " + lag.partition.topic});
  }
  return {};
}

void examine_balance(Examination& examination, const PipelineStatus& pipeline, const RecordLag& lag) {
  const PartitionLag& worst = *std::ranges::max_element(lag.partitions, {}, &PartitionLag::records);
  const auto siblings = std::ranges::count(lag.partitions, worst.partition.topic,
                                           [](const PartitionLag& one) { return one.partition.topic; });
  if (siblings < 2 || worst.records() < hot_partition_lag || worst.records() * 5 < lag.records * 4) return;
  examination.report(
      {.check = "hot_partition",
       .severity = Severity::warning,
       .subject = pipeline.name,
       .summary = fmt::format("most of its lag is in {}, as when one key has most records", worst.partition.name()),
       .evidence = {fmt::format("{} of {}", grouped(worst.records()), counted(lag.records, "record"))},
       .next = "pawl topic describe " + worst.partition.topic});
}

void report_outbox(Examination& examination, const std::string& subject, const OutboxLag& lag, std::string relay,
                   std::string next) {
  if (!lag.oldest || examination.status.now - *lag.oldest < examination.stall_time) return;
  examination.report({.check = "outbox_lag",
                      .subject = subject,
                      .summary = "events are waiting in the outbox",
                      .evidence = {fmt::format("{}, of which the first came {}", counted(lag.rows, "row"),
                                               examination.when(lag.oldest)),
                                   std::move(relay)},
                      .next = std::move(next)});
}

}  // namespace

Result<> examine_sources(Examination& examination) {
  bool relayed = false;
  for (const PipelineStatus& pipeline : examination.status.pipelines) {
    relayed |= !pipeline.declared && !pipeline.runners.empty();  // It may be another node's relay.
    std::optional<Error> trouble = pipeline.lag_failure;
    if (const std::optional<RecordLag>& lag = pipeline.lag; lag && lag->partitions.empty()) {
      relayed = true;
      report_outbox(
          examination, pipeline.name, {.rows = lag->records, .oldest = lag->oldest},
          fmt::format("its relay is {}; last commit: {}", pipeline.state, examination.when(pipeline.committed_at)),
          pipeline.paused            ? "pawl pipeline resume " + shell_word(pipeline.name)
          : pipeline.runners.empty() ? "pawl run --only " + shell_word(pipeline.name)
                                     : "pawl status --watch");
    } else if (lag) {
      examine_balance(examination, pipeline, *lag);
      if (const Result<> examined = examine_retention(examination, pipeline, *lag); !examined)
        trouble = examined.error();
    }
    if (!trouble) continue;
    examination.report({.check = "dependency_down",
                        .subject = pipeline.name,
                        .summary = "its source does not answer here",
                        .evidence = {trouble->text()},
                        .next = "pawl topic list"});
  }
  if (relayed) return {};
  const OutboxLag lag = PAWL_TRY(examination.desk.transact(Access::read, [](Tx& tx) -> Result<OutboxLag> {
    return PAWL_TRY(OutboxTable::open(tx, {.table = "pawl_outbox"}, false)).lag(tx);
  }));
  report_outbox(examination, "pawl_outbox", lag,
                R"(no pipeline reads it; add relay: {source: {outbox: pawl_outbox}, sink: {topic: "{topic}"}})",
                "pawl check");
  return {};
}

}  // namespace pawl::detail
