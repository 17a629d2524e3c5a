#include "core/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

Hash128 canonical(XXH128_hash_t hash) {
  XXH128_canonical_t bytes;
  XXH128_canonicalFromHash(&bytes, hash);
  return std::bit_cast<Hash128>(bytes);
}

}  // namespace

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Hash128 hash128(std::string_view bytes) { return canonical(XXH3_128bits(bytes.data(), bytes.size())); }

RunningHash::RunningHash() {
  static_assert(sizeof(XXH3_state_t) <= sizeof(state_) && alignof(XXH3_state_t) <= alignof(RunningHash));
  XXH3_128bits_reset(new (state_.data()) XXH3_state_t{});
}

void RunningHash::add(std::string_view bytes) {
  XXH3_128bits_update(reinterpret_cast<XXH3_state_t*>(state_.data()), bytes.data(), bytes.size());
}

std::string RunningHash::digest() const {
  return hex(view(canonical(XXH3_128bits_digest(reinterpret_cast<const XXH3_state_t*>(state_.data())))));
}

}  // namespace pawl::detail
