#pragma once

// Dead letters: the rows of the work table that wait for an operator, or are on their way back.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pawl/report.hpp>

#include "core/ports.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

struct Rejection {
  Error error{};  // Its outcome is the class.
  int attempts = 1;
  Duration failing_for{};
};

// Stores a record as a dead letter, or updates the one that it is a replay of.
[[nodiscard]] Result<> set_aside(Tx& tx, const std::string& pipeline, const Batch& batch, Row row,
                                 const Rejection& rejection);
[[nodiscard]] Result<> forget_dead_letters(Tx& tx, const std::string& pipeline, const std::string& shard);

// What is empty matches all.
struct DeadLetterFilter {
  std::vector<std::int64_t> ids{};
  std::string pipeline{};
  std::string failure_class{};
  std::string reason{};  // Any part of it.
};

struct Page {
  std::int64_t after_id = 0;
  std::int64_t size = 1000;
  bool payloads = true;
};

[[nodiscard]] Result<std::vector<DeadLetter>> read_dead_letters(Tx& tx, const DeadLetterFilter& filter,
                                                                const Page& page);
[[nodiscard]] Result<std::int64_t> count_dead_letters(Tx& tx, const DeadLetterFilter& filter);
// Returns how many are now queued. Those that cannot be replayed are left.
[[nodiscard]] Result<std::int64_t> queue_replay(Tx& tx, const DeadLetterFilter& filter);
[[nodiscard]] Result<std::int64_t> discard_dead_letters(Tx& tx, const DeadLetterFilter& filter);

// Whether any waits for replay, or is held under a lease that has run out.
[[nodiscard]] Result<bool> replay_is_due(Tx& tx, const std::string& pipeline);
// Leases those, in source order, and adds them to `batch`, each as a shard of its own.
[[nodiscard]] Result<> claim_replays(Tx& tx, const std::string& pipeline, const Budget& budget, Duration lease,
                                     Batch& batch);
// Removes from `rows` those whose lease is no longer ours.
[[nodiscard]] Result<> keep_leased(Tx& tx, const std::string& pipeline, const Batch& batch, RowList& rows);
// Deletes the rows, except those that were set aside again.
[[nodiscard]] Result<> complete_replays(Tx& tx, const Batch& batch, Rows rows);
[[nodiscard]] Result<> release_replays(Tx& tx, const std::string& pipeline);

}  // namespace pawl::detail
