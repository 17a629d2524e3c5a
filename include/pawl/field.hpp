#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pawl {

// In pawl.yaml these are text, int, float, decimal, bool, timestamp, date and json.
enum class Type : std::uint8_t { text, integer, real, decimal, boolean, timestamp, date, json };

// One typed column of a pipeline's records. docs/settings.md describes each member.
struct Field {
  std::string name{};
  Type type = Type::text;
  // True: a record without a value is rejected. False: a CSV file may even lack the column.
  std::optional<bool> required{};
  std::string from{};
  std::string format{};
  std::string zone{};
  std::optional<int> scale{};
  std::string decimal_mark{};
};

}  // namespace pawl
