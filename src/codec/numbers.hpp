#pragma once

// Numbers from text, exactly or not at all. The errors' messages do not quote the text.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pawl/result.hpp>

namespace pawl::detail {

[[nodiscard]] bool is_json_number(std::string_view text);

// How people wrote the numbers of one field.
struct NumberStyle {
  char decimal_mark = 0;        // '.' or ',', or 0 if not stated.
  bool dot_is_suspect = false;  // In a file with semicolons, 1.234 often means 1234.
};

// Rewrites "1.234,5" and its kin as "1234.5", for the functions below. It refuses what has two readings.
[[nodiscard]] Result<std::string> plain_number(std::string_view text, NumberStyle style);

// The number times 10 to the power of `scale`.
[[nodiscard]] Result<std::int64_t> to_integer(std::string_view plain, std::optional<int> scale);
[[nodiscard]] Result<double> to_real(std::string_view plain);
// Every digit, with no exponent.
[[nodiscard]] Result<std::string> to_decimal(std::string_view plain, std::optional<int> scale);

}  // namespace pawl::detail
