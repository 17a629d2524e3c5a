#pragma once

// Why something is stuck. docs/doctor.md lists the checks.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ops/desk.hpp"

namespace pawl::detail {

enum class Severity : std::uint8_t { problem, warning, note };

[[nodiscard]] std::string_view to_string(Severity severity);

struct Finding {
  std::string check{};
  Severity severity = Severity::problem;
  std::string subject{};  // A pipeline, "job:TYPE", or "the store".
  std::string summary{};
  std::vector<std::string> evidence{};
  std::string next{};  // A command, quoted for a shell.
};

[[nodiscard]] std::string shell_word(std::string_view text);

// Worst first. It changes nothing, and a store that cannot be read is a finding like any other.
[[nodiscard]] std::vector<Finding> diagnose(Desk& desk);

}  // namespace pawl::detail
