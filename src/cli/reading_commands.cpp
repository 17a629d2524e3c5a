#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "ops/status.hpp"

namespace pawl::detail {
namespace {

void print_status_json(const Status& status) {
  JsonObject pipelines;
  for (const PipelineStatus& pipeline : status.pipelines) {
    JsonObject object;
    object.add("state", pipeline.state).add("reason", pipeline.reason.empty() ? Value{} : pipeline.reason);
    add_counts(object, pipeline.totals);
    object.add("dead_letters", pipeline.dead_letters);
    object.add("lag_bytes", pipeline.backlog ? pipeline.backlog->bytes : Value{});
    object.add("lag_files", pipeline.backlog ? pipeline.backlog->files : Value{});
    object.add("last_commit", pipeline.committed_at ? timestamp_text(*pipeline.committed_at) : Value{});
    pipelines.add_json(pipeline.name, object.text());
  }
  print_json(JsonObject{}.add_json("pipelines", pipelines.text()));
}

std::string lag_text(const std::optional<FileBacklog>& backlog) {
  if (!backlog) return "unknown";
  return backlog->files == 0 ? "none"
                             : fmt::format("{} in {}", size_text(backlog->bytes), counted(backlog->files, "file"));
}

}  // namespace

Result<Exit> status_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const Status status = PAWL_TRY(read_status(desk));
  if (invocation.json) {
    print_status_json(status);
    return Exit::fine;
  }
  Table table{.columns = {"pipeline", "state", "done", "duplicate", "ignored", "dead letters", "lag", "last commit"}};
  for (const PipelineStatus& pipeline : status.pipelines) {
    const Counts& totals = pipeline.totals;
    table.rows.push_back(
        {pipeline.name, pipeline.state, totals.done, totals.duplicate, totals.ignored, pipeline.dead_letters,
         lag_text(pipeline.backlog),
         pipeline.committed_at ? duration_text(status.now - *pipeline.committed_at) + " ago" : "never"});
  }
  print_table(table, false);
  for (const PipelineStatus& pipeline : status.pipelines) {
    if (!pipeline.reason.empty()) fmt::print("\n{}: {}\n", pipeline.name, pipeline.reason);
  }
  return Exit::fine;
}

Result<Exit> sql_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  print_table(PAWL_TRY(read_store(desk, invocation.sql)), invocation.json);
  return Exit::fine;
}

Result<Exit> audit_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::int64_t limit = invocation.limit > 0 ? invocation.limit : INT64_MAX;
  print_table(PAWL_TRY(desk.transact(Access::read, [limit](Tx& tx) { return read_audit(tx, limit); })),
              invocation.json);
  return Exit::fine;
}

}  // namespace pawl::detail
