#pragma once

#include <vector>

#include "runner/plan.hpp"
#include "state/leases.hpp"
#include "state/upkeep.hpp"

namespace pawl::detail {

// What one look at a queue brought.
struct Haul {
  Outlook outlook{};               // From before it changed anything.
  std::vector<ClaimedRow> rows{};  // In order, each with its payload.
  bool changed = false;            // It did something, so another look may find more.
  bool hindered = false;           // Others held what it wanted.
};

// The transaction that claims: it does the chores that are due, and then leases what comes first.
class Claimer {
 public:
  Claimer(const Policy& policy, std::string queue) : policy_{policy}, queue_{std::move(queue)} {}

  [[nodiscard]] Result<Outlook> look(Tx& tx, bool own_leases) const;
  [[nodiscard]] bool has_some(const Outlook& outlook, Instant now) const;
  // An `idle` runner holds no lease, so it can afford to wait for a lock.
  [[nodiscard]] Result<Haul> claim(Tx& tx, const Budget& budget, std::int64_t token, bool idle);
  // Whether the job has been through a process's death, and the next would make it an incident. It may have been a
  // bystander, so it runs alone.
  [[nodiscard]] bool last_chance(const ClaimedRow& row) const;
  // The store has kept this runner waiting, and so perhaps others from renewing their leases.
  void note_lockout() { locked_out_ = true; }

 private:
  [[nodiscard]] bool has_chores(const Outlook& outlook, Instant now) const;
  [[nodiscard]] Result<> do_chores(Tx& tx, Haul& haul);
  [[nodiscard]] Result<> claim_jobs(Tx& tx, ClaimRequest request, bool idle, Haul& haul);
  [[nodiscard]] Result<> claim_records(Tx& tx, ClaimRequest request, std::size_t bytes, Haul& haul);
  [[nodiscard]] Result<> single_out(Tx& tx, bool idle, Haul& haul);

  const Policy& policy_;
  std::string queue_;
  Instant next_ageing_{};
  Rank last_probed_{};
  bool locked_out_ = false;
  Instant spared_lease_end_{};  // Each gets one respite, so that a store that is always slow still frees it.
  Instant spared_until_{};
  int admissions_in_a_row_ = 0;
  bool one_by_one_ = false;
};

}  // namespace pawl::detail
