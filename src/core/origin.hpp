#pragma once

// How a record's place is spelled, whether it is in a batch or in the store.

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/batch.hpp"

namespace pawl::detail {

[[nodiscard]] inline std::string position_text(std::string_view shard, std::int64_t offset, std::int64_t part) {
  return fmt::format("{}@{}{}", shard, offset, part_suffix(part));
}

// Its file and line if it has them, or else its position.
[[nodiscard]] inline std::string origin_text(std::string_view shard, std::int64_t offset, std::string_view file,
                                             std::int64_t line, std::int64_t part) {
  return file.empty() ? position_text(shard, offset, part) : fmt::format("{}:{}{}", file, line, part_suffix(part));
}

}  // namespace pawl::detail
