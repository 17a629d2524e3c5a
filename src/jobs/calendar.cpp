#include "jobs/calendar.hpp"

#include <algorithm>
#include <numeric>

#include "core/units.hpp"

namespace pawl::detail {
namespace {

// A calendar only looks forwards. Halving the span, later half first, walks it backwards with about two calls a slot.
struct BackwardWalk {
  const Calendar& calendar;
  Instant origin;
  int most;
  std::vector<Instant> slots{};

  void visit(Instant from, Instant to) {
    if (from >= to || std::ssize(slots) >= most) return;
    const std::optional<Instant> first = calendar.next(from, origin);
    if (!first || *first > to) return;
    const Instant middle = instant_of(std::midpoint(microseconds_of(*first), microseconds_of(to)));
    visit(middle, to);
    visit(*first, middle);
    if (std::ssize(slots) < most) slots.push_back(*first);
  }
};

}  // namespace

std::vector<Instant> latest_slots(const Calendar& calendar, Instant from, Instant to, Instant origin, int most) {
  BackwardWalk walk{.calendar = calendar, .origin = origin, .most = most};
  walk.visit(from, to);
  std::ranges::reverse(walk.slots);
  return std::move(walk.slots);
}

}  // namespace pawl::detail
