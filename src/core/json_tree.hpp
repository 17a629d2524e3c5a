#pragma once

// JSON as a tree that keeps the digits of numbers and the order of members. It is not for the hot path.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/result.hpp>

namespace pawl::detail {

struct JsonTree {
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  std::string name{};  // In its object.
  std::string text{};  // Of a scalar.
  std::vector<JsonTree> children{};

  // It fails as `reject`.
  [[nodiscard]] static Result<JsonTree> parse(std::string_view json, int nesting_max = 200);

  // Null if there is none.
  [[nodiscard]] const JsonTree* find(std::string_view member) const;
  // JSON's null if there is none.
  [[nodiscard]] const JsonTree& operator[](std::string_view member) const;
  [[nodiscard]] std::string json() const;
};

}  // namespace pawl::detail
