#pragma once

// The varints of the store's log, of Avro, and of the registry's wire format. Zigzag is their signed form.

#include <cstdint>
#include <string>
#include <string_view>

namespace pawl::detail {

// These take one off the front of `bytes`, if there is one.
[[nodiscard]] inline bool take_varint(std::string_view& bytes, std::uint64_t& number) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= (byte & 0x7FU) << shift;
    if (byte >= 0x80) continue;
    number = value;
    return shift < 63 || byte < 2;
  }
  return false;
}

[[nodiscard]] inline bool take_zigzag(std::string_view& bytes, std::int64_t& number) {
  std::uint64_t value = 0;
  if (!take_varint(bytes, value)) return false;
  number = static_cast<std::int64_t>((value >> 1U) ^ (0 - (value & 1U)));
  return true;
}

inline void append_varint(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

inline void append_zigzag(std::string& out, std::int64_t number) {
  const std::uint64_t doubled = static_cast<std::uint64_t>(number) << 1U;
  append_varint(out, number < 0 ? ~doubled : doubled);
}

}  // namespace pawl::detail
