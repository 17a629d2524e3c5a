#include "state/id_index.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace pawl::detail {
namespace {

std::size_t part_of(const Hash128& id) { return static_cast<unsigned char>(id[0]); }

std::uint32_t print_of(const Hash128& id) {
  std::uint32_t print = 0;
  std::memcpy(&print, &id[1], sizeof print);
  return std::max(print, 1U);
}

}  // namespace

IdIndex::IdIndex(std::size_t bytes_max) : part_slots_max_{bytes_max / sizeof(Slot) / parts_.size()} {}

void IdIndex::cover(std::int64_t first, std::int64_t end) {
  first_ = first;
  end_ = end;
}

std::int64_t IdIndex::page_of(Slot slot) const { return end_ - (static_cast<std::uint32_t>(end_) - slot.page); }

void IdIndex::Part::put(Slot slot) {
  std::size_t at = home(slot.print);
  for (; slots[at].print != 0; at = after(at)) {
    if (slots[at] == slot) return;
  }
  slots[at] = slot;
  ++used;
}

void IdIndex::rebuild(Part& part) const {
  constexpr std::size_t spare = 8;
  std::vector<Slot> live = std::exchange(part, {}).slots;
  std::erase_if(live, [this](Slot slot) { return slot.print == 0 || page_of(slot) < first_; });
  const std::size_t fewest = live.size() * bytes_per_id / sizeof(Slot);
  part.slots.resize(spare + std::clamp(part_slots_max_, fewest, 2 * live.size()));
  for (const Slot slot : live) part.put(slot);
}

void IdIndex::add(const Hash128& id, std::int64_t page) {
  Part& part = parts_[part_of(id)];
  if (5 * part.used >= 4 * part.slots.size()) rebuild(part);
  part.put({.print = print_of(id), .page = static_cast<std::uint32_t>(page)});
}

void IdIndex::find(const Hash128& id, std::vector<std::int64_t>& pages) const {
  const Part& part = parts_[part_of(id)];
  if (part.slots.empty()) return;
  const std::uint32_t print = print_of(id);
  for (std::size_t at = part.home(print); part.slots[at].print != 0; at = part.after(at)) {
    if (part.slots[at].print == print && page_of(part.slots[at]) >= first_) pages.push_back(page_of(part.slots[at]));
  }
}

void IdIndex::prefetch(const Hash128& id) const {
  const Part& part = parts_[part_of(id)];
  __builtin_prefetch(part.slots.data() + part.home(print_of(id)));
}

void IdIndex::clear() {
  for (Part& part : parts_) part = {};
  cover(0, 0);
}

std::size_t IdIndex::bytes() const {
  std::size_t slots = 0;
  for (const Part& part : parts_) slots += part.slots.capacity();
  return slots * sizeof(Slot);
}

}  // namespace pawl::detail
