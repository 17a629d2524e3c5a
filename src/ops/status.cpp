#include "ops/status.hpp"

#include <algorithm>

#include "engine/assembly.hpp"
#include "state/dead_letters.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

std::string state_of(const PipelineRow& row, Instant now) {
  const std::string& told = row.heartbeat.state;
  if (row.paused && told != "failed") return "paused";
  const bool active = told == "starting" || told == "running" || told == "stopping";
  return active && now - row.seen_at.value_or(now) > 3 * heartbeat_interval ? "interrupted" : told;
}

Result<PipelineStatus> status_of(const Desk& desk, Tx& tx, const std::string& name) {
  const PipelineRow row = PAWL_TRY(read_pipeline(tx, name)).value_or(PipelineRow{.heartbeat = {.state = "created"}});
  PipelineStatus status{.name = name,
                        .state = state_of(row, tx.now()),
                        .reason = row.heartbeat.reason,
                        .totals = row.totals,
                        .dead_letters = PAWL_TRY(count_dead_letters(tx, {.pipeline = name})),
                        .committed_at = row.committed_at};
  if (status.state == "interrupted")
    status.reason = "no heartbeat: its process was killed, is frozen, or cannot reach the store";
  const Pipeline* pipeline = desk.find(name);
  if (pipeline == nullptr && status.reason.empty()) status.reason = "it is not in these settings";
  const auto* file = pipeline != nullptr ? std::get_if<FileSource>(&pipeline->source) : nullptr;
  if (file != nullptr && file->file != "-") {
    const Result<FileBacklog> backlog =
        file_backlog(file_options(desk.settings(), *pipeline, *file), PAWL_TRY(load_checkpoints(tx, name)));
    if (backlog) status.backlog = *backlog;
  }
  return status;
}

}  // namespace

Result<Status> read_status(Desk& desk) {
  return desk.transact(Access::read, [&desk](Tx& tx) -> Result<Status> {
    std::vector<std::string> names;
    std::ranges::transform(desk.settings().pipelines, std::back_inserter(names), &Pipeline::name);
    const Table stored = PAWL_TRY(tx.query("SELECT name FROM pawl_pipelines ORDER BY name"));
    for (const Values& row : stored.rows) {
      if (desk.find(row[0].text()) == nullptr) names.push_back(row[0].text());
    }
    Status status{.now = tx.now()};
    for (const std::string& name : names) status.pipelines.push_back(PAWL_TRY(status_of(desk, tx, name)));
    return status;
  });
}

}  // namespace pawl::detail
