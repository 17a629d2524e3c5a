#pragma once

#include <memory>

#include "log/kafka/client.hpp"

namespace pawl::detail {

// It fetches the partitions that it is given, in no group. `client` must outlive it.
[[nodiscard]] std::unique_ptr<LogReader> make_kafka_reader(KafkaClient& client);

}  // namespace pawl::detail
