#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pawl::detail {

[[nodiscard]] bool is_header_name(std::string_view name);
// What a record's sender proved itself with, which is not for the handler.
[[nodiscard]] bool is_credential(std::string_view name);

[[nodiscard]] bool is_traceparent(std::string_view text);

enum class Percent : std::uint8_t {
  kept,     // Text that is fit for a header stays as it is.
  encoded,  // Different texts stay different.
};

// Percent-encodes what a header's value cannot hold: control bytes, bytes beyond ASCII, and a space at either end.
void append_header_text(std::string& out, std::string_view text, Percent percent);
// A % that two hexadecimal digits do not follow stays as it is.
[[nodiscard]] std::string percent_decoded(std::string_view text);

}  // namespace pawl::detail
