#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace pawl::detail {

// None unless all of `text` is a number that fits, as `from_chars` reads it.
template <class Number>
[[nodiscard]] std::optional<Number> spelled_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

}  // namespace pawl::detail
