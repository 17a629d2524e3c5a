#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/hash.hpp"

namespace pawl::detail {

// Says in which pages an id may be, from 40 bits of it. It never misses a page that it was told of, and it may name
// others, so an entry that has become untrue needs no removal.
class IdIndex {
 public:
  static constexpr std::size_t bytes_per_id = 12;

  // It keeps to `bytes_max` as long as it has no more than its share of ids, and otherwise grows.
  explicit IdIndex(std::size_t bytes_max);

  // Pages outside this range are of no more interest. It must be shorter than 2^32.
  void cover(std::int64_t first, std::int64_t end);
  void add(const Hash128& id, std::int64_t page);
  // Appends them to `pages`.
  void find(const Hash128& id, std::vector<std::int64_t>& pages) const;
  // Each call above waits for memory once, unless this came a few ids earlier.
  void prefetch(const Hash128& id) const;
  void clear();

  [[nodiscard]] std::size_t bytes() const;

 private:
  struct Slot {
    std::uint32_t print = 0;  // Never 0 once it is used.
    std::uint32_t page = 0;   // The low half of its number.
    bool operator==(const Slot&) const = default;
  };

  // One of many open-addressing tables, so that growing takes little time and little more memory.
  struct Part {
    std::vector<Slot> slots{};
    std::size_t used = 0;

    [[nodiscard]] std::size_t home(std::uint32_t print) const { return (std::uint64_t{print} * slots.size()) >> 32U; }
    [[nodiscard]] std::size_t after(std::size_t at) const { return at + 1 == slots.size() ? 0 : at + 1; }
    void put(Slot slot);
  };

  [[nodiscard]] std::int64_t page_of(Slot slot) const;
  void rebuild(Part& part) const;

  std::array<Part, 256> parts_;
  std::size_t part_slots_max_;
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace pawl::detail
