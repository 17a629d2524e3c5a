#include "runner/claimer.hpp"

#include <algorithm>

#include "state/incoming.hpp"
#include "state/pipelines.hpp"
#include "state/turns.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;
using ClaimedRows = std::vector<ClaimedRow>;

constexpr std::size_t heads_max = 500;
// Claims wait for the admission of what might go first, but not for ever behind a flood.
constexpr int admissions_before_claims = 40;

void append(ClaimedRows& all, ClaimedRows more) { std::ranges::move(more, std::back_inserter(all)); }

Result<> keep_first(Tx& tx, ClaimedRows& rows, std::size_t count) {
  std::vector<std::int64_t> ids;
  for (std::size_t i = count; i < rows.size(); ++i) ids.push_back(rows[i].id);
  rows.resize(count);
  return release(tx, ids);
}

// Keeps rows until `bytes` are used up, and reads their payloads.
Result<> fit(Tx& tx, ClaimedRows& rows, std::size_t& bytes) {
  std::size_t count = 0;
  for (; count < rows.size() && bytes > 0; ++count) {
    ClaimedRow& row = rows[count];
    bytes -= std::min(bytes, row.size.value_or(0) + row.call_size);
    PAWL_TRY(read_payloads(tx, row));
  }
  return keep_first(tx, rows, count);
}

}  // namespace

Result<Outlook> Claimer::look(Tx& tx, bool own_leases) const {
  return read_outlook(tx, queue_, policy_.queue.priorities, own_leases);
}

bool Claimer::has_chores(const Outlook& outlook, Instant now) const {
  const Queueing& queue = policy_.queue;
  return outlook.next_timer <= now || outlook.first_lease_end <= now || (queue.jobs && outlook.unordered) ||
         (queue.ageing > Duration{} && outlook.ready && next_ageing_ <= now);
}

bool Claimer::has_some(const Outlook& outlook, Instant now) const {
  return outlook.ready || (policy_.queue.jobs && outlook.incoming) || has_chores(outlook, now);
}

bool Claimer::last_chance(const ClaimedRow& row) const {
  const int attempts = own_or(row.retry, policy_.retry).attempts;
  return policy_.queue.jobs && row.spent > 0 && row.spent + 1 == attempts && row.reason == lease_lost;
}

Result<Haul> Claimer::claim(Tx& tx, const Budget& budget, std::int64_t token, bool idle) {
  const Queueing& queue = policy_.queue;
  const ClaimRequest request{.queue = queue_,
                             .jobs = queue.jobs,
                             .limit = one_by_one_ ? 1 : budget.records,
                             .token = token,
                             .lease = queue.lease,
                             .priorities = queue.priorities,
                             .after = budget.probing ? last_probed_ : Rank{}};
  std::size_t bytes = std::max<std::size_t>(budget.bytes, 1);
  Haul haul;
  if (queue.only) {
    haul.rows.push_back(PAWL_TRY(claim_job(tx, request, *queue.only)));
    PAWL_TRY(fit(tx, haul.rows, bytes));
    return haul;
  }
  if (!queue.jobs) PAWL_TRY(lock_pipeline(tx, queue_));
  haul.outlook = PAWL_TRY(look(tx, budget.drain.has_value()));
  if (const Instant end = haul.outlook.first_lease_end;
      std::exchange(locked_out_, false) && end <= tx.now() && std::exchange(spared_lease_end_, end) != end) {
    spared_until_ = tx.now() + (queue.lease / 5);
  }
  if (queue.jobs) {
    PAWL_TRY(claim_jobs(tx, request, idle, haul));
    put_in_order(haul.rows);
    PAWL_TRY(single_out(tx, idle, haul));
    last_probed_ = {};
    if (budget.probing && !haul.rows.empty())
      last_probed_ = {.precedence = haul.rows.back().precedence, .id = haul.rows.back().id};
    PAWL_TRY(fit(tx, haul.rows, bytes));
  } else if (!haul.outlook.paused) {
    PAWL_TRY(claim_records(tx, request, bytes, haul));
    put_in_order(haul.rows);
  }
  haul.hindered |= haul.outlook.ready && haul.rows.empty();
  haul.changed |= !haul.rows.empty();
  return haul;
}

Result<> Claimer::do_chores(Tx& tx, Haul& haul) {
  const Instant now = tx.now();
  if (haul.outlook.first_lease_end <= now) {
    if (now < spared_until_) {
      haul.hindered = true;
    } else {
      haul.changed |= PAWL_TRY(expire_leases(tx));
    }
  }
  if (haul.outlook.next_timer <= now) {
    PAWL_TRY(fire_timers(tx, queue_));
    haul.changed = true;
  }
  if (const Duration ageing = policy_.queue.ageing; ageing > Duration{} && next_ageing_ <= now) {
    const bool more = ageing < now.time_since_epoch() && PAWL_TRY(age_jobs(tx, queue_, now - ageing));
    next_ageing_ = more ? now : now + std::min<Duration>(ageing / 4, 1s);
  }
  return {};
}

Result<> Claimer::claim_jobs(Tx& tx, ClaimRequest request, bool idle, Haul& haul) {
  Outlook& outlook = haul.outlook;
  bool locked = false;
  bool alone = has_chores(outlook, tx.now());
  if (alone || outlook.incoming) {
    locked = PAWL_TRY(alone ? try_lock_turns(tx) : try_share_turns(tx));
    if (!locked && idle && !outlook.ready) {
      PAWL_TRY(lock_turns(tx));
      outlook = PAWL_TRY(look(tx, true));
      locked = alone = true;
    }
    haul.hindered = !locked;
  }
  if (locked && alone) PAWL_TRY(do_chores(tx, haul));
  if (locked && outlook.unordered) {
    haul.changed = true;
    admissions_in_a_row_ =
        PAWL_TRY(admit(tx, queue_)) ? std::min(admissions_in_a_row_, admissions_before_claims) + 1 : 0;
    if (admissions_in_a_row_ > 0 && admissions_in_a_row_ <= admissions_before_claims) return {};
  }

  const auto take = [&](PriorityRange precedence) -> Result<> {
    if (request.limit == 0 || precedence.min > precedence.max || !(outlook.ready || haul.changed)) return {};
    ClaimedRows rows = PAWL_TRY(claim_ready(tx, request, precedence));
    request.limit -= rows.size();
    append(haul.rows, std::move(rows));
    return {};
  };
  const auto [lowest, highest] = request.priorities;
  if (highest < aged) PAWL_TRY(take({.min = aged, .max = aged}));
  if (locked && outlook.incoming && !outlook.unordered) {
    // The arrivals all have the type's own priority, so they go behind the jobs that have as much.
    PAWL_TRY(take({.min = std::max(lowest, outlook.priority), .max = highest}));
    if (request.limit == 0) return {};
    Admitted admitted = PAWL_TRY(admit_and_claim(tx, request));
    const bool more = admitted.count == request.limit;
    request.limit -= admitted.claimed.size();
    append(haul.rows, std::move(admitted.claimed));
    if (request.limit > 0 && more) PAWL_TRY(admit_plain(tx));
    outlook.ready |= admitted.count == 0 || more;  // Whoever was quicker may have put some in line.
    if (!outlook.ready && !haul.changed) {
      haul.changed = true;
      return {};
    }
    haul.changed |= admitted.count > 0;
  }
  return take(request.priorities);
}

Result<> Claimer::single_out(Tx& tx, bool idle, Haul& haul) {
  const auto risky = std::ranges::find_if(haul.rows, [this](const ClaimedRow& row) { return last_chance(row); });
  one_by_one_ = risky != haul.rows.end();
  if (!one_by_one_) return {};
  const std::size_t before = risky - haul.rows.begin();
  if (before == 0 && !idle) haul.changed = false;
  haul.hindered = true;
  return keep_first(tx, haul.rows, before == 0 && idle ? 1 : before);
}

Result<> Claimer::claim_records(Tx& tx, ClaimRequest request, std::size_t bytes, Haul& haul) {
  PAWL_TRY(lock_turns(tx));
  PAWL_TRY(do_chores(tx, haul));
  const std::size_t limit = request.limit;
  request.limit = std::min(limit, heads_max);
  haul.rows = PAWL_TRY(claim_ready(tx, request, {}));
  put_in_order(haul.rows);
  PAWL_TRY(fit(tx, haul.rows, bytes));

  // A key's backlog goes in runs, or each of its records would cost two commits. One that has failed goes alone.
  const std::size_t heads = haul.rows.size();
  request.limit = heads == 0 ? 0 : std::min(heads_max, (limit - heads) / heads);
  for (std::size_t i = 0; i < heads && request.limit > 0 && bytes > 0; ++i) {
    const ClaimedRow& head = haul.rows[i];
    if (!head.turn || head.spent > 0) continue;
    ClaimedRows run = PAWL_TRY(claim_behind(tx, request, *head.turn));
    PAWL_TRY(fit(tx, run, bytes));
    if (!run.empty()) PAWL_TRY(move_head(tx, head.id, run.back().id));
    append(haul.rows, std::move(run));
  }
  return {};
}

}  // namespace pawl::detail
