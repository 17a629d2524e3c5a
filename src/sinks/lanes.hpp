// The records that a handler has yet to finish, each behind the earlier ones of its key.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/batch.hpp"
#include "core/handler.hpp"

namespace pawl::detail {

// Rises in the order in which records came, with claimed ones before all others.
using Order = std::uint64_t;
inline constexpr Order first_unclaimed = Order{1} << 63U;
[[nodiscard]] Order order_of(const Batch& batch, Row row);

struct Errand {
  enum class Phase : std::uint8_t {
    behind,   // An earlier record of its key is not through.
    ready,    // It may be called.
    calling,  // Its call is open.
    suspect,  // It failed, and may or may not be at fault.
    away,     // The runner is told of its failure, and will start it again or give it up.
  };
  struct Lane {
    Errand* last = nullptr;
  };

  Place place{};  // No batch once it is given up: it then only keeps its key busy until its call is over.
  Order order = 0;
  Phase phase = Phase::behind;
  Instant called_at{};
  int failures = 0;

  Ticket ticket = 0;         // Its latest call,
  Ticket first_failure = 0;  // and the first that failed since it last spent an attempt on anything else.
  Errand* earlier = nullptr;
  Errand* later = nullptr;
  std::pair<const std::string, Lane>* lane = nullptr;
};

class Lanes {
 public:
  enum class Prefer : std::uint8_t { tried, untried };

  Errand& add(Batch& batch, Row row, Ticket first_failure);
  [[nodiscard]] Errand* find(Order order);
  // It must be the first of its key.
  void make_ready(Errand& errand);
  // Of those that have failed, the one that was called longest ago; of the others, the first. None from `end` on.
  [[nodiscard]] Errand* next_ready(Prefer prefer, Order end);
  void set_phase(Errand& errand, Errand::Phase phase);
  // Lets the next of its key go on.
  void remove(Errand& errand);

  [[nodiscard]] std::size_t size() const { return errands_.size(); }
  [[nodiscard]] std::size_t ready() const { return untried_.size() + tried_.size(); }
  [[nodiscard]] std::map<Order, Errand>& all() { return errands_; }

 private:
  std::map<Order, Errand> errands_;
  std::unordered_map<std::string, Errand::Lane> lanes_;
  std::set<Order> untried_;
  std::set<std::pair<Ticket, Order>> tried_;
};

}  // namespace pawl::detail
