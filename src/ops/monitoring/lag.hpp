#pragma once

// How far a pipeline is behind its topics or its outbox.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/desk.hpp"

namespace pawl::detail {

struct RecordLag {
  std::int64_t records = 0;
  std::optional<Instant> oldest{};  // Of an outbox.
  std::string stalled{};            // The first that has had records waiting for `stall_time`, and no commit.
  std::vector<PartitionLag> partitions{};
};

// None for other sources. It may wait for Kafka, so it must not be called inside a transaction.
[[nodiscard]] Result<std::optional<RecordLag>> record_lag(Desk& desk, const Pipeline& pipeline);

}  // namespace pawl::detail
