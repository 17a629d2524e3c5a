#pragma once

// The rows of pawl_topics, pawl_partitions and pawl_log. Whatever changes a partition's batches locks its head row
// first, and several heads are locked in the order of their keys.

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "log/embedded/batch_format.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

struct StoredTopic {
  std::int64_t id = 0;
  Topic settings{};
};

struct PartitionKey {
  std::int64_t topic = 0;
  int part = 0;
  auto operator<=>(const PartitionKey&) const = default;
};

struct Head {
  PartitionKey key{};
  OffsetRange range{};
  std::int64_t bytes = 0;
  std::int64_t compacted = 0;  // Below this offset no key is there twice.
};

// No batch is taken once those before it have reached one of these.
struct BatchLimits {
  std::int64_t batches = 1;
  std::int64_t records = INT64_MAX;
  std::int64_t size = INT64_MAX;
};

[[nodiscard]] Result<std::optional<StoredTopic>> find_topic(Tx& tx, std::string_view name);
[[nodiscard]] Result<std::vector<StoredTopic>> read_topics(Tx& tx);
// These two fail if there is none.
[[nodiscard]] Result<StoredTopic> existing_topic(Tx& tx, std::string_view name);
[[nodiscard]] Result<PartitionKey> key_of(Tx& tx, const PartitionId& partition);

// Those of the topics with ids from `first` to `last`, in the order of their keys.
[[nodiscard]] Result<std::vector<Head>> read_heads(Tx& tx, std::int64_t first, std::int64_t last);
[[nodiscard]] Result<Head> read_head(Tx& tx, PartitionKey key, bool lock = false);

// From the batch that holds the offset `from` on, in order.
[[nodiscard]] Result<std::vector<PackedBatch>> read_batches(Tx& tx, PartitionKey key, std::int64_t from,
                                                            const BatchLimits& limits);
// Adds `shift` to their offsets. The head is the caller's to change.
[[nodiscard]] Result<> insert_batches(Tx& tx, PartitionKey key, std::vector<PackedBatch> batches, std::int64_t shift);
[[nodiscard]] std::int64_t stored_size(std::span<const PackedBatch> batches);

[[nodiscard]] inline Failure lost_head() { return fatal("the store is damaged: pawl_partitions lacks a row"); }

}  // namespace pawl::detail
