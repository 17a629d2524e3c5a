#include "jobs/staged_retry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "core/units.hpp"
#include "state/turns.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t stage_size_max = 1'000'000'000;

Result<std::vector<StagedRetry>> read_where(Tx& tx, std::string_view condition, const Values& parameters = {}) {
  const Table table = PAWL_TRY(tx.query(fmt::format(R"(
    SELECT id, action, selection, state, reason, next_size, growth, pause, percent, stage, stage_size, judged_at, retried
    FROM pawl_staged_retries AS retry WHERE {} ORDER BY id)",
                                                    condition),
                                        parameters));
  std::vector<StagedRetry> retries;
  for (const Values& row : table.rows) {
    retries.push_back({.id = row[0].integer(),
                       .action = row[1].text(),
                       .selection = row[2].text(),
                       .state = row[3].text(),
                       .reason = row[4].text(),
                       .staging = {.size = row[5].integer(),
                                   .growth = row[6].integer(),
                                   .pause = Duration{row[7].integer()},
                                   .percent = row[8].real()},
                       .stage = row[9].integer(),
                       .stage_size = row[10].integer(),
                       .judged_at = instant_of(row[11].integer()),
                       .retried = row[12].integer()});
  }
  return retries;
}

constexpr std::string_view has_members =
    "EXISTS (SELECT 1 FROM pawl_work WHERE retry_id = retry.id AND pawl_work.state <> 'done')";

// Whoever follows a retry must be able to read how it ended.
Result<> forget_ended(Tx& tx) {
  PAWL_TRY(tx.execute(fmt::format(R"(
    DELETE FROM pawl_staged_retries AS retry
    WHERE judged_at < $1 AND (state = 'finished' OR (state = 'halted' AND NOT {})))",
                                  has_members),
                      {microseconds_of(tx.now() - std::chrono::days{1})}));
  return {};
}

Result<std::int64_t> enlist(Tx& tx, std::int64_t id, Condition which) {
  which.parameters.emplace_back(id);
  return tx.execute(fmt::format(R"(
    UPDATE pawl_work SET retry_id = ${}, retry_stage = NULL
    WHERE {} AND state = 'dead'
      AND (retry_id IS NULL OR retry_id NOT IN (SELECT id FROM pawl_staged_retries WHERE state = 'running')))",
                                which.parameters.size(), which.sql),
                    which.parameters);
}

}  // namespace

Result<std::optional<StagedRetry>> open_staged_retry(Tx& tx, const Actor& actor, const StagedRetry& wanted,
                                                     Condition which) {
  PAWL_TRY(lock_turns(tx));
  PAWL_TRY(forget_ended(tx));
  const Values name{wanted.action, printable(wanted.selection, SIZE_MAX)};
  const std::vector<StagedRetry> found =
      PAWL_TRY(read_where(tx, "action = $1 AND selection = $2 AND state <> 'finished'", name));
  const Staging staging = wanted.staging;
  StagedRetry retry = found.empty() ? wanted : found.front();
  if (found.empty()) {
    retry.id =
        PAWL_TRY(tx.value("INSERT INTO pawl_staged_retries (action, selection) VALUES ($1, $2) RETURNING id", name))
            .integer();
  }
  const bool was_running = retry.running();
  const std::int64_t added = PAWL_TRY(enlist(tx, retry.id, std::move(which)));
  const std::int64_t next_size = retry.staging.size;
  retry.staging = staging;
  if (was_running) {
    retry.staging.size = next_size;
    PAWL_TRY(save_staged_retry(tx, retry));
  } else {
    // What the halted stage left unfinished is the test of whether things are better now.
    PAWL_TRY(tx.execute("UPDATE pawl_work SET retry_stage = NULL WHERE retry_id = $1 AND retry_stage IS NOT NULL",
                        {retry.id}));
    PAWL_TRY(begin_stage(tx, retry));
    if (!retry.running()) return std::nullopt;
  }
  const char* verb = was_running ? "goes on" : found.empty() ? "began" : "resumed";
  PAWL_TRY(audit(tx, actor,
                 {.action = retry.action,
                  .target = retry.selection,
                  .detail = fmt::format("staged retry {} {} in stage {}, of {}; {} enlisted", retry.id, verb,
                                        retry.stage, retry.stage_size, added)}));
  return retry;
}

Result<std::vector<StagedRetry>> read_staged_retries(Tx& tx, bool halted_too) {
  return read_where(tx, halted_too ? fmt::format("state = 'running' OR (state = 'halted' AND {})", has_members)
                                   : "state = 'running'");
}

Result<std::optional<StagedRetry>> read_staged_retry(Tx& tx, std::int64_t id) {
  const std::vector<StagedRetry> found = PAWL_TRY(read_where(tx, "id = $1", {id}));
  return found.empty() ? std::nullopt : std::optional{found.front()};
}

Result<> save_staged_retry(Tx& tx, const StagedRetry& retry) {
  const Staging& staging = retry.staging;
  PAWL_TRY(
      tx.execute(R"(
    UPDATE pawl_staged_retries
    SET state = $2, reason = $3, next_size = $4, growth = $5, pause = $6, percent = $7, stage = $8, stage_size = $9,
        judged_at = $10, retried = $11
    WHERE id = $1)",
                 {retry.id, retry.state, printable(retry.reason), staging.size, staging.growth, staging.pause.count(),
                  staging.percent, retry.stage, retry.stage_size, microseconds_of(retry.judged_at), retry.retried}));
  return {};
}

// Of incidents, those that have just failed again go last. Dead letters keep their source's order, and so their keys'.
Result<> begin_stage(Tx& tx, StagedRetry& retry) {
  const Table taken = PAWL_TRY(tx.query(work_sql(tx.dialect(), R"(
    UPDATE pawl_work
    SET retry_stage = $3, spent = 0, run_at = $2, state = CASE state WHEN 'dead' THEN {place} ELSE state END
    WHERE id IN (SELECT id FROM pawl_work WHERE retry_id = $1 AND retry_stage IS NULL AND state <> 'done'
                 ORDER BY state = 'dead', CASE job WHEN 1 THEN coalesce(last_failed_at, 0) ELSE seq END, id LIMIT $4)
    RETURNING exclusive_key)"),
                                        {retry.id, microseconds_of(tx.now()), retry.stage + 1, retry.staging.size}));
  PAWL_TRY(pass_turns(tx, keys_in(taken)));
  PAWL_TRY(tx.announce(""));
  retry.state = taken.rows.empty() ? "finished" : "running";
  retry.reason.clear();
  retry.stage += taken.rows.empty() ? 0 : 1;
  retry.stage_size = std::ssize(taken.rows);
  retry.retried += retry.stage_size;
  retry.staging.size = std::min(std::min(retry.staging.size, stage_size_max) * retry.staging.growth, stage_size_max);
  return save_staged_retry(tx, retry);
}

Result<StageCount> count_stage(Tx& tx, const StagedRetry& retry) {
  const Table table = PAWL_TRY(tx.indexed(R"(
    SELECT count(*), count(*) FILTER (WHERE state = 'dead' OR spent > 0),
           count(*) FILTER (WHERE state = 'suspended' AND spent = 0)
    FROM pawl_work WHERE retry_id = $1 AND retry_stage = $2 AND state <> 'done')",
                                          {retry.id, retry.stage}));
  const Values& row = table.rows[0];
  return StageCount{
      .failed = row[1].integer(), .pending = row[0].integer() - row[1].integer(), .suspended = row[2].integer()};
}

Result<std::int64_t> count_held_back(Tx& tx, const StagedRetry& retry) {
  return PAWL_TRY(
             tx.value("SELECT count(*) FROM pawl_work WHERE retry_id = $1 AND retry_stage IS NULL AND state <> 'done'",
                      {retry.id}))
      .integer();
}

Result<std::vector<std::string>> queues_of(Tx& tx, const StagedRetry& retry, bool held_back_too) {
  const Keys queues = keys_in(
      PAWL_TRY(tx.query(fmt::format("SELECT DISTINCT pipeline FROM pawl_work WHERE retry_id = $1 AND {}",
                                    held_back_too ? "(retry_stage = $2 OR retry_stage IS NULL)"
                                                  : "retry_stage = $2 AND state NOT IN ('dead', 'done') AND spent = 0"),
                        {retry.id, retry.stage})));
  return std::vector<std::string>{queues.begin(), queues.end()};
}

}  // namespace pawl::detail
