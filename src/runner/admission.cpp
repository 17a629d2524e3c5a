#include "runner/admission.hpp"

#include "state/parked.hpp"
#include "state/turns.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {

Admission::Admission(const Plan& plan, const std::string& pipeline, Inbox& inbox)
    : policy_{plan.policy},
      pipeline_{pipeline},
      relation_{narrow(policy_.relation, "pawl_where", policy_.where.text + " _seq", false)},
      filter_{policy_.where.text.empty()
                  ? Sql{}
                  : surround("SELECT _seq FROM pawl_where AS batch WHERE (", policy_.where, ")")},
      inbox_{inbox},
      transform_{policy_},
      looks_up_{plan.sink->asynchronous() && inbox_.enabled()},
      follows_parked_{policy_.calls && !policy_.queue.jobs} {}

void Admission::resume(const PipelineRow& row) {
  next_seq_ = row.next_seq;
  skip_at_ = row.skip_at;
  skip_reason_ = row.skip_reason;
}

void Admission::number(Batch& batch) {
  next_seq_ = batch.first_seq.value_or(next_seq_);
  if (!batch.claimed || batch.jobs) {
    for (Entry& entry : batch.entries) entry.seq = next_seq_++;
  }
  if (batch.size() > batch.faults.size() && !batch.claimed) {
    seen_.resize(batch.seen.size());
    for (std::size_t field = 0; field < seen_.size(); ++field) seen_[field] = seen_[field] || batch.seen[field];
  }
  for (Row row = 0; row < batch.size() && !skip_at_.empty(); ++row) {
    if (batch.position_of(row) != skip_at_) continue;
    skip_at_.clear();
    batch.verdicts[row].skipped = true;
    if (batch.verdicts[row].stage == Stage::fresh)
      batch.fail(row, reject("skipped by an operator", skip_reason_).error());
  }
}

RowResult<Exceptions> Admission::filter(Tx& tx, const Batch& batch, Rows rows) const {
  PAWL_TRY(tx.connection().load(relation_, batch, rows));
  Exceptions ignored;
  for (const Row row : without(rows, PAWL_TRY(tx.select_rows(filter_, batch, rows)))) {
    ignored.emplace_back(row, Error{.outcome = Outcome::ignored});
  }
  return ignored;
}

Result<> Admission::screen(Tx& tx, Batch& batch) {
  if (!filter_.text.empty()) {
    RowResult<Halved> halved =
        halve(tx, batch.fresh_records(), {.attempt = [&](Rows rows) { return filter(tx, batch, rows); }});
    if (!halved) return Failure{halved.error().error};
    for (auto& [row, error] : halved->exceptions) batch.fail(row, std::move(error));
  }
  if (looks_up_) {
    // This takes no lock, and only spares calls: the commit looks again. Repeats within the batch are twins, whose fate
    // depends on the first.
    const Repeats repeats = PAWL_TRY(inbox_.look_up(tx, batch, batch.rows_in(Stage::fresh), Inbox::Scope::store));
    for (const Row row : repeats.duplicates) batch.finish(row, Outcome::duplicate);
    for (const Row row : repeats.conflicts) batch.fail(row, conflict_error(inbox_.id()));
  }
  if (transform_.enabled()) PAWL_TRY(transform_.apply(tx, batch));
  return follows_parked_ && !batch.claimed ? park_followers(tx, batch) : Result<>{};
}

// A record goes behind the parked ones of its key. One that fans out puts each of its parts there itself.
Result<> Admission::park_followers(Tx& tx, Batch& batch) const {
  if (!PAWL_TRY(has_parked(tx, pipeline_))) return {};
  std::map<std::string_view, RowList> lanes;
  for (const Row row : batch.rows_in(Stage::fresh)) {
    if (const Cell lane = batch.lane(row); !lane.is_null() && !batch.fans_out(row)) lanes[lane.text()].push_back(row);
  }
  Keys turns;
  for (const auto& [lane, rows] : lanes) turns.insert(turn_of(pipeline_, lane));
  const Keys held = PAWL_TRY(held_turns(tx, turns));
  for (const auto& [lane, rows] : lanes) {
    if (!held.contains(turn_of(pipeline_, lane))) continue;
    for (const Row row : rows) batch.finish(row, Outcome::snooze);
  }
  return {};
}

Result<> Admission::check(Tx& tx) {
  if (transform_.enabled()) PAWL_TRY(transform_.check(tx));
  if (filter_.text.empty()) return {};
  const Batch none;
  return probe(tx, [&](Rows rows) { return filter(tx, none, rows); });
}

std::vector<std::string> Admission::never_seen() const {
  std::vector<std::string> names;
  for (std::size_t field = 0; field < seen_.size(); ++field) {
    if (!seen_[field]) names.push_back(policy_.relation.columns[field].name);
  }
  return names;
}

}  // namespace pawl::detail
