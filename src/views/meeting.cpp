#include "views/meeting.hpp"

#include <fmt/core.h>

#include "core/units.hpp"
#include "state/persist.hpp"
#include "state/pipelines.hpp"
#include "views/catalog.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_interval = 10ms;
constexpr Duration close_enough = 1s;  // They are if each is where the other was so long ago.
constexpr Duration longest_meeting = 3s;

}  // namespace

Result<bool> is_running(Tx& tx, const std::string& version) {
  const PipelineRow row = PAWL_TRY(read_pipeline(tx, version)).value_or(PipelineRow{});
  return row.pause == PauseState::none && is_alive(row, tx.now());
}

Meeting::Meeting(Terms terms, Connection& connection, Clock& clock)
    : terms_{std::move(terms)}, connection_{connection}, clock_{clock}, deadline_{after(clock.now(), terms_.wait)} {}

Result<Meeting::Sighting> Meeting::look(Tx& tx) const {
  Sighting sighting{.at = clock_.now()};
  sighting.old = PAWL_TRY(load_positions(tx, terms_.old));
  sighting.next = PAWL_TRY(load_positions(tx, terms_.next));
  sighting.old_runs = PAWL_TRY(is_running(tx, terms_.old));
  sighting.next_runs = PAWL_TRY(is_running(tx, terms_.next));
  return sighting;
}

std::pair<Shortfalls, Shortfalls> Meeting::distance(const Sighting& now, const Sighting& then) const {
  const auto is_gone = [this](const Shortfall& shortfall) { return shortfall.target.is_gone(terms_.directory); };
  Shortfalls old = terms_.exact ? shortfalls(now.old, then.next) : Shortfalls{};
  Shortfalls next = shortfalls(now.next, then.old);
  std::erase_if(old, is_gone);
  if (terms_.accepts_gaps) std::erase_if(next, is_gone);
  return {std::move(old), std::move(next)};
}

Result<bool> Meeting::together(Tx& tx) const {
  const Sighting now = PAWL_TRY(look(tx));
  const auto [old, next] = distance(now, now);
  return old.empty() && next.empty();
}

Failure Meeting::apart(const std::string& version, const Shortfalls& behind, bool runs) const {
  return unavailable(fmt::format(
      R"("{}" is behind "{}" by {}{})", version, version == terms_.old ? terms_.next : terms_.old,
      describe(behind, terms_.directory),
      runs ? fmt::format(" after waiting {}; see `pawl view list`, or raise --wait", duration_text(terms_.wait))
           : " and is not running; let it catch up with `pawl run`"));
}

Result<> Meeting::call_if_close(const Sighting& now) {
  if (now.at < called_until_) return {};
  if (now.old_runs && now.next_runs) {
    if (!earlier_) {
      earlier_ = now;
      return {};
    }
    const auto [old, next] = distance(now, *earlier_);
    if (!old.empty() || !next.empty()) return {};
    const Duration chase = now.at - earlier_->at;
    earlier_.reset();
    if (chase > close_enough) return {};
  }
  PAWL_TRY(persist(connection_, Access::write,
                   [this](Tx& tx) { return call_meeting(tx, terms_.old, terms_.next, length_); }));
  // One that stands still is easily overtaken, so a meeting with it is renewed before it ends.
  called_until_ = now.at + (now.old_runs && now.next_runs ? length_ : length_ / 2);
  length_ = std::min(2 * length_, longest_meeting);
  return {};
}

Result<> Meeting::await() {
  for (;; clock_.sleep_until(clock_.now() + look_interval)) {
    const Sighting now = PAWL_TRY(persist(connection_, Access::snapshot, [this](Tx& tx) { return look(tx); }));
    const auto [old, next] = distance(now, now);
    if (old.empty() && next.empty()) return {};
    const bool late = now.at >= deadline_;
    if (!next.empty() && (late || !now.next_runs)) return apart(terms_.next, next, now.next_runs);
    if (!old.empty() && (late || !now.old_runs)) return apart(terms_.old, old, now.old_runs);
    PAWL_TRY(call_if_close(now));
  }
}

void Meeting::adjourn() {
  if (std::exchange(called_until_, {}) == Instant{}) return;
  static_cast<void>(
      transact(connection_, Access::write, [this](Tx& tx) { return call_meeting(tx, terms_.old, terms_.next, {}); }));
}

}  // namespace pawl::detail
