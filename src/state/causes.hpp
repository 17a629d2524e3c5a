#pragma once

// Dead letters and incidents, counted by what went wrong.

#include <cstdint>
#include <string>
#include <vector>

#include "store/tx.hpp"

namespace pawl::detail {

struct CauseGroup {
  std::string owner{};  // A pipeline or a job type.
  std::string failure_class{};
  std::string cause{};
  std::int64_t count = 0;
  std::int64_t queued = 0;  // Dead letters that are on their way back.
  Instant first_failure{};
  Instant last_failure{};
};

enum class SetAside : std::uint8_t { dead_letters, incidents };

// The 1,000 largest, largest first.
[[nodiscard]] Result<std::vector<CauseGroup>> read_causes(Tx& tx, SetAside what);

}  // namespace pawl::detail
