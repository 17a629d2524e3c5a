#include "state/pipelines.hpp"

#include "core/nullable.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "state/leases.hpp"

namespace pawl::detail {
namespace {

std::string pipeline_lock(const std::string& name) { return "pipeline " + name; }

}  // namespace

Result<> lock_pipeline(Tx& tx, const std::string& name) { return tx.lock(pipeline_lock(name)); }
Result<> lock_pipeline_before_next(Tx& tx, const std::string& name) { return tx.lock_before_next(pipeline_lock(name)); }

Result<> register_pipeline(Tx& tx, const std::string& name) {
  PAWL_TRY(tx.execute("INSERT INTO pawl_pipelines (name) VALUES ($1) ON CONFLICT DO NOTHING", {name}));
  return {};
}

Result<std::optional<PipelineRow>> read_pipeline(Tx& tx, const std::string& name) {
  const Table table = PAWL_TRY(tx.query(R"(
    SELECT generation, paused, skip_at, skip_reason, state, reason, blocked_at, run, seen_at, committed_at,
           last_commit, logic, next_seq, done + duplicate + ignored + dead, done, duplicate, ignored, dead, retried, owner,
           stop_took
    FROM pawl_pipelines WHERE name = $1)",
                                        {name}));
  if (table.rows.empty()) return std::nullopt;
  const Values& row = table.rows[0];
  return PipelineRow{
      .generation = row[0].integer(),
      .pause = static_cast<PauseState>(row[1].integer()),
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
                 .dead = row[17].integer(),
                 .retried = row[18].integer()},
      .owner = row[19].text(),
      .stop_took = row[20].is_null() ? std::nullopt : std::optional{Duration{row[20].integer()}}};
}

Result<> set_owner(Tx& tx, const std::string& name, const std::string& run) {
  PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET owner = $2 WHERE name = $1", {name, run}));
  return {};
}

Result<> set_pause(Tx& tx, const std::string& name, PauseState pause) {
  PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET paused = $2 WHERE name = $1", {name, int{std::to_underlying(pause)}}));
  return {};
}

Result<> confirm_pause(Tx& tx, const std::string& name) {
  PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET paused = 1 WHERE name = $1 AND paused <> 0", {name}));
  return {};
}

bool is_active(const Heartbeat& heartbeat) {
  return heartbeat.state == "starting" || heartbeat.state == "running" || heartbeat.state == "stopping";
}

bool is_alive(const PipelineRow& row, Instant now) {
  return is_active(row.heartbeat) && now - row.seen_at.value_or(now) <= heartbeat_patience;
}

Result<> note_heartbeat(Tx& tx, const std::string& name, const Heartbeat& heartbeat) {
  PAWL_TRY(tx.execute(
      R"(UPDATE pawl_pipelines SET state = $2, reason = $3, blocked_at = $4, run = $5, seen_at = $6
         WHERE name = $1 AND (owner IN ('', $5) OR $2 = 'failed'))",
      {name, heartbeat.state, printable(heartbeat.reason), heartbeat.blocked_at, heartbeat.run,
       microseconds_of(tx.now())}));
  return {};
}

Result<> note_commit(Tx& tx, const std::string& name, const CommitNote& note) {
  PAWL_TRY(tx.indexed(
      R"(
    UPDATE pawl_pipelines SET last_commit = $2, logic = $3, next_seq = CASE WHEN next_seq > $4 THEN next_seq ELSE $4 END,
        done = done + $5, duplicate = duplicate + $6, ignored = ignored + $7, dead = dead + $8, committed_at = $9,
        retried = retried + $11, skip_at = CASE WHEN $10 THEN '' ELSE skip_at END
    WHERE name = $1)",
      {name, note.token, note.logic, note.next_seq, note.counts.done, note.counts.duplicate, note.counts.ignored,
       note.counts.dead, microseconds_of(tx.now()), note.skip_spent, note.counts.retried}));
  return {};
}

Result<> interrupt_runners(Tx& tx, const std::string& name) {
  PAWL_TRY(tx.execute("UPDATE pawl_pipelines SET generation = generation + 1 WHERE name = $1", {name}));
  PAWL_TRY(tx.execute("UPDATE pawl_revisions SET revision = revision + 1 WHERE pipeline = $1", {name}));
  return release_all(tx, name);
}

}  // namespace pawl::detail
