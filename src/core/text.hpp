#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pawl::detail {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
// A byte of an unquoted SQL name.
constexpr bool is_word(char c) {
  return is_digit(c) || is_letter(c) || c == '_' || static_cast<unsigned char>(c) > 127;
}

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Lowers ASCII letters only, as SQL does with names.
[[nodiscard]] std::string lower(std::string_view text);
[[nodiscard]] bool same_letters(std::string_view a, std::string_view b);
// Whatever its letter case.
[[nodiscard]] bool is_among(std::span<const std::string> names, std::string_view name);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
[[nodiscard]] std::string hex(std::string_view bytes);
// The same without allocating. `out` has room for two digits a byte. Returns their end.
char* write_hex(char* out, std::string_view bytes);
// "1 record", "1,200 records".
[[nodiscard]] std::string counted(std::int64_t count, std::string_view noun);
[[nodiscard]] std::string grouped(std::int64_t count);

// `; did you mean "x"?` if one of `known` is close to `word`, or else nothing.
[[nodiscard]] std::string did_you_mean(std::string_view word, std::span<const std::string> known);

// Any bytes as one line of valid UTF-8 without control characters. Past `bytes_max` they are cut between
// characters, and an ellipsis says so.
[[nodiscard]] std::string printable(std::string_view bytes, std::size_t bytes_max = 2000);

}  // namespace pawl::detail
