#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/desk.hpp"
#include "sources/file_position.hpp"

namespace pawl::detail {

struct PipelineStatus {
  std::string name{};
  std::string state{};  // A runner's, or paused, or interrupted if it vanished without a word.
  std::string reason{};
  Counts totals{};
  std::int64_t dead_letters = 0;
  std::optional<FileBacklog> backlog{};
  std::optional<Instant> committed_at{};
};

struct Status {
  Instant now{};
  std::vector<PipelineStatus> pipelines{};  // Those of the settings, then any others that the store knows.
};

[[nodiscard]] Result<Status> read_status(Desk& desk);

}  // namespace pawl::detail
