#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "log/embedded/tables.hpp"

namespace pawl::detail {

// Offsets that retention deleted before a pipeline had read them.
struct Loss {
  std::string pipeline{};
  PartitionId partition{};
  OffsetRange offsets{};

  [[nodiscard]] std::string text() const;
};

struct Expiry {
  std::int64_t records = 0;
  bool more = false;
  std::vector<Loss> losses{};
};

// Deletes some of the oldest batches of a partition, in one short transaction. A batch goes when all its records are
// older than `retention`, or, as a segment of Kafka's does, when the later ones alone have `retention_bytes`.
[[nodiscard]] Result<Expiry> expire_batches(Connection& connection, const PartitionId& partition, PartitionKey key);

}  // namespace pawl::detail
