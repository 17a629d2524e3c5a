#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "cli/commands.hpp"
#include "cli/topic_choice.hpp"
#include "core/text.hpp"
#include "log/scan.hpp"
#include "ops/forms.hpp"

namespace pawl::detail {
namespace {

// One that cannot be read keeps its bytes. The result is valid until the next call.
Result<LogRecord> as_json(Unpacker& unpacker, Batch& batch, const PartitionId& partition, LogRecord record) {
  if (record.value.is_null()) return record;
  batch.clear();
  batch.shards.emplace_back();
  const auto json = unpacker.unpack(batch, batch.add({.raw = record.value.text(), .headers = record.headers}));
  if (!json && json.error().outcome != Outcome::reject) return Failure{json.error()};
  if (!json)
    fmt::print(stderr, "warning: {}@{}: {}\n", partition.name(), record.offset, printable(json.error().message));
  if (const std::optional<std::string_view> text = json.value_or(std::nullopt)) record.value = Cell{*text};
  return record;
}

std::string json_of(const PartitionId& partition, const LogRecord& record) {
  JsonObject object;
  object.add("partition", partition.number)
      .add("offset", record.offset)
      .add("time", to_value(record.time, Type::timestamp));
  add_bytes(object, "key", copy_of(record.key));
  object.add_json("headers", headers_to_json(unpack_pairs(record.headers)));
  add_bytes(object, "value", copy_of(record.value));
  return object.text();
}

}  // namespace

Result<Exit> topic_consume_command(const Invocation& invocation) {
  const ScanChoice choice{.topic = invocation.topic,
                          .partition = invocation.partition,
                          .offset = invocation.offset,
                          .start = PAWL_TRY(start_chosen_by(invocation)).value_or(Edge::earliest),
                          .follow = !invocation.drain};
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::unique_ptr<TopicLog> log = PAWL_TRY(log_for(desk));
  Scan scan = PAWL_TRY(plan_scan(*log, choice));
  const std::unique_ptr<Unpacker> unpacker =
      invocation.raw ? nullptr : make_unpacker(PAWL_TRY(packing_chosen_by(invocation, desk.settings())));
  Batch scratch;
  catch_interrupts();
  if (choice.follow) fmt::print(stderr, "Following {}; Ctrl-C stops.\n", choice.topic);

  const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  std::int64_t left = invocation.limit > 0 ? invocation.limit : INT64_MAX;
  std::string lines;
  PAWL_TRY(scan_topic(*log, std::move(scan), [&](std::span<const LogRun> runs) -> Result<bool> {
    lines.clear();
    for (const LogRun& run : runs) {
      for (LogRecord record : std::span{run.records}.first(std::min(left, std::ssize(run.records)))) {
        if (unpacker) record = PAWL_TRY(as_json(*unpacker, scratch, run.partition, record));
        if (invocation.json) {
          lines += json_of(run.partition, record);
        } else if (on_terminal) {
          lines += printable(record.value.text(), SIZE_MAX);
        } else {
          lines += record.value.text();
        }
        lines += '\n';
        --left;
      }
    }
    if (std::fwrite(lines.data(), 1, lines.size(), stdout) != lines.size() || std::fflush(stdout) != 0)
      return unavailable("cannot write to standard output");
    return left > 0 && !interrupted();
  }));
  return Exit::fine;
}

}  // namespace pawl::detail
