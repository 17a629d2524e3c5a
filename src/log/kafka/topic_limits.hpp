#pragma once

// Asks a broker which batches a topic takes, without waiting for the answer.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "log/kafka/client.hpp"

namespace pawl::detail {

struct TopicLimits {
  std::size_t batch_bytes = SIZE_MAX;
  bool needs_key = false;
};

// The answer is an event on `queue`, within a second, whose opaque pointer is `asker`.
inline void ask_limits(rd_kafka_t* client, const std::string& topic, rd_kafka_queue_t* queue, void* asker) {
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), 1000, nullptr, 0);
  rd_kafka_AdminOptions_set_opaque(options.get(), asker);
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())};
  rd_kafka_ConfigResource_t* only = resource.get();
  rd_kafka_DescribeConfigs(client, &only, 1, options.get(), queue);
}

// None if asking again later may help. A user who may not see the settings is told of no limits.
[[nodiscard]] inline std::optional<TopicLimits> limits_in(rd_kafka_event_t* answer) {
  if (rd_kafka_event_error(answer) == RD_KAFKA_RESP_ERR__TIMED_OUT) return std::nullopt;
  TopicLimits limits;
  if (rd_kafka_event_error(answer) != RD_KAFKA_RESP_ERR_NO_ERROR) return limits;
  std::size_t count = 0;
  const rd_kafka_ConfigResource_t** resources =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer), &count);
  if (count == 0) return limits;
  if (rd_kafka_ConfigResource_error(*resources) == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(*resources, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span{entries, count}) {
    const std::string_view name = rd_kafka_ConfigEntry_name(entry);
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value == nullptr) continue;
    if (name == "max.message.bytes") limits.batch_bytes = std::strtoull(value, nullptr, 10);
    if (name == "cleanup.policy") limits.needs_key = std::string_view{value}.contains("compact");
  }
  return limits;
}

}  // namespace pawl::detail
