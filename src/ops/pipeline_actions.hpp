#pragma once

// Each is one transaction, with its audit entry, and voids what a runner has in flight. Each returns what it did.

#include <cstdint>
#include <string>
#include <vector>

#include "ops/desk.hpp"

namespace pawl::detail {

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

enum class Wipe : std::uint8_t {
  reset,  // Empties the tables, so that the pipeline reads everything again.
  drop,   // Drops them, and forgets the pipeline.
};
// Whether it writes to tables that its settings do not name.
[[nodiscard]] bool lacks_owns(const Pipeline& pipeline);
// The tables that a wipe would touch. It fails if the wipe would.
[[nodiscard]] Result<std::vector<std::string>> tables_to_wipe(Desk& desk, const std::vector<std::string>& names,
                                                              Wipe wipe);
[[nodiscard]] Result<Deed> wipe_pipelines(Desk& desk, const std::vector<std::string>& names, Wipe wipe);

}  // namespace pawl::detail
