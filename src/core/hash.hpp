#pragma once

// XXH3, whose results are stored and so must never change.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace pawl::detail {

using Hash128 = std::array<char, 16>;

[[nodiscard]] std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);
[[nodiscard]] Hash128 hash128(std::string_view bytes);
[[nodiscard]] inline std::string_view view(const Hash128& hash) { return {hash.data(), hash.size()}; }

// A hash of all the bytes given so far, however they were cut. It can be copied.
class RunningHash {
 public:
  RunningHash();
  void add(std::string_view bytes);
  [[nodiscard]] std::string digest() const;  // In hexadecimal.

 private:
  alignas(64) std::array<std::byte, 576> state_{};
};

}  // namespace pawl::detail
