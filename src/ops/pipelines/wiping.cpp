#include "ops/pipelines/wiping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "engine/versions.hpp"
#include "io/file.hpp"
#include "ops/pipelines/pipeline_actions.hpp"
#include "ops/pipelines/version_actions.hpp"
#include "sinks/sinks.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

Result<> refuse_if_shared(const Desk& desk, const std::vector<std::string>& names, const std::string& table) {
  for (const Pipeline& other : desk.settings().pipelines) {
    if (std::ranges::count(names, other.name) == 0 && is_among(tables_of(other), table)) {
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
  for (const char* table : {"pawl_checkpoints", "pawl_inbox", "pawl_inbox_pages", "pawl_work", "pawl_key_history",
                            "pawl_recent_rows", "pawl_outputs"}) {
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

// Whether the sink writes to tables, which a reset must know.
bool writes_rows(const Pipeline& pipeline) {
  const auto* handler = std::get_if<HandlerSink>(&pipeline.sink);
  return handler != nullptr ? !handler->on_result.text.empty() : has_database_sink(pipeline);
}

Result<> vet_reset(Desk& desk, const Pipeline& pipeline) {
  const std::string& name = pipeline.name;
  if (std::holds_alternative<OutboxSource>(pipeline.source)) {
    return fatal(
        fmt::format("\"{}\" cannot read anything again, since an outbox's rows go once they are delivered", name));
  }
  if (std::holds_alternative<WebhookSource>(pipeline.source))
    return fatal(fmt::format("\"{}\" cannot read anything again, since a webhook keeps no log", name));
  if (const auto* sink = std::get_if<FileSink>(&pipeline.sink);
      sink != nullptr && stat_file(desk.settings().directory / sink->file).value_or(FileStat{}).size > 0) {
    return fatal(
        fmt::format("\"{}\" would add every line to {} again; first move that away", name, printable(sink->file)));
  }
  if (lacks_owns(pipeline)) {
    return fatal(fmt::format(
        "\"{0}\" would apply every record again on top of its old rows, since `owns` does not name its tables. "
        "Add `owns`, or move only its checkpoint with `pawl pipeline seek {0} --to earliest`",
        name));
  }
  if (view_of(desk.settings(), name) == nullptr) return {};
  return require_whole_log(desk.settings(), pipeline, desk.store(), desk.connection());
}

// Of a pipeline that has left the settings, only a version's own table is known.
Result<> add_to_plan(Desk& desk, const std::string& name, WipePlan& plan) {
  const Pipeline* pipeline = desk.find(name);
  const auto view = PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) -> Result<std::optional<StoredView>> {
    if (pipeline == nullptr && (plan.wipe == Wipe::reset || !PAWL_TRY(read_pipeline(tx, printable(name)))))
      return desk.unknown_pipeline(name);
    return plan.wipe == Wipe::drop ? vet_drop(desk, tx, name, plan.force) : read_view_of(tx, name);
  }));
  if (pipeline != nullptr && plan.wipe == Wipe::reset) PAWL_TRY(vet_reset(desk, *pipeline));
  if (view && view->serving == name) plan.views.push_back(view->name);
  std::vector<std::string> tables = pipeline != nullptr ? tables_of(*pipeline) : std::vector<std::string>{};
  if (view && tables.empty()) tables.push_back(view->find(name)->table);
  for (const std::string& table : tables) {
    PAWL_TRY(refuse_if_shared(desk, plan.names, table));
    if (std::ranges::count(plan.tables, table) == 0) plan.tables.push_back(table);
  }
  return {};
}

}  // namespace

bool lacks_owns(const Pipeline& pipeline) { return writes_rows(pipeline) && tables_of(pipeline).empty(); }

Result<WipePlan> plan_wipe(Desk& desk, WipePlan plan) {
  for (const std::string& name : plan.names) PAWL_TRY(add_to_plan(desk, name, plan));
  return plan;
}

Result<Deed> wipe_pipelines(Desk& desk, const WipePlan& plan) {
  const Wipe wipe = plan.wipe;
  return desk.insist(Desk::usual_wait, [&](Tx& tx) -> Result<Deed> {
    PAWL_TRY(lock_views(tx));
    for (const std::string& name : plan.names) PAWL_TRY(take_hold(desk, tx, name));
    for (const std::string& name : plan.names) {
      PAWL_TRY(wipe == Wipe::drop ? leave_view(desk, tx, name, plan.force) : keep_effects_spent(tx, name));
      PAWL_TRY(wipe_state(tx, name, wipe));
    }
    // Backwards, since a table that refers to another is declared after it.
    for (const std::string& table : std::views::reverse(plan.tables)) {
      PAWL_TRY(wipe_table(tx, table, wipe));
      PAWL_TRY(wipe_table(tx, tombstone_table(table), wipe));
    }
    const std::string touched =
        plan.tables.empty()
            ? ""
            : fmt::format("{} {}, and ", wipe == Wipe::reset ? "emptied" : "dropped", join(plan.tables));
    Deed deed{.action = wipe == Wipe::reset ? "pipeline reset" : "pipeline drop",
              .target = join(plan.names),
              .detail = touched + "forgot its checkpoints, ids, parked records and dead letters"};
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return deed;
  });
}

}  // namespace pawl::detail
