#pragma once

// Each is one transaction, with its audit entry, and voids what a runner has in flight. Each returns what it did.

#include <cstdint>
#include <string>

#include "ops/desk.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {

// The first step of such an action: locks the pipeline and interrupts its runners.
[[nodiscard]] Result<PipelineRow> take_hold(const Desk& desk, Tx& tx, const std::string& name);

[[nodiscard]] Result<Deed> set_paused(Desk& desk, const std::string& name, bool paused);
// Has the record that the pipeline is stuck at set aside as a dead letter.
[[nodiscard]] Result<Deed> skip_record(Desk& desk, const std::string& name);

struct SeekTarget {
  std::string file{};  // These three narrow it down,
  std::string topic{};
  std::optional<int> partition{};
  std::optional<Start> to{};  // and one of these says where.
  std::optional<std::int64_t> line{};
  std::optional<std::int64_t> offset{};
};
// Moves checkpoints, and leaves the tables alone.
[[nodiscard]] Result<Deed> seek_pipeline(Desk& desk, const std::string& name, const SeekTarget& target);

}  // namespace pawl::detail
