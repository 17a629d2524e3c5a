#pragma once

// Asks a broker which batches a topic takes, without waiting for the answer.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

#include "log/kafka/topic_config.hpp"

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
  ask_config(client, topic, options.get(), queue);
}

// None if asking again later may help. A user who may not see the settings is told of no limits.
[[nodiscard]] inline std::optional<TopicLimits> limits_in(rd_kafka_event_t* answer) {
  const auto config = config_in(answer);
  if (!config &&
      (config.error() == RD_KAFKA_RESP_ERR__TIMED_OUT || config.error() == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART))
    return std::nullopt;
  TopicLimits limits;
  for (const auto& [name, value] : config.value_or(TopicConfig{})) {
    if (name == "max.message.bytes") limits.batch_bytes = std::strtoull(value.c_str(), nullptr, 10);
    if (name == "cleanup.policy") limits.needs_key = value.contains("compact");
  }
  return limits;
}

}  // namespace pawl::detail
