#pragma once

// Creating, describing and compacting the topics of either log.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "log/embedded/upkeep.hpp"
#include "log/log.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

struct OpenLog {
  std::unique_ptr<TopicLog> log{};
  std::optional<Error> incomplete{};  // Why Kafka lacks a topic that the settings need. The others can be used.
};

// The log of the settings, once it has the topics that they need. `own` go before their properties.
[[nodiscard]] Result<OpenLog> open_topics(Desk& desk, const KafkaProperties& own = {});

// Fails unless the log then has every topic that the settings need.
[[nodiscard]] Result<> provide_topics(Desk& desk);

// Returns false if it exists with the settings that `wanted` gives, and fails if it has or is declared with others.
[[nodiscard]] Result<bool> add_topic(Desk& desk, Topic wanted);

struct TopicDescription {
  Topic settings{};
  std::vector<OffsetRange> ranges{};  // By partition,
  std::map<std::string, std::map<int, std::int64_t>>
      groups{};  // and each group's next offset in those that it has one.
};

// In the store's log, the groups are those of the pipelines.
[[nodiscard]] Result<TopicDescription> describe_topic(Desk& desk, TopicLog& log, const std::string& name);

// Applies the topic's retention and compaction, however little is new. Kafka takes no such order.
[[nodiscard]] Result<Removed> compact_topic(Desk& desk, const std::string& name, const LossReporter& report);

// The pipeline's source, if that reads the topic.
[[nodiscard]] const TopicSource* source_reading(const Pipeline& pipeline, const std::string& topic);

[[nodiscard]] inline std::optional<std::string> copy_of(Cell bytes) {
  return bytes.is_null() ? std::nullopt : std::optional{std::string{bytes.text()}};
}

// Gives `visit` up to `limit` of a partition's records, from `offset` or else from the first that is left. Returns
// whether more may follow.
[[nodiscard]] Result<bool> visit_records(TopicLog& log, const PartitionId& partition, std::int64_t offset,
                                         std::int64_t limit, const std::function<void(const LogRecord&)>& visit);

}  // namespace pawl::detail
