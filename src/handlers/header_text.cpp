#include "handlers/header_text.hpp"

#include <algorithm>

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

}  // namespace pawl::detail
