#pragma once

#include <set>

#include "core/world.hpp"
#include "runner/claimer.hpp"

namespace pawl::detail {

// A queue's rows of the work table as a leased source: jobs, parked records, and dead letters queued for replay. It
// polls on the runner's own connection, between commits.
class WorkSource final : public Source {
 public:
  WorkSource(const Plan& plan, const World& world, Connection& connection);

  Result<> rewind(Tx& tx, bool take_over) override;
  Result<Flow> poll(Batch& batch, const Budget& budget) override;
  Result<Hold> fence(Tx& tx, const Batch& batch, RowList& rows) override;
  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override;
  void acknowledge(const Batch& batch, Rows rows) override;
  [[nodiscard]] SourceTraits traits() const override { return {.one_sequence = !policy_.parks()}; }

  // Something may have come: poll soon.
  void stir();
  [[nodiscard]] Instant next_poll() const { return next_poll_; }

  // Looks without claiming. If there is nothing, that counts as a poll.
  [[nodiscard]] Result<bool> has_some(bool own_leases = false);
  // Whether the last poll found nothing to do, and nothing has happened since.
  [[nodiscard]] bool quiet() const { return quiet_; }
  // When it is quiet: the time at which a timer fires or, in a drain, another's lease ends.
  [[nodiscard]] Instant next_due() const { return next_due_; }

  [[nodiscard]] std::size_t held() const { return held_.size(); }
  [[nodiscard]] bool holds(const Claim& claim) const { return held_.contains({.id = claim.id, .token = claim.token}); }
  [[nodiscard]] Instant next_renewal() const { return held_.empty() && !in_doubt_ ? never : next_renewal_; }
  // By our own clock, no lease ends before this.
  [[nodiscard]] Instant leased_until() const { return leased_until_; }
  // Extends the leases, and returns whether some turned out to be lost.
  [[nodiscard]] Result<bool> renew();
  // Gives back every lease, at no cost to its row.
  [[nodiscard]] Result<> let_go(Tx& tx);

 private:
  [[nodiscard]] Result<Haul> claim(const Budget& budget, Instant& store_now);
  void plan_next_poll(const Haul& haul, Instant store_now, Instant now);
  void add(Batch& batch, const ClaimedRow& row) const;
  void leased_at(Instant now);

  const Policy& policy_;
  Sequel* sequel_;
  const World& world_;
  Connection& connection_;
  Claimer claimer_;
  std::int64_t first_token_;
  std::int64_t last_token_ = first_token_;
  std::set<Lease> held_;
  bool in_doubt_ = false;  // A claim may have committed without our knowing.
  bool alone_ = false;     // What is held must run by itself.
  bool removed_ = false;   // The last `fence` has completed its rows already.
  bool quiet_ = false;
  bool failing_ = false;  // The last poll failed.
  int idle_polls_ = 0;
  Instant next_poll_ = Instant::min();

  Instant next_due_ = never;
  Instant next_renewal_{};
  Instant leased_until_ = never;
};

}  // namespace pawl::detail
