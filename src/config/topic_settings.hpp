#pragma once

#include <string>
#include <vector>

#include <pawl/topic.hpp>

#include "config/setting.hpp"

namespace pawl::detail {

[[nodiscard]] Setting kafka_setting(KafkaProperties& properties, std::string doc);
[[nodiscard]] Setting topics_setting(std::vector<Topic>& topics);
// The keys of these kinds of source.
[[nodiscard]] Group topic_source_settings(TopicSource& source);
[[nodiscard]] Group outbox_settings(OutboxSource& source);

}  // namespace pawl::detail
