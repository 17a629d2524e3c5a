#pragma once

#include "core/rate_limit.hpp"
#include "runner/admission.hpp"
#include "runner/flights.hpp"
#include "runner/intake.hpp"
#include "runner/work_source.hpp"

namespace pawl::detail {

// Where a runner's records come from: its rows of the work table first, and then its source, if it has one.
class Feed {
 public:
  Feed(const Plan& plan, const World& world, Connection& connection, Inbox& inbox, std::optional<Duration> drain,
       Waker* waker);

  [[nodiscard]] Result<> rewind(Tx& tx, bool take_over);
  // Lets go of the records that are no longer ours, and keeps the leases on the others.
  [[nodiscard]] Result<> tend(Flights& flights, Instant now, bool in_transaction);
  // Hands `flights` the next batch, if there is one and room for it. `open` is the transaction at hand, if any.
  // Otherwise it returns the flow of the source.
  [[nodiscard]] Result<Flow> take(Flights& flights, Instant now, Tx* open);
  // When to call those two again, after they had nothing.
  [[nodiscard]] Instant next_look(Instant now);
  void recycle(BatchPtr batch);
  // From now on, takes only what the source could not give again.
  void close();
  // As in `Intake`.
  void stir() { intake_.stir(); }
  // Drops what was read ahead.
  void halt();

  [[nodiscard]] bool healthy() { return !plan_.source || intake_.healthy(); }
  [[nodiscard]] bool rereadable() const { return !plan_.source || plan_.source->traits().rereadable; }
  [[nodiscard]] SourceStatus status() const { return plan_.source ? plan_.source->status() : SourceStatus{}; }
  [[nodiscard]] WorkSource& work() { return work_; }
  [[nodiscard]] Admission& admission() { return admission_; }

 private:
  [[nodiscard]] std::size_t room_for_claims(const Flights& flights, Instant now);
  [[nodiscard]] Result<> claim(const Flights& flights, Instant now);
  [[nodiscard]] Result<Flow> read(const Flights& flights);
  void let_go(Flights& flights, const std::function<bool(const Batch&, Row)>& lost);
  void close_revoked(Batch& batch) const;

  const Plan& plan_;
  const World& world_;
  Connection& connection_;
  std::optional<Duration> drain_;
  Intake intake_;
  WorkSource work_;
  Admission admission_;
  RateLimit rate_;

  BatchPtr unscreened_;
  BatchPtr spare_;
  std::size_t claimed_bytes_ = 0;
  std::uint64_t revocations_ = 0;
  std::optional<Error> source_failure_;  // Held back until the records before it have committed.
  bool sated_ = false;                   // A poll is due, and has to wait for room.
  bool closing_ = false;
  bool numbered_ = false;  // `unscreened_` is.
};

}  // namespace pawl::detail
