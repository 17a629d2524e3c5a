#pragma once

// The varints of Avro, and of the message indexes in the registry's wire format.

#include <cstdint>
#include <string>
#include <string_view>

namespace pawl::detail {

// Takes one off the front of `bytes`, if there is one.
[[nodiscard]] inline bool take_zigzag(std::string_view& bytes, std::int64_t& number) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= (byte & 0x7FU) << shift;
    if (byte >= 0x80) continue;
    number = static_cast<std::int64_t>((value >> 1U) ^ (0 - (value & 1U)));
    return shift < 63 || byte < 2;
  }
  return false;
}

inline void append_zigzag(std::string& out, std::uint32_t number) {
  std::uint64_t value = std::uint64_t{number} * 2;
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

}  // namespace pawl::detail
