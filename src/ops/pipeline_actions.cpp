#include "ops/pipeline_actions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <thread>

#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"
#include "sinks/sinks.hpp"
#include "sources/file_position.hpp"
#include "state/parked.hpp"
#include "state/pipelines.hpp"
#include "state/work.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

// Pipelines that only the store knows count too: they may be a program's, or have been taken out of the settings.
Result<PipelineRow> lock_row(const Desk& desk, Tx& tx, const std::string& name) {
  if (name.starts_with(job_prefix)) return desk.unknown_pipeline(name);
  PAWL_TRY(lock_pipeline(tx, name));
  if (desk.find(name) != nullptr) PAWL_TRY(register_pipeline(tx, name));
  const std::optional<PipelineRow> row = PAWL_TRY(read_pipeline(tx, printable(name)));
  if (!row) return desk.unknown_pipeline(name);
  return *row;
}

Result<PipelineRow> take_hold(const Desk& desk, Tx& tx, const std::string& name) {
  PipelineRow row = PAWL_TRY(lock_row(desk, tx, name));
  PAWL_TRY(interrupt_runners(tx, name));
  return row;
}

// Gives a live handler's runner time to finish its open calls and commit them. Returns whether the pause still stands.
Result<bool> await_pause(Desk& desk, const std::string& name) {
  const Instant deadline = after(steady_clock().now() + 1s, desk.settings().shutdown_timeout);
  const auto is_busy = [&name](Tx& tx) -> Result<bool> {
    const std::optional<PipelineRow> row = PAWL_TRY(read_pipeline(tx, name));
    return row && row->pause == PauseState::asked && is_alive(*row, tx.now());
  };
  while (steady_clock().now() < deadline && PAWL_TRY(desk.transact(Access::read, is_busy)))
    std::this_thread::sleep_for(20ms);
  return desk.transact(Access::write, [&](Tx& tx) -> Result<bool> {
    if (PAWL_TRY(lock_row(desk, tx, name)).pause == PauseState::none) return false;
    PAWL_TRY(interrupt_runners(tx, name));
    PAWL_TRY(confirm_pause(tx, name));
    return true;
  });
}

// `change` returns the detail for the audit trail.
template <class Change>
Result<Deed> act(Desk& desk, const std::string& verb, const std::string& name, const Change& change) {
  return desk.transact(Access::write, [&](Tx& tx) -> Result<Deed> {
    const PipelineRow row = PAWL_TRY(take_hold(desk, tx, name));
    Deed deed{.action = "pipeline " + verb, .target = name, .detail = PAWL_TRY(change(tx, row))};
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return deed;
  });
}

std::vector<std::string> tables_of(const Pipeline& pipeline) {
  std::vector<std::string> tables = pipeline.owns;
  const auto* sink = std::get_if<TableSink>(&pipeline.sink);
  if (sink != nullptr && std::ranges::count(tables, sink->table) == 0) tables.insert(tables.begin(), sink->table);
  return tables;
}

Result<> refuse_if_shared(const Desk& desk, const std::vector<std::string>& names, const std::string& table) {
  for (const Pipeline& other : desk.settings().pipelines) {
    const auto is_it = [&table](const std::string& theirs) { return same_letters(theirs, table); };
    if (std::ranges::count(names, other.name) == 0 && std::ranges::any_of(tables_of(other), is_it)) {
      return fatal(fmt::format(R"(the pipeline "{0}" also writes to "{1}", and would lose its rows; name "{0}" too)",
                               other.name, table));
    }
  }
  return {};
}

Result<> wipe_table(Tx& tx, const std::string& table, Wipe wipe) {
  if (PAWL_TRY(tx.columns_of(table)).empty()) return {};
  PAWL_TRY(tx.execute((wipe == Wipe::reset ? "DELETE FROM " : "DROP TABLE ") + quote_table(table, tx.dialect())));
  return {};
}

Result<> wipe_state(Tx& tx, const std::string& name, Wipe wipe) {
  for (const char* table : {"pawl_checkpoints", "pawl_inbox", "pawl_work", "pawl_key_history"}) {
    PAWL_TRY(tx.execute(fmt::format("DELETE FROM {} WHERE pipeline = $1", table), {name}));
  }
  PAWL_TRY(tx.execute(wipe == Wipe::drop ? "DELETE FROM pawl_pipelines WHERE name = $1" : R"(
    UPDATE pawl_pipelines
    SET skip_at = '', blocked_at = '', reason = '', state = CASE state WHEN 'failed' THEN 'stopped' ELSE state END,
        logic = '', committed_at = NULL, next_seq = 0, done = 0, duplicate = 0, ignored = 0, dead = 0, retried = 0
    WHERE name = $1)",
                      {name}));
  return {};
}

// Files and brokers are read outside the transaction, which would not be allowed to last that long.
Result<Deed> seek_in_files(Desk& desk, const Pipeline& pipeline, const FileSource& source, const SeekTarget& target) {
  if (!target.topic.empty() || target.partition || (target.to && std::holds_alternative<Instant>(*target.to)) ||
      (!target.to && target.file.empty())) {
    return fatal("it reads files, so it takes --to earliest, --to latest, or --file with one of --line and --offset");
  }
  const std::string& name = pipeline.name;
  const FileTarget place{.line = target.line, .offset = target.to == Start{Edge::earliest} ? 0 : target.offset};
  const auto stored = PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) { return load_checkpoints(tx, name); }));
  const std::vector<Checkpoint> moved =
      PAWL_TRY(seek_files(file_options(desk.settings(), pipeline, source), stored, target.file, place));

  return act(desk, "seek", name, [&](Tx& tx, const PipelineRow& /*row*/) -> Result<std::string> {
    if (PAWL_TRY(load_checkpoints(tx, name)).size() != stored.size())
      return unavailable("the pipeline took on a new file meanwhile; try again");
    for (const Checkpoint& checkpoint : moved) PAWL_TRY(save_checkpoint(tx, name, checkpoint));
    if (moved.size() == 1) {
      const FileMark mark = FileMark::from(moved.front());
      if (mark.lines == 0) return "goes on at the start of " + printable(mark.path);
      return fmt::format("goes on after line {} of {}", grouped(mark.lines), printable(mark.path));
    }
    return fmt::format("goes on at the {} of {}", place.offset ? "start" : "end", counted(std::ssize(moved), "file"));
  });
}

Result<Deed> seek_in_topics(Desk& desk, const Pipeline& pipeline, const SeekTarget& target) {
  if (!target.file.empty() || target.line)
    return fatal("it reads topics, so it takes --to, or --partition with --offset");
  const std::string& name = pipeline.name;
  const CheckpointMap stored = PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) { return checkpoints_of(tx, name); }));
  const std::vector<Checkpoint> moved =
      PAWL_TRY(seek_topics(topic_options(desk.settings(), pipeline, desk.store()), stored,
                           {.topic = target.topic,
                            .partition = target.partition,
                            .offset = target.offset,
                            .place = target.to.value_or(Edge::earliest)}));
  return act(desk, "seek", name, [&](Tx& tx, const PipelineRow& /*row*/) -> Result<std::string> {
    const CheckpointMap before = PAWL_TRY(checkpoints_of(tx, name));
    std::vector<std::string> moves;
    for (const Checkpoint& checkpoint : moved) {
      PAWL_TRY(save_checkpoint(tx, name, checkpoint));
      const auto old = before.find(checkpoint.shard);
      moves.push_back(fmt::format("{}@{}{}", checkpoint.shard, checkpoint.next,
                                  old == before.end() ? "" : fmt::format(" (was {})", old->second.next)));
    }
    return "goes on at " + join(moves);
  });
}

// Whether the sink writes to tables, which a reset must know.
bool writes_rows(const Pipeline& pipeline) {
  const auto* handler = std::get_if<HandlerSink>(&pipeline.sink);
  return handler != nullptr ? !handler->on_result.text.empty() : !std::holds_alternative<TopicSink>(pipeline.sink);
}

}  // namespace

bool lacks_owns(const Pipeline& pipeline) { return writes_rows(pipeline) && tables_of(pipeline).empty(); }

Result<Deed> set_paused(Desk& desk, const std::string& name, bool paused) {
  Deed deed{
      .action = paused ? "pipeline pause" : "pipeline resume", .target = name, .detail = paused ? "paused" : "resumed"};
  const bool asked = PAWL_TRY(desk.transact(Access::write, [&](Tx& tx) -> Result<bool> {
    const PipelineRow row = PAWL_TRY(lock_row(desk, tx, name));
    const Pipeline* pipeline = desk.find(name);
    const bool may_call =
        !row.owner.empty() || (pipeline != nullptr && std::holds_alternative<HandlerSink>(pipeline->sink));
    const bool asks = paused && may_call && row.pause != PauseState::made;
    if (!asks && (row.pause != PauseState::asked || !is_alive(row, tx.now()))) PAWL_TRY(interrupt_runners(tx, name));
    PAWL_TRY(set_pause(tx, name, asks ? PauseState::asked : paused ? PauseState::made : PauseState::none));
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return asks;
  }));
  if (asked && !PAWL_TRY(await_pause(desk, name))) return unavailable("it was resumed before it had come to rest");
  return deed;
}

Result<Deed> skip_record(Desk& desk, const std::string& name) {
  return act(desk, "skip", name, [&](Tx& tx, const PipelineRow& row) -> Result<std::string> {
    if (row.heartbeat.blocked_at.empty()) {
      const std::optional<ParkedRecord> parked = PAWL_TRY(first_waiting(tx, name));
      if (!parked) return fatal(fmt::format("\"{}\" is not stuck at any one record; see `pawl status`", name));
      const Pipeline* pipeline = desk.find(name);
      const bool mirrors = pipeline != nullptr && has_dlq_topic(*pipeline);
      PAWL_TRY(set_aside(tx, name, *parked, mirrors ? dead_letter_topic(topic_in(parked->shard)) : ""));
      return "set aside " + parked->origin;
    }
    const std::string reason = row.heartbeat.reason.substr(0, row.heartbeat.reason.find(". `on_failure`"));
    PAWL_TRY(
        tx.execute("UPDATE pawl_pipelines SET skip_at = blocked_at, skip_reason = $2 WHERE name = $1", {name, reason}));
    return "will set aside " + reason;
  });
}

Result<Deed> seek_pipeline(Desk& desk, const std::string& name, const SeekTarget& target) {
  const Pipeline* pipeline = desk.find(name);
  if (pipeline == nullptr) return desk.unknown_pipeline(name);
  if (std::holds_alternative<TopicSource>(pipeline->source)) return seek_in_topics(desk, *pipeline, target);
  const auto* source = std::get_if<FileSource>(&pipeline->source);
  if (source == nullptr || source->file == "-")
    return fatal(fmt::format("{} has no position to move", source == nullptr ? "an outbox" : "standard input"));
  return seek_in_files(desk, *pipeline, *source, target);
}

Result<std::vector<std::string>> tables_to_wipe(Desk& desk, const std::vector<std::string>& names, Wipe wipe) {
  std::vector<std::string> all;
  for (const std::string& name : names) {
    const Pipeline* pipeline = desk.find(name);
    if (pipeline == nullptr) {
      const auto stored =
          PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) { return read_pipeline(tx, printable(name)); }));
      if (!stored || wipe == Wipe::reset) return desk.unknown_pipeline(name);
      continue;
    }
    if (wipe == Wipe::reset && std::holds_alternative<OutboxSource>(pipeline->source))
      return fatal(
          fmt::format("\"{}\" cannot read anything again, since an outbox's rows go once they are delivered", name));
    if (wipe == Wipe::reset && lacks_owns(*pipeline)) {
      return fatal(fmt::format(
          "\"{0}\" would apply every record again on top of its old rows, since `owns` does not name its tables. "
          "Add `owns`, or move only its checkpoint with `pawl pipeline seek {0} --to earliest`",
          name));
    }
    for (const std::string& table : tables_of(*pipeline)) {
      PAWL_TRY(refuse_if_shared(desk, names, table));
      if (std::ranges::count(all, table) == 0) all.push_back(table);
    }
  }
  return all;
}

Result<Deed> wipe_pipelines(Desk& desk, const std::vector<std::string>& names, Wipe wipe) {
  const std::vector<std::string> tables = PAWL_TRY(tables_to_wipe(desk, names, wipe));
  return desk.transact(Access::write, [&](Tx& tx) -> Result<Deed> {
    for (const std::string& name : names) {
      PAWL_TRY(take_hold(desk, tx, name));
      PAWL_TRY(wipe_state(tx, name, wipe));
    }
    // Backwards, since a table that refers to another is declared after it.
    for (const std::string& table : std::views::reverse(tables)) {
      PAWL_TRY(wipe_table(tx, table, wipe));
      PAWL_TRY(wipe_table(tx, tombstone_table(table), wipe));
    }
    const std::string touched =
        tables.empty() ? "" : fmt::format("{} {}, and ", wipe == Wipe::reset ? "emptied" : "dropped", join(tables));
    Deed deed{.action = wipe == Wipe::reset ? "pipeline reset" : "pipeline drop",
              .target = join(names),
              .detail = touched + "forgot its checkpoints, ids, parked records and dead letters"};
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return deed;
  });
}

}  // namespace pawl::detail
