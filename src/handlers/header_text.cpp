#include "handlers/header_text.hpp"

#include <curl/curl.h>

#include <algorithm>

#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {

bool is_header_name(std::string_view name) {
  constexpr std::string_view marks = "!#$%&'*+-.^_`|~";
  return !name.empty() &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || is_digit(c) || marks.contains(c); });
}

bool is_credential(std::string_view name) {
  return same_letters(name, "authorization") || same_letters(name, "proxy-authorization") ||
         same_letters(name, "cookie");
}

// W3C Trace Context: version-trace-span-flags, to which versions after 00 may add.
bool is_traceparent(std::string_view text) {
  constexpr std::size_t size = 55;
  if (text.size() < size || text.starts_with("ff")) return false;
  if (text.size() > size && (text.starts_with("00") || text[size] != '-')) return false;
  for (std::size_t i = 0; i < size; ++i) {
    const bool hexadecimal = is_digit(text[i]) || (text[i] >= 'a' && text[i] <= 'f');
    if (i == 2 || i == 35 || i == 52 ? text[i] != '-' : !hexadecimal) return false;
  }
  const auto is_zero = [](std::string_view id) { return id.find_first_not_of('0') == std::string_view::npos; };
  return !is_zero(text.substr(3, 32)) && !is_zero(text.substr(36, 16));
}

void append_header_text(std::string& out, std::string_view text, Percent percent) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool at_edge = i == 0 || i + 1 == text.size();
    if (byte < ' ' || byte > '~' || (byte == ' ' && at_edge) || (byte == '%' && percent == Percent::encoded)) {
      out += {'%', digits[byte / 16], digits[byte % 16]};
    } else {
      out += text[i];
    }
  }
}

std::string percent_decoded(std::string_view text) {
  if (!text.contains('%')) return std::string{text};
  int size = 0;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  const Owned<char, curl_free> plain{curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size)};
  PAWL_CHECK(plain != nullptr);
  return {plain.get(), static_cast<std::size_t>(size)};
}

}  // namespace pawl::detail
