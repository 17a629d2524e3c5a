#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <pawl/job.hpp>

#include "core/units.hpp"
#include "core/world.hpp"
#include "jobs/calendar.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

[[nodiscard]] Result<std::unique_ptr<Calendar>> calendar_of(const Schedule& schedule);

// The first slots after now that a run with these settings would fire.
[[nodiscard]] Result<std::vector<Instant>> coming_slots(Tx& tx, const Schedule& schedule, std::size_t most);

// Adds one job for each slot of each schedule. A slot's job and the note that it has fired are one transaction, so
// any number of processes may do this at once. All times are the store's.
class Scheduler {
 public:
  // The schedules must be valid, and outlive it.
  Scheduler(std::span<const Schedule> schedules, const World& world);

  // Fires what is due at `now`, and returns whether that added a job. It touches the store only if a slot is due. It
  // must be called every few seconds: a longer gap is downtime, after which `catch_up` applies.
  [[nodiscard]] Result<bool> fire(Connection& connection, Instant now);
  [[nodiscard]] Instant next_slot() const;

 private:
  struct Entry {
    const Schedule* schedule = nullptr;
    std::unique_ptr<Calendar> calendar{};
    Instant next = Instant::min();
  };
  struct Firing {
    Entry* entry = nullptr;
    std::vector<Instant> slots{};
    std::optional<Instant> first_skipped{};
    Instant next = never;
  };

  [[nodiscard]] Result<Firing> fire(Tx& tx, Entry& entry) const;

  const World& world_;
  std::vector<Entry> entries_;
  std::optional<Instant> looked_at_;
};

}  // namespace pawl::detail
