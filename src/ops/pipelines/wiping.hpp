#pragma once

// Resetting and dropping pipelines: one transaction, with its audit entry.

#include <cstdint>
#include <string>
#include <vector>

#include "ops/desk.hpp"

namespace pawl::detail {

enum class Wipe : std::uint8_t {
  reset,  // Empties the tables, so that the pipeline reads everything again.
  drop,   // Drops them, and forgets the pipeline.
};
// Whether it writes to tables that its settings do not name.
[[nodiscard]] bool lacks_owns(const Pipeline& pipeline);

struct WipePlan {
  std::vector<std::string> names{};
  Wipe wipe = Wipe::reset;
  bool force = false;  // Drop a version although records are left that are live only in it.
  std::vector<std::string> tables{};
  std::vector<std::string> views{};  // Those that the pipelines serve.
};

// Adds what it would touch. It fails if the wipe would.
[[nodiscard]] Result<WipePlan> plan_wipe(Desk& desk, WipePlan plan);
[[nodiscard]] Result<Deed> wipe_pipelines(Desk& desk, const WipePlan& plan);

}  // namespace pawl::detail
