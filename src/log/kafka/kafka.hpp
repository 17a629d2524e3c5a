#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "log/log.hpp"

namespace pawl::detail {

// It connects when it is first used.
[[nodiscard]] std::unique_ptr<TopicLog> open_kafka_log(KafkaProperties properties);
[[nodiscard]] Result<std::unique_ptr<Producer>> open_kafka_producer(const KafkaProperties& properties,
                                                                    std::function<void()> wake);

// The offsets that each of the broker's groups has committed in these partitions, by partition number. Groups with none
// are left out.
using GroupOffsets = std::map<std::string, std::map<int, std::int64_t>>;
[[nodiscard]] Result<GroupOffsets> read_group_offsets(const KafkaProperties& properties, const Partitions& partitions);

}  // namespace pawl::detail
