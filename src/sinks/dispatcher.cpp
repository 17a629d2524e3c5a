#include "sinks/dispatcher.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "core/hash.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;
using Phase = Errand::Phase;

constexpr std::size_t result_bytes_max = std::size_t{32} << 20U;

constexpr Duration probe_lead = 500ms;
constexpr Duration shed_interval = 250ms;
constexpr Duration shed_after = 1s;
constexpr std::size_t known_failures_max = 10'000;

Witness witness_of(const Errand& errand, const Error& error) {
  const auto& [batch, row] = errand.place;
  const std::uint64_t record = hash64(batch->position_of(row));
  return {.record = record,
          .lane = errand.lane != nullptr ? hash64(errand.lane->first) : record,
          .first_failure = errand.first_failure,
          .has_followers = errand.later != nullptr,
          .charged = errand.failures > 0,
          .same_reason = errand.failures > 0 && batch->claimed && batch->claims[row].reason.starts_with(error.message)};
}

}  // namespace

Dispatcher::Dispatcher(DispatchOptions options)
    : options_{std::move(options)},
      maker_{options_.relation, options_.read, options_.with_fields},
      diagnosis_{options_.seed},
      rate_{options_.rate} {
  options_.meter->workers = options_.concurrency;
  show_load();
}

void Dispatcher::show_load() const {
  Meter& meter = *options_.meter;
  const Errand* oldest = calls_.empty() ? nullptr : calls_.begin()->second;
  const bool is_job = options_.jobs && oldest != nullptr && oldest->place.batch != nullptr;
  meter.busy_workers = static_cast<int>(calls_.size());
  meter.oldest_call_at = oldest != nullptr ? oldest->called_at : never;
  meter.oldest_call_job = is_job ? oldest->place.batch->entries[oldest->place.row].offset : 0;
  meter.lone = lanes_.ready() + calls_.size() + suspects_.size() <= 1;
}

void Dispatcher::start(Batch& batch, Rows rows) {
  for (const Row row : rows) {
    Errand* errand = lanes_.find(order_of(batch, row));
    if (errand != nullptr) {
      lanes_.make_ready(*errand);
    } else {
      const auto known = known_failures_.extract(batch.entries[row].offset);
      errand = &lanes_.add(batch, row, known.empty() ? 0 : known.mapped());
    }
    errand->failures = batch.verdicts[row].failures;
  }
}

void Dispatcher::drop(Errand& errand) {
  if (errand.phase == Phase::suspect)
    std::erase_if(suspects_, [&](const Suspect& s) { return s.order == errand.order; });
  jobs_held_since_.erase(errand.order);
  if (errand.phase != Phase::calling) return lanes_.remove(errand);
  if (std::exchange(errand.place, {}).batch != nullptr) unwanted_.push_back(errand.ticket);
}

// For a record that is dead.
void Dispatcher::bar_from(const Batch& batch, Row row) {
  if (options_.stops && batch.may_stop_at(row)) barrier_ = std::min(barrier_, order_of(batch, row));
}

void Dispatcher::give_up(const Batch& batch, Row row) {
  const Order order = order_of(batch, row);
  const Verdict& verdict = batch.verdicts[row];
  if (verdict.stage == Stage::finished && is_dead(verdict.outcome)) bar_from(batch, row);
  std::erase_if(settled_, [&](const Settled& one) { return one.place.batch == &batch && one.place.row == row; });
  if (Errand* errand = lanes_.find(order)) drop(*errand);
}

std::vector<Place> Dispatcher::withdraw(const Batch& batch, Row row) {
  std::vector<Place> followers;
  Errand* errand = lanes_.find(order_of(batch, row));
  if (errand == nullptr) return followers;
  while (errand->later != nullptr) {
    followers.push_back(errand->later->place);
    drop(*errand->later);
  }
  drop(*errand);
  return followers;
}

void Dispatcher::abandon() {
  suspects_.clear();
  settled_.clear();
  result_sizes_.clear();
  result_bytes_ = 0;
  barrier_ = UINT64_MAX;
  for (auto next = lanes_.all().begin(); next != lanes_.all().end();) drop((next++)->second);
}

bool Dispatcher::busy() const {
  if (!calls_.empty() || !settled_.empty()) return true;
  return !winding_down_ && (lanes_.ready() > 0 || !suspects_.empty());
}

std::size_t Dispatcher::appetite(Instant now, std::size_t spare) {
  if (winding_down_ || barrier_ == 0 || now + probe_lead < diagnosis_.not_before()) return 0;
  if (stalled_) spare = 0;
  if (outage() && options_.jobs) return calls_.empty() && lanes_.ready() == 0 ? 1 : 0;  // In time for the next probe.
  if (outage()) {  // One record that has not failed yet.
    const Errand* next = lanes_.next_ready(Lanes::Prefer::untried, barrier_);
    return calls_.empty() && (next == nullptr || next->first_failure != 0) ? 1 : 0;
  }
  const std::size_t free = static_cast<std::size_t>(options_.concurrency) - calls_.size();
  const std::size_t wanted = std::min(free + spare, rate_.allowance(now + options_.grace / 4));
  // Claims are worth making in bulk, so it waits until half of the spare ones are gone.
  return lanes_.ready() >= wanted || lanes_.ready() > free + (spare / 2) ? 0 : wanted - lanes_.ready();
}

void Dispatcher::take(Reply reply, Instant now) {
  const auto call = calls_.extract(reply.ticket);
  PAWL_CHECK(!call.empty());
  stalled_ = false;
  Errand& errand = *call.mapped();
  options_.meter->sink.observe(now - errand.called_at);
  lanes_.set_phase(errand, Phase::away);
  if (errand.place.batch == nullptr) return lanes_.remove(errand);

  const Outcome outcome = reply.error.outcome;
  if (outcome == Outcome::retry || outcome == Outcome::unavailable) return fail(errand, std::move(reply), now);
  options_.meter->failed_attempts.clear();
  diagnosis_.answered(reply.ticket);
  charge_suspects(reply.ticket);
  if (is_open(outcome) || is_dead(outcome)) return settle(errand, std::move(reply.error), now);
  succeed(errand, std::move(reply), now);
}

void Dispatcher::succeed(Errand& errand, Reply reply, Instant now) {
  if (reply.result && errand.order >= first_unclaimed)
    result_bytes_ += result_sizes_[errand.order] = reply.result->size();
  settled_.push_back(
      {.place = errand.place, .error = std::move(reply.error), .result = std::move(reply.result), .at = now});
  drop(errand);
}

void Dispatcher::fail(Errand& errand, Reply reply, Instant now) {
  options_.meter->failed_attempts.add();
  if (errand.first_failure == 0) errand.first_failure = reply.ticket;
  switch (diagnosis_.failed(reply, witness_of(errand, reply.error), errand.place, now)) {
    case Diagnosis::Finding::own: return settle(errand, std::move(reply.error), now);
    case Diagnosis::Finding::suspect:
      lanes_.set_phase(errand, Phase::suspect);
      reply.error.outcome = Outcome::retry;
      suspects_.push_back(
          {.order = errand.order, .error = std::move(reply.error), .at = now, .last_call = last_ticket_});
      return;
    case Diagnosis::Finding::outage:
      for (const Suspect& suspect : std::exchange(suspects_, {})) lanes_.make_ready(*lanes_.find(suspect.order));
      return options_.jobs ? give_back(errand, now) : lanes_.make_ready(errand);
  }
}

// In the queue it is within reach of operators, and of nodes that are better off.
void Dispatcher::give_back(Errand& errand, Instant now) {
  if (known_failures_.size() >= known_failures_max) known_failures_.clear();
  const auto& [batch, row] = errand.place;
  if (errand.first_failure != 0) known_failures_[batch->entries[row].offset] = errand.first_failure;
  settle(errand, {.outcome = Outcome::snooze, .message = "given back", .after = Duration{}}, now);
}

void Dispatcher::settle(Errand& errand, Error error, Instant now) {
  const Outcome outcome = error.outcome;
  if (outcome == Outcome::fatal) barrier_ = 0;
  if (!is_open(outcome)) bar_from(*errand.place.batch, errand.place.row);
  settled_.push_back({.place = errand.place, .error = std::move(error), .at = now});
  lanes_.set_phase(errand, Phase::away);
  if (!is_open(outcome)) drop(errand);
}

void Dispatcher::charge_suspects(Ticket answered) {
  for (; !suspects_.empty() && suspects_.front().last_call < answered; suspects_.pop_front()) {
    Suspect& suspect = suspects_.front();
    settle(*lanes_.find(suspect.order), std::move(suspect.error), suspect.at);
  }
}

Instant Dispatcher::drive(Handler& handler, Instant now) {
  for (const Ticket ticket : std::exchange(unwanted_, {})) handler.cancel(ticket);
  if (lanes_.size() == 0) diagnosis_.lapse(now);
  const Instant shed = shed_jobs(now);
  const Instant next_call = winding_down_ ? never : launch(handler, now);
  const Instant judgement = judge_suspects(now);
  show_load();
  return std::min({shed, next_call, judgement});
}

Instant Dispatcher::launch(Handler& handler, Instant now) {
  const Order end = first_barred();
  while (std::ssize(calls_) < options_.concurrency && (!outage() || calls_.empty())) {
    Errand* errand = lanes_.next_ready(suspects_.empty() ? Lanes::Prefer::tried : Lanes::Prefer::untried, end);
    if (errand == nullptr) {
      if (rate_.allowance(now - options_.grace) > 0) rate_.idle();
      break;
    }
    if (now < diagnosis_.not_before()) return diagnosis_.not_before();
    if (rate_.allowance(now) == 0) return rate_.next();
    // A process that was frozen must not begin what another may have claimed since.
    if (now >= leased_until_ && lanes_.all().begin()->first < first_unclaimed) break;
    if (outage() && (diagnosis_.probe(last_ticket_ + 1) || options_.jobs))
      errand = lanes_.next_ready(Lanes::Prefer::untried, end);

    Result<Call> call = maker_.make(*errand->place.batch, errand->place.row);
    if (!call) {
      settle(*errand, reject(call.error().message).error(), now);
      return now;
    }
    call->attempt = errand->failures + 1;
    rate_.spend(now);
    lanes_.set_phase(*errand, Phase::calling);
    errand->ticket = ++last_ticket_;
    errand->called_at = now;
    calls_.emplace(errand->ticket, errand);
    handler.submit(errand->ticket, *std::move(call));
  }
  return never;
}

// Results wait in memory while an earlier record is not through. Past a limit, only such records are called.
Order Dispatcher::first_barred() {
  if (result_sizes_.empty()) return barrier_;
  const auto first_open = lanes_.all().lower_bound(first_unclaimed);
  while (!result_sizes_.empty() &&
         (first_open == lanes_.all().end() || result_sizes_.begin()->first < first_open->first)) {
    result_bytes_ -= result_sizes_.extract(result_sizes_.begin()).mapped();
  }
  return result_bytes_ > result_bytes_max ? std::min(barrier_, result_sizes_.begin()->first) : barrier_;
}

// With no call left that could clear them, the suspects are at fault.
Instant Dispatcher::judge_suspects(Instant now) {
  if (suspects_.empty()) return never;
  const Ticket last_call = suspects_.front().last_call;
  if (!winding_down_ && lanes_.next_ready(Lanes::Prefer::untried, first_barred()) != nullptr) return never;
  if (std::ranges::any_of(calls_, [last_call](const auto& call) { return call.first > last_call; })) return never;
  if (const Instant due = suspects_.back().at + options_.grace; now < due) return due;
  charge_suspects(UINT64_MAX);
  return now;
}

// Gives back the jobs that cannot begin.
Instant Dispatcher::shed_jobs(Instant now) {
  if (lanes_.ready() == 0 || !options_.jobs) return never;
  if (now < next_shed_) return next_shed_;
  Instant next = next_shed_ = now + shed_interval;
  for (auto& [order, errand] : lanes_.all()) {
    if (errand.phase != Phase::ready) continue;
    const Instant due = jobs_held_since_.try_emplace(order, now).first->second + shed_after;
    if (due > now) continue;
    give_back(errand, now);
    stalled_ = true;
    next = now;
  }
  return next;
}

}  // namespace pawl::detail
