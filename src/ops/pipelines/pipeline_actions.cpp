#include "ops/pipelines/pipeline_actions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"
#include "ops/pipelines/version_actions.hpp"
#include "sources/file/file_position.hpp"
#include "state/parked.hpp"
#include "state/pipelines.hpp"
#include "state/work.hpp"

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
    PAWL_TRY(lock_views(tx));
    const PipelineRow row = PAWL_TRY(take_hold(desk, tx, name));
    Deed deed{.action = "pipeline " + verb, .target = name, .detail = PAWL_TRY(change(tx, row))};
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return deed;
  });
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
    PAWL_TRY(keep_effects_spent(tx, name));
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
    PAWL_TRY(keep_effects_spent(tx, name));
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

}  // namespace

Result<PipelineRow> take_hold(const Desk& desk, Tx& tx, const std::string& name) {
  PipelineRow row = PAWL_TRY(lock_row(desk, tx, name));
  PAWL_TRY(interrupt_runners(tx, name));
  return row;
}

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
  if (std::holds_alternative<TableSource>(pipeline->source))
    return fatal("a table's cursor cannot be moved; `pawl pipeline reset` reads all of it again");
  if (source == nullptr || source->file == "-") {
    const bool outbox = std::holds_alternative<OutboxSource>(pipeline->source);
    return fatal(fmt::format("{} has no position to move", source != nullptr ? "standard input"
                                                           : outbox          ? "an outbox"
                                                                             : "a webhook"));
  }
  return seek_in_files(desk, *pipeline, *source, target);
}

}  // namespace pawl::detail
