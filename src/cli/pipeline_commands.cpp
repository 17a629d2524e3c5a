#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "ops/pipelines/pipeline_actions.hpp"
#include "ops/pipelines/wiping.hpp"

namespace pawl::detail {
namespace {

template <class Action>
Result<Exit> carry_out(const Invocation& invocation, const Action& action) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const Deed deed = PAWL_TRY(action(desk, invocation.pipelines.front()));
  if (invocation.json) {
    print_json(JsonObject{}.add("action", deed.action).add("pipeline", deed.target).add("detail", deed.detail));
  } else {
    fmt::print("{}: {}\n", deed.target, printable(deed.detail));
  }
  return Exit::fine;
}

Result<Exit> wipe_command(const Invocation& invocation, Wipe wipe) {
  return carry_out(invocation, [&](Desk& desk, const std::string& /*first*/) -> Result<Deed> {
    const WipePlan plan =
        PAWL_TRY(plan_wipe(desk, {.names = invocation.pipelines, .wipe = wipe, .force = invocation.force}));
    const std::vector<std::string>& tables = plan.tables;
    const std::string shown = plan.views.empty() ? "" : ", which readers see in the view " + join(plan.views);
    const std::string touched = fmt::format("{} the table{} {}{}, and ", wipe == Wipe::reset ? "empty" : "drop",
                                            tables.size() > 1 ? "s" : "", join(tables), shown);
    PAWL_TRY(confirm(invocation, fmt::format("{}delete the checkpoints, ids, parked records and dead letters of {}",
                                             tables.empty() ? "" : touched, join(invocation.pipelines))));
    return wipe_pipelines(desk, plan);
  });
}

}  // namespace

Result<Exit> pause_command(const Invocation& invocation) {
  return carry_out(invocation, [](Desk& desk, const std::string& name) { return set_paused(desk, name, true); });
}

Result<Exit> resume_command(const Invocation& invocation) {
  return carry_out(invocation, [](Desk& desk, const std::string& name) { return set_paused(desk, name, false); });
}

Result<Exit> skip_command(const Invocation& invocation) { return carry_out(invocation, skip_record); }

Result<Exit> seek_command(const Invocation& invocation) {
  const int targets = (invocation.to.empty() ? 0 : 1) + (invocation.line ? 1 : 0) + (invocation.offset ? 1 : 0);
  if (targets != 1) return fatal("say where to go, with one of --to, --line and --offset");
  const SeekTarget target{.file = invocation.file,
                          .topic = invocation.topic,
                          .partition = invocation.partition,
                          .to = parse_start(invocation.to),
                          .line = invocation.line,
                          .offset = invocation.offset};
  if (!invocation.to.empty() && !target.to) {
    return fatal(fmt::format("--to must be earliest, latest, or a time such as 2026-03-04T09:30:00+01:00, not \"{}\"",
                             printable(invocation.to, 100)));
  }
  return carry_out(invocation,
                   [&target](Desk& desk, const std::string& name) { return seek_pipeline(desk, name, target); });
}

Result<Exit> reset_command(const Invocation& invocation) { return wipe_command(invocation, Wipe::reset); }
Result<Exit> drop_command(const Invocation& invocation) { return wipe_command(invocation, Wipe::drop); }

}  // namespace pawl::detail
