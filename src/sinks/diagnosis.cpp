#include "sinks/diagnosis.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr int outage_weight = 12;

// Three records make an outage, or two of different keys that each hold up more. One that has failed before says
// little.
int weight_of(const Witness& witness, bool new_lane) {
  if (witness.charged) return 1;
  return witness.has_followers && new_lane ? outage_weight / 2 : outage_weight / 3;
}

}  // namespace

void Diagnosis::answered(Ticket ticket) {
  last_answered_ = std::max(last_answered_, ticket);
  if (outage_ && ticket < last_refused_) return;
  outage_.reset();
  streak_.clear();
  streak_lanes_.clear();
  streak_weight_ = 0;
}

Diagnosis::Finding Diagnosis::failed(const Reply& reply, const Witness& witness, Place place, Instant now) {
  const bool looks_down = reply.error.outcome == Outcome::unavailable;
  if (reply.evidence == Evidence::stated && !looks_down) {
    answered(reply.ticket);
    return Finding::own;
  }
  if (reply.evidence == Evidence::ambiguous && !outage_) {
    if (last_answered_ > witness.first_failure) return Finding::suspect;  // Others have got through since.
    if (streak_.insert(witness.record).second)
      streak_weight_ += weight_of(witness, streak_lanes_.insert(witness.lane).second);
    if (streak_weight_ < outage_weight && (!looks_down || witness.same_reason)) return Finding::suspect;
  }
  suffer(reply, place, now);
  return Finding::outage;
}

void Diagnosis::suffer(const Reply& reply, Place place, Instant now) {
  last_refused_ = std::max(last_refused_, reply.ticket);
  if (reply.error.after) asked_to_wait_ = std::max(asked_to_wait_, after(now, *reply.error.after));
  if (outage_ && reply.ticket != probe_) return;
  if (!outage_) {
    probes_ = 0;
    outage_ = {.since = now, .position = place.batch->position_of(place.row), .origin = place.batch->origin(place.row)};
  }
  outage_->error = {.outcome = Outcome::unavailable, .message = reply.error.message};
  next_probe_ = now + backoff_.after(probes_ + 1, 50ms, 2s);
}

bool Diagnosis::probe(Ticket ticket) {
  probe_ = ticket;
  return ++probes_ % 2 == 1;
}

void Diagnosis::lapse(Instant now) {
  if (outage_ && now >= after(not_before(), 5s)) outage_.reset();
}

}  // namespace pawl::detail
