#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/json_text.hpp"

namespace pawl::detail {
namespace {

constexpr char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower_letter(letter) == lower_letter(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_letter, lower_letter);
}

bool is_among(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [name](const std::string& one) { return same_letters(one, name); });
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

char* write_hex(char* out, std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const unsigned char byte : bytes) {
    *out++ = digits[byte >> 4U];
    *out++ = digits[byte & 15U];
  }
  return out;
}

std::string hex(std::string_view bytes) {
  std::string result(2 * bytes.size(), '0');
  write_hex(result.data(), bytes);
  return result;
}

std::string grouped(std::int64_t count) {
  std::string text = std::to_string(count);
  for (auto at = std::ssize(text) - 3; at > (count < 0 ? 1 : 0); at -= 3) text.insert(text.begin() + at, ',');
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string did_you_mean(std::string_view word, std::span<const std::string> known) {
  constexpr std::size_t longest = 100;
  const std::string* best = nullptr;
  std::size_t best_distance = std::max<std::size_t>(3, (word.size() / 2) + 1);
  for (const std::string& candidate : known) {
    if (word.size() > longest || candidate.size() > longest) continue;
    if (const std::size_t distance = edit_distance(word, candidate); distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best != nullptr ? fmt::format("; did you mean \"{}\"?", printable(*best)) : "";
}

std::string printable(std::string_view bytes, std::size_t bytes_max) {
  std::size_t size = std::min(bytes.size(), bytes_max);
  while (size > 0 && size < bytes.size() && (static_cast<unsigned char>(bytes[size]) & 0xC0U) == 0x80U) --size;
  std::string result;
  for (const char c : replace_invalid_utf8(bytes.substr(0, size))) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      result += "\\n";
    } else if (byte < ' ' || byte == 127) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += c;
    }
  }
  return size < bytes.size() ? result + "…" : result;
}

}  // namespace pawl::detail
