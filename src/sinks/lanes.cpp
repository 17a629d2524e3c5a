#include "sinks/lanes.hpp"

#include <algorithm>

#include "core/check.hpp"

namespace pawl::detail {

Order order_of(const Batch& batch, Row row) {
  constexpr unsigned row_bits = 24;
  PAWL_CHECK(row >> row_bits == 0);
  return (batch.claimed ? 0 : first_unclaimed) | (batch.serial << row_bits) | row;
}

Errand& Lanes::add(Batch& batch, Row row, Ticket first_failure) {
  const Order order = order_of(batch, row);
  Errand& errand = errands_.emplace_hint(errands_.end(), order, Errand{.place = {&batch, row}, .order = order})->second;
  errand.ticket = errand.first_failure = first_failure;
  if (const Cell key = batch.lane(row); !key.is_null()) {
    errand.lane = &*lanes_.try_emplace(std::string{key.text()}).first;
    errand.earlier = std::exchange(errand.lane->second.last, &errand);
  }
  if (errand.earlier != nullptr) {
    errand.earlier->later = &errand;
  } else {
    make_ready(errand);
  }
  return errand;
}

Errand* Lanes::find(Order order) {
  const auto found = errands_.find(order);
  return found == errands_.end() ? nullptr : &found->second;
}

void Lanes::make_ready(Errand& errand) {
  PAWL_CHECK(errand.earlier == nullptr);
  errand.phase = Errand::Phase::ready;
  if (errand.first_failure == 0) {
    untried_.emplace_hint(untried_.end(), errand.order);
  } else {
    tried_.emplace(errand.ticket, errand.order);
  }
}

Errand* Lanes::next_ready(Prefer prefer, Order end) {
  const bool untried = !untried_.empty() && *untried_.begin() < end;
  if (!untried || prefer == Prefer::tried) {
    const auto tried = std::ranges::find_if(tried_, [end](const auto& entry) { return entry.second < end; });
    if (tried != tried_.end()) return find(tried->second);
  }
  return untried ? find(*untried_.begin()) : nullptr;
}

void Lanes::set_phase(Errand& errand, Errand::Phase phase) {
  if (std::exchange(errand.phase, phase) != Errand::Phase::ready) return;
  if (errand.first_failure == 0) {
    untried_.erase(errand.order);
  } else {
    tried_.erase({errand.ticket, errand.order});
  }
}

void Lanes::remove(Errand& errand) {
  set_phase(errand, Errand::Phase::away);
  if (errand.earlier != nullptr) errand.earlier->later = errand.later;
  if (errand.later != nullptr) {
    errand.later->earlier = errand.earlier;
    if (errand.earlier == nullptr) make_ready(*errand.later);
  } else if (errand.earlier != nullptr) {
    errand.lane->second.last = errand.earlier;
  } else if (errand.lane != nullptr) {
    lanes_.erase(lanes_.find(errand.lane->first));
  }
  errands_.erase(Order{errand.order});
}

}  // namespace pawl::detail
