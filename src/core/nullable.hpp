#pragma once

// Between values that may be NULL, and what stands for "none" in C++.

#include <optional>
#include <string_view>

#include <pawl/value.hpp>

#include "core/units.hpp"

namespace pawl::detail {

[[nodiscard]] inline Value or_null(std::string_view text) { return text.empty() ? Value{} : text; }

// Of a column that holds microseconds.
[[nodiscard]] inline std::optional<Instant> time_in(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional{instant_of(value.integer())};
}

}  // namespace pawl::detail
