// Tells a service that is down from records that it cannot take. docs/handlers.md has the rules.
#pragma once

#include <optional>
#include <set>

#include "core/handler.hpp"
#include "core/ports.hpp"
#include "core/world.hpp"

namespace pawl::detail {

// What is known of a record whose call failed.
struct Witness {
  std::uint64_t record = 0;
  std::uint64_t lane = 0;    // Equal for the records of one key.
  Ticket first_failure = 0;  // This call, or an earlier one of the same record.
  bool has_followers = false;
  bool charged = false;      // It has spent an attempt,
  bool same_reason = false;  // and for this very failure.
};

class Diagnosis {
 public:
  enum class Finding : std::uint8_t {
    own,      // The failure is the record's.
    suspect,  // So it is, if a call that begins from now on succeeds, or if there is none to make.
    outage,   // No attempt is spent, by this record or by any suspect.
  };

  explicit Diagnosis(std::uint64_t seed) : backoff_{seed} {}

  // The service has dealt with a call.
  void answered(Ticket ticket);
  [[nodiscard]] Finding failed(const Reply& reply, const Witness& witness, Place place, Instant now);

  [[nodiscard]] const std::optional<Outage>& outage() const { return outage_; }
  // No call may begin earlier. In an outage, only one may be open.
  [[nodiscard]] Instant not_before() const { return std::max(asked_to_wait_, outage_ ? next_probe_ : Instant{}); }
  // A probe begins. Returns whether it is to use a record that has not failed yet.
  bool probe(Ticket ticket);
  // With nothing to probe with for a while, what is known of the service is stale.
  void lapse(Instant now);

 private:
  void suffer(const Reply& reply, Place place, Instant now);

  Backoff backoff_;
  Ticket last_answered_ = 0;
  std::set<std::uint64_t> streak_;        // The records that have failed since the last answer,
  std::set<std::uint64_t> streak_lanes_;  // and their keys.
  int streak_weight_ = 0;

  std::optional<Outage> outage_;
  Ticket last_refused_ = 0;
  Ticket probe_ = 0;
  int probes_ = 0;
  Instant next_probe_{};
  Instant asked_to_wait_{};
};

}  // namespace pawl::detail
