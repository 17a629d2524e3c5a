#include "state/pipelines.hpp"

#include "core/text.hpp"
#include "core/units.hpp"
#include "state/dead_letters.hpp"

namespace pawl::detail {
namespace {

std::optional<Instant> time_in(const Value& value) {
  return value.is_null() ? std::nullopt : std::optional{instant_of(value.integer())};
}

}  // namespace

Result<> lock_pipeline(Tx& tx, const std::string& name) { return tx.lock("pipeline " + name); }

Result<> register_pipeline(Tx& tx, const std::string& name) {
  PAWL_TRY(tx.execute("INSERT INTO pawl_pipelines (name) VALUES ($1) ON CONFLICT DO NOTHING", {name}));
  return {};
}

Result<std::optional<PipelineRow>> read_pipeline(Tx& tx, const std::string& name) {
  const Table table = PAWL_TRY(tx.query(R"(
    SELECT generation, paused, skip_at, skip_reason, state, reason, blocked_at, run, seen_at, committed_at,
           last_commit, logic, next_seq, done + duplicate + ignored + dead, done, duplicate, ignored, dead
    FROM pawl_pipelines WHERE name = $1)",
                                        {name}));
  if (table.rows.empty()) return std::nullopt;
  const Values& row = table.rows[0];
  return PipelineRow{
      .generation = row[0].integer(),
      .paused = row[1].integer() != 0,
      .skip_at = row[2].text(),
      .skip_reason = row[3].text(),
      .heartbeat = {.state = row[4].text(), .reason = row[5].text(), .blocked_at = row[6].text(), .run = row[7].text()},
      .seen_at = time_in(row[8]),
      .committed_at = time_in(row[9]),
      .last_commit = row[10].text(),
      .logic = row[11].text(),
      .next_seq = row[12].integer(),
      .totals = {.read = row[13].integer(),
                 .done = row[14].integer(),
                 .duplicate = row[15].integer(),
                 .ignored = row[16].integer(),
                 .dead = row[17].integer()}};
}

Result<> note_heartbeat(Tx& tx, const std::string& name, const Heartbeat& heartbeat) {
  PAWL_TRY(tx.execute(
      "UPDATE pawl_pipelines SET state = $2, reason = $3, blocked_at = $4, run = $5, seen_at = $6 WHERE name = $1",
      {name, heartbeat.state, printable(heartbeat.reason), heartbeat.blocked_at, heartbeat.run,
       microseconds_of(tx.now())}));
  return {};
}

Result<> note_commit(Tx& tx, const std::string& name, const CommitNote& note) {
  PAWL_TRY(tx.execute(R"(
    UPDATE pawl_pipelines
    SET last_commit = $2, logic = $3, next_seq = CASE WHEN next_seq > $4 THEN next_seq ELSE $4 END,
        done = done + $5, duplicate = duplicate + $6, ignored = ignored + $7, dead = dead + $8, committed_at = $9,
        skip_at = CASE WHEN $10 THEN '' ELSE skip_at END
    WHERE name = $1)",
                      {name, note.token, note.logic, note.next_seq, note.counts.done, note.counts.duplicate,
                       note.counts.ignored, note.counts.dead, microseconds_of(tx.now()), note.skip_spent}));
  return {};
}

Result<> interrupt_runners(Tx& tx, const std::string& name) {
  PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET generation = generation + 1 WHERE name = $1", {name}));
  PAWL_TRY(tx.execute("UPDATE pawl_revisions SET revision = revision + 1 WHERE pipeline = $1", {name}));
  return release_replays(tx, name);
}

}  // namespace pawl::detail
