#include "core/uuid.hpp"

#include <charconv>

#include "core/check.hpp"

namespace pawl::detail {

std::string uuid_text(std::string_view bytes) {
  PAWL_CHECK(bytes.size() == 16);
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text(36, '-');
  char* out = text.data();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (i == 4 || i == 6 || i == 8 || i == 10) ++out;
    *out++ = digits[byte / 16];
    *out++ = digits[byte % 16];
  }
  return text;
}

std::optional<std::string> uuid_bytes(std::string text) {
  std::erase(text, '-');
  if (text.size() != 32) return std::nullopt;
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    unsigned char byte = 0;
    if (std::from_chars(&text[at], &text[at + 2], byte, 16).ptr != &text[at + 2]) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace pawl::detail
