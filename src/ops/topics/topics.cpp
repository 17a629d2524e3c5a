#include "ops/topics/topics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "engine/logs.hpp"
#include "log/embedded/embedded.hpp"
#include "log/kafka/kafka.hpp"
#include "log/scan.hpp"

namespace pawl::detail {
namespace {

Result<bool> create_audited(Desk& desk, TopicLog& log, const Topic& topic) {
  const Deed deed{.action = "topic create",
                  .target = topic.name,
                  .detail = topic.partitions ? counted(*topic.partitions, "partition") : ""};
  PAWL_TRY(migrate(desk.connection()));
  if (!uses_kafka(desk.settings())) {
    // Not through the desk, which would first create it with the defaults if a pipeline names it.
    return persist(desk.connection(), Access::write, [&](Tx& tx) -> Result<bool> {
      const bool created = PAWL_TRY(create_topic(tx, topic));
      if (created) PAWL_TRY(audit(tx, desk.actor(), deed));
      return created;
    });
  }
  const bool created = PAWL_TRY(log.create(topic));
  if (created) PAWL_TRY(audit_afterwards(desk, deed));
  return created;
}

// A pipeline that has yet to run stands where it would begin.
Result<GroupOffsets> pipeline_offsets(Desk& desk, TopicLog& log, const Partitions& partitions) {
  const std::string& topic = partitions.front().topic;
  const Table stored = PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) {
    return tx.query("SELECT pipeline, shard, next_offset FROM pawl_checkpoints WHERE shard LIKE $1", {topic + "[%]"});
  }));
  std::map<std::string, int> numbers;
  for (const PartitionId& partition : partitions) numbers[partition.name()] = partition.number;
  GroupOffsets groups;
  for (const Values& row : stored.rows) {
    const auto number = numbers.find(row[1].text());
    if (number == numbers.end()) continue;
    const Pipeline* pipeline = desk.find(row[0].text());
    auto& offsets = groups[pipeline != nullptr ? group_of(*pipeline) : row[0].text()];
    std::int64_t& next = offsets.try_emplace(number->second, INT64_MAX).first->second;
    next = std::min(next, row[2].integer());
  }
  for (const Pipeline& pipeline : desk.settings().pipelines) {
    const TopicSource* source = source_reading(pipeline, topic);
    if (source == nullptr) continue;
    const auto starts = PAWL_TRY(offsets_for(log, partitions, source->start.value_or(Edge::earliest)));
    for (const PartitionId& partition : partitions)
      groups[group_of(pipeline)].try_emplace(partition.number, starts[partition.number]);
  }
  return groups;
}

}  // namespace

Result<OpenLog> open_topics(Desk& desk, const KafkaProperties& own) {
  OpenLog opened{.log = open_log(desk.settings(), desk.store(), own)};
  if (!uses_kafka(desk.settings())) {
    PAWL_TRY(prepare_store(desk.settings(), desk.connection()));
    return opened;
  }
  PAWL_TRY(opened.log->topics());  // So that a broker that is down is waited for only once.
  if (const Result<> created = create_topics(desk.settings(), *opened.log); !created)
    opened.incomplete = created.error();
  return opened;
}

Result<> provide_topics(Desk& desk) {
  if (!uses_kafka(desk.settings())) return prepare_store(desk.settings(), desk.connection());
  return create_topics(desk.settings(), *open_log(desk.settings(), desk.store()));
}

Result<bool> add_topic(Desk& desk, Topic wanted) {
  if (!is_topic_name(wanted.name)) {
    return fatal(
        fmt::format("\"{}\" cannot name a topic: a name has 1 to 249 letters, digits, dots, underscores and dashes",
                    printable(wanted.name, 300)));
  }
  const std::vector<Topic>& topics = desk.settings().topics;
  const auto declared = std::ranges::find(topics, wanted.name, &Topic::name);
  if (declared != topics.end() && !differences(wanted, *declared).empty()) {
    return fatal(fmt::format("topic \"{}\" is declared under `topics`, so set its {} there", wanted.name,
                             join(differences(wanted, *declared))));
  }
  const std::unique_ptr<TopicLog> log = open_log(desk.settings(), desk.store());
  if (PAWL_TRY(create_audited(desk, *log, declared != topics.end() ? *declared : wanted))) return true;
  const std::vector<std::string> others = differences(wanted, PAWL_TRY(log->describe(wanted.name)));
  if (others.empty()) return false;
  return fatal(fmt::format("topic \"{0}\" exists, and differs in {1}; see `pawl topic describe {0}`", wanted.name,
                           join(others)));
}

Result<bool> visit_records(TopicLog& log, const PartitionId& partition, std::int64_t offset, std::int64_t limit,
                           const std::function<void(const LogRecord&)>& visit) {
  Scan scan = PAWL_TRY(plan_scan(log, {.topic = partition.topic, .partition = partition.number}));
  scan.at(partition).first = std::max(scan.at(partition).first, offset);
  bool more = false;
  PAWL_TRY(scan_topic(log, std::move(scan), [&](std::span<const LogRun> runs) -> Result<bool> {
    for (const LogRun& run : runs) {
      for (const LogRecord& record : run.records) {
        more = limit-- == 0;
        if (more) return false;
        visit(record);
      }
    }
    return true;
  }));
  return more;
}

Result<TopicDescription> describe_topic(Desk& desk, TopicLog& log, const std::string& name) {
  const Partitions partitions = PAWL_TRY(partitions_of(log, name));
  TopicDescription description;
  description.settings = PAWL_TRY(log.describe(name));
  // Before the ends, or a group could seem to be past them.
  description.groups = PAWL_TRY(uses_kafka(desk.settings()) ? read_group_offsets(desk.settings().kafka, partitions)
                                                            : pipeline_offsets(desk, log, partitions));
  description.ranges = PAWL_TRY(log.ranges(partitions));
  return description;
}

Result<Removed> compact_topic(Desk& desk, const std::string& name, const LossReporter& report) {
  if (uses_kafka(desk.settings()))
    return fatal("Kafka's brokers apply retention and compaction by themselves, and no client can tell them when");
  const OpenLog opened = PAWL_TRY(open_topics(desk));
  PAWL_TRY(partitions_of(*opened.log, name));
  const Topic topic = PAWL_TRY(opened.log->describe(name));
  if (!topic.compact && !topic.retention && !topic.retention_bytes)
    return fatal(fmt::format("topic \"{}\" keeps everything; give it `compact` or a retention under `topics`", name));
  LogUpkeep upkeep = PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) { return LogUpkeep::thorough(tx, name); }));
  const Removed removed = PAWL_TRY(upkeep.finish(desk.connection(), report));
  PAWL_TRY(
      audit_afterwards(desk, {.action = "topic compact",
                              .target = name,
                              .detail = fmt::format("{} expired, {} compacted", removed.expired, removed.compacted)}));
  return removed;
}

const TopicSource* source_reading(const Pipeline& pipeline, const std::string& topic) {
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  return source != nullptr && std::ranges::count(source->topics, topic) > 0 ? source : nullptr;
}

}  // namespace pawl::detail
