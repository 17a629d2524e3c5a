#pragma once

// A topic's settings on the broker, for callers that wait for them and for those that do not.

#include <expected>
#include <map>
#include <string>

#include "log/kafka/client.hpp"

namespace pawl::detail {

using TopicConfig = std::map<std::string, std::string>;

// The answer is an event on `queue`.
inline void ask_config(rd_kafka_t* client, const std::string& topic, const rd_kafka_AdminOptions_t* options,
                       rd_kafka_queue_t* queue) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource{
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str())};
  rd_kafka_ConfigResource_t* only = resource.get();
  rd_kafka_DescribeConfigs(client, &only, 1, options, queue);
}

[[nodiscard]] inline std::expected<TopicConfig, rd_kafka_resp_err_t> config_in(rd_kafka_event_t* answer) {
  if (const rd_kafka_resp_err_t code = rd_kafka_event_error(answer)) return std::unexpected{code};
  TopicConfig config;
  for (const rd_kafka_ConfigResource_t* resource : items(rd_kafka_DescribeConfigs_result_resources, answer)) {
    if (const rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(resource)) return std::unexpected{code};
    for (const rd_kafka_ConfigEntry_t* entry : items(rd_kafka_ConfigResource_configs, resource)) {
      if (const char* value = rd_kafka_ConfigEntry_value(entry)) config[rd_kafka_ConfigEntry_name(entry)] = value;
    }
  }
  return config;
}

}  // namespace pawl::detail
