#pragma once

// Questions and orders to Kafka's brokers. Each waits for its answer, within a limit.

#include <optional>
#include <string>
#include <vector>

#include "log/kafka/client.hpp"

namespace pawl::detail {

[[nodiscard]] Result<bool> create_kafka_topic(const KafkaClient& client, const Topic& topic);
// Without its partitions and replication.
[[nodiscard]] Result<Topic> read_topic_settings(const KafkaClient& client, const std::string& topic);
// For each partition the first offset at or after a time in milliseconds, which is -1 if there is none. The time may
// also be RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END.
[[nodiscard]] Result<std::vector<std::int64_t>> list_offsets(const KafkaClient& client,
                                                             std::span<const PartitionId> partitions,
                                                             std::int64_t time);
// The client ids of a group's members.
[[nodiscard]] Result<std::vector<std::string>> list_members(const KafkaClient& client, const std::string& group);

}  // namespace pawl::detail
