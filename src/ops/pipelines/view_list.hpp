#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/monitoring/status.hpp"
#include "views/positions.hpp"

namespace pawl::detail {

struct VersionStatus {
  std::string view{};
  bool serving = false;
  PipelineStatus pipeline{};
  Positions positions{};
  std::optional<std::int64_t> lag{};     // To the end of the log: in records, or for files in bytes.
  double rate = 0;                       // Records a second.
  std::optional<Duration> catches_up{};  // None if its lag is not falling.
};

// If a version is running, it looks twice, a second apart.
[[nodiscard]] Result<std::vector<VersionStatus>> list_versions(Desk& desk);

}  // namespace pawl::detail
