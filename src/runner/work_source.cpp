#include "runner/work_source.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/json_text.hpp"
#include "state/incoming.hpp"
#include "state/turns.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_idle_wait = 10ms;

Lease lease_of(const Batch& batch, Row row) { return {.id = batch.claims[row].id, .token = batch.claims[row].token}; }

std::vector<std::int64_t> ids_of(const Batch& batch, Rows rows) {
  std::vector<std::int64_t> ids;
  ids.reserve(rows.size());
  for (const Row row : rows) ids.push_back(batch.claims[row].id);
  return ids;
}

void add_origin(Batch& batch, Entry& entry, const Values& record) {
  entry.shard = static_cast<std::uint32_t>(batch.shards.size());
  batch.shards.push_back({.name = record[0].text(),
                          .partition = record[1].integer(),
                          .file = record[2].text(),
                          .header = record[3].text()});
  entry.offset = record[4].integer();
  entry.line = record[5].integer();
  entry.seq = record[6].integer();
  entry.key = kept_in(batch.arena, record[7]);
  if (!record[8].is_null()) entry.time = Cell{record[8].integer()};
}

}  // namespace

// Tokens count up from a random one of 2^62, so those of two runners do not meet.
WorkSource::WorkSource(const Plan& plan, const World& world, Connection& connection)
    : policy_{plan.policy},
      sequel_{plan.sequel.get()},
      world_{world},
      connection_{connection},
      claimer_{policy_, world.pipeline},
      first_token_{static_cast<std::int64_t>(hash64(world.run + std::to_string(world.seed)) >> 2U)} {}

Result<> WorkSource::rewind(Tx& tx, bool /*take_over*/) {
  stir();
  if (policy_.queue.jobs || policy_.sharing == Sharing::divided) return let_go(tx);
  held_.clear();
  return release_all(tx, world_.pipeline);
}

Result<> WorkSource::let_go(Tx& tx) {
  if (held_.empty() && !in_doubt_) return {};
  held_.clear();
  in_doubt_ = true;  // Until a renewal shows that this committed.
  std::vector<std::int64_t> ids;
  for (const Lease& lease : PAWL_TRY(renew_leases(tx, first_token_, last_token_, {}))) ids.push_back(lease.id);
  PAWL_TRY(release(tx, ids));
  return ids.empty() ? Result<>{} : tx.announce(world_.pipeline);
}

void WorkSource::stir() {
  if (next_poll_ == never) return;  // Its one job has been claimed.
  quiet_ = false;
  idle_polls_ = 0;
  next_poll_ = Instant::min();
}

Result<bool> WorkSource::has_some(bool own_leases) {
  const Instant now = world_.clock.now();
  Tx tx = PAWL_TRY(Tx::begin(connection_, Access::read));
  const Outlook outlook = PAWL_TRY(claimer_.look(tx, own_leases));
  if (claimer_.has_some(outlook, tx.now())) return true;
  plan_next_poll({.outlook = outlook}, tx.now(), now);
  return false;
}

Result<Haul> WorkSource::claim(const Budget& budget, Instant& store_now) {
  const Instant asked_at = world_.clock.now();
  Tx tx = PAWL_TRY(Tx::begin(connection_));
  if (world_.clock.now() - asked_at > 100ms) claimer_.note_lockout();
  store_now = tx.now();
  Haul haul = PAWL_TRY(claimer_.claim(tx, budget, ++last_token_, held_.empty()));
  if (sequel_ != nullptr) PAWL_TRY(sequel_->brief(tx, haul.rows));
  if (const Result<> committed = tx.commit(); !committed) {
    in_doubt_ = true;
    next_renewal_ = {};
    return Failure{committed.error()};
  }
  return haul;
}

Result<Flow> WorkSource::poll(Batch& batch, const Budget& budget) {
  const Instant now = world_.clock.now();
  if (alone_ && !held_.empty()) {
    next_poll_ = now + first_idle_wait;
    return Flow::idle;
  }
  if (std::exchange(failing_, true)) claimer_.note_lockout();
  // On SQLite a write transaction keeps other writers waiting, and a pipeline's takes locks on either store.
  const bool peeks = !policy_.queue.only && (!policy_.queue.jobs || connection_.dialect() == Dialect::sqlite);
  if (peeks && !PAWL_TRY(has_some(budget.drain.has_value()))) return Flow::end;
  Instant store_now{};
  const Haul haul = PAWL_TRY(claim(budget, store_now));
  plan_next_poll(haul, store_now, now);
  if (haul.rows.empty()) return quiet_ ? Flow::end : Flow::idle;

  if (held_.empty() && !in_doubt_) leased_at(now);
  alone_ = claimer_.last_chance(haul.rows.front());
  batch.claimed = true;
  batch.jobs = policy_.queue.jobs;
  if (batch.jobs) batch.shards.push_back({.name = world_.pipeline});
  for (const ClaimedRow& row : haul.rows) {
    add(batch, row);
    if (batch.jobs) world_.meter->timer_delay.observe(store_now - row.run_at);
    held_.insert(held_.end(), {.id = row.id, .token = last_token_});
  }
  return Flow::batch;
}

void WorkSource::plan_next_poll(const Haul& haul, Instant store_now, Instant now) {
  failing_ = false;
  quiet_ = !haul.changed && !haul.hindered;

  if (policy_.queue.only) {
    next_poll_ = never;
    return;
  }
  const auto local = [&](Instant time) {
    return time == never ? never : after(now, std::max(time - store_now, Duration{}));
  };
  const Outlook& outlook = haul.outlook;
  next_due_ = local(std::min(outlook.next_timer, outlook.own_lease_end));
  if (haul.changed) {
    idle_polls_ = 0;
    next_poll_ = now;
    return;
  }
  const Duration longest = haul.hindered ? 50ms : policy_.queue.jobs ? 1s : 250ms;
  next_poll_ = now + (policy_.parks() ? std::min(longest, first_idle_wait * (1 << idle_polls_)) : longest);
  idle_polls_ = std::min(idle_polls_ + 1, 10);
  for (const Instant time : {outlook.next_timer, outlook.first_lease_end}) {
    if (time > store_now) next_poll_ = std::min(next_poll_, local(time));
  }
}

void WorkSource::add(Batch& batch, const ClaimedRow& row) const {
  Arena& arena = batch.arena;
  const Cell turn = row.turn ? Cell{arena.copy(*row.turn)} : Cell{};
  Entry entry{.raw = arena.copy(row.payload ? *row.payload : std::string_view{}), .deleted = !row.payload};
  if (batch.jobs) {
    entry.key = turn;
    entry.offset = row.id;
    if (!row.headers.empty()) entry.headers = arena.copy(pack_pairs(headers_from_json(row.headers)));
  } else {
    entry.headers = arena.copy(row.headers);
    add_origin(batch, entry, row.record);
  }
  const Row added = batch.add(entry);
  batch.verdicts[added].failures = row.spent;
  batch.claims.push_back({.id = row.id,
                          .token = last_token_,
                          .failures = row.spent,
                          .reason = arena.copy(row.reason),
                          .turn = turn,
                          .unique = row.unique,
                          .replay = row.replay,
                          .part_number = row.call_number,
                          .part = {.key = kept_in(arena, row.call_key), .payload = kept_in(arena, row.call_payload)}});
  if (row.obsolete) return batch.finish(added, Outcome::ignored);
  if (Claim& claim = batch.claims.back(); row.wait != 0) {
    batch.of_processes = true;
    claim.family = arena.copy(row.family);
    claim.wait = row.wait;
    claim.retry = row.retry.gaps.empty() ? policy_.retry : row.retry;
    claim.retry.attempts = row.retry.attempts;
  }
  const int attempts = batch.retry_of(added, policy_.retry).attempts;
  if (batch.jobs && !policy_.queue.only && row.spent >= attempts && row.reason == lease_lost) {
    batch.finish(added, Outcome::retry);
    batch.faults[added].error = retry(row.reason).error();
  }
}

void WorkSource::leased_at(Instant now) {
  leased_until_ = after(now, policy_.queue.lease);
  next_renewal_ = after(now, policy_.queue.lease / 3);
}

Result<bool> WorkSource::renew() {
  const Instant now = world_.clock.now();
  std::set<Lease> kept;
  PAWL_TRY(transact(connection_, Access::write, [&](Tx& tx) -> Result<> {
    std::vector<std::int64_t> strays;  // Of claims that we never heard back from.
    for (const Lease& lease : PAWL_TRY(renew_leases(tx, first_token_, last_token_, policy_.queue.lease))) {
      if (held_.contains(lease)) {
        kept.insert(kept.end(), lease);
      } else {
        strays.push_back(lease.id);
      }
    }
    return release(tx, strays);
  }));
  if (std::exchange(in_doubt_, false)) stir();
  leased_at(now);
  const std::size_t lost = held_.size() - kept.size();
  held_ = std::move(kept);
  return lost > 0;
}

Result<Hold> WorkSource::fence(Tx& tx, const Batch& batch, RowList& rows) {
  // Where nothing can fail between the two, one statement does for locking the rows and for removing them.
  removed_ = !policy_.writes && !batch.of_processes && policy_.keep.jobs == Duration{} && !rows.empty() &&
             std::ranges::all_of(rows, [&](Row row) {
               return batch.verdicts[row].outcome == Outcome::done && !batch.claims[row].unique;
             });
  const std::vector<std::int64_t> ids = ids_of(batch, rows);
  const std::vector<Lease> leased =
      PAWL_TRY(removed_ ? remove_leased(tx, ids, batch.claims[rows.front()].token) : hold_leases(tx, ids));
  std::vector<std::int64_t> unique;
  std::erase_if(rows, [&](Row row) {
    const bool ours = std::ranges::binary_search(leased, lease_of(batch, row));
    if (!ours) held_.erase(lease_of(batch, row));
    if (ours && batch.claims[row].unique) unique.push_back(batch.claims[row].id);
    return !ours;
  });
  // Before the handler's own SQL, which may enqueue its successor under the same key.
  if (!unique.empty()) PAWL_TRY(drop_repeats_of(tx, unique));
  return Hold::held;
}

Result<> WorkSource::advance(Tx& tx, const Batch& batch, Rows rows) {
  Keys keys;
  bool unique = false;
  for (const Row row : rows) {
    const Claim& claim = batch.claims[row];
    if (!claim.turn.is_null()) keys.emplace(claim.turn.text());
    unique |= claim.unique;
  }
  if (unique || !keys.empty()) PAWL_TRY(lock_turns(tx));
  if (!removed_) PAWL_TRY(complete(tx, ids_of(batch, rows), batch.jobs && policy_.keep.jobs > Duration{}));
  return pass_turns(tx, keys, world_.pipeline);
}

void WorkSource::acknowledge(const Batch& batch, Rows rows) {
  for (const Row row : rows) held_.erase(lease_of(batch, row));
  stir();
}

}  // namespace pawl::detail
