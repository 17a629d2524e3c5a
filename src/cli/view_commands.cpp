#include <fmt/core.h>

#include <cmath>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "ops/pipelines/view_actions.hpp"
#include "ops/pipelines/view_list.hpp"

namespace pawl::detail {
namespace {

Values version_row(const VersionStatus& version) {
  const PipelineStatus& pipeline = version.pipeline;
  const std::string lag = !version.lag       ? "unknown"
                          : version.lag == 0 ? "none"
                          : pipeline.backlog ? size_text(*version.lag)
                                             : counted(*version.lag, "record");
  const std::string time = version.lag == 0     ? "caught up"
                           : version.catches_up ? "in " + duration_text(*version.catches_up)
                           : version.rate > 0   ? "not gaining"
                                                : "";
  return {version.view,
          pipeline.name,
          version.serving ? "yes" : "",
          pipeline.state,
          pipeline.totals.read,
          lag,
          grouped(std::llround(version.rate)) + "/s",
          time,
          pipeline.dead_letters};
}

Result<Exit> report_deed(const Invocation& invocation, const Deed& deed) {
  if (invocation.json) {
    print_json(JsonObject{}.add("action", deed.action).add("view", deed.target).add("detail", deed.detail));
  } else {
    fmt::print("{}: {}\n", deed.target, printable(deed.detail));
  }
  return Exit::fine;
}

}  // namespace

Result<Exit> view_list_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::vector<VersionStatus> versions = PAWL_TRY(list_versions(desk));
  Table table{
      .columns = {"view", "version", "serving", "state", "position", "lag", "rate", "catches up", "dead letters"}};
  for (const VersionStatus& version : versions) {
    if (invocation.json) print_json(json_of(version));
    table.rows.push_back(version_row(version));
  }
  if (invocation.json) return Exit::fine;
  print_table(table, false);
  for (const VersionStatus& version : versions) {
    const PipelineStatus& pipeline = version.pipeline;
    if (!pipeline.reason.empty()) fmt::print("\n{}: {}\n", pipeline.name, printable(pipeline.reason, 4000));
  }
  return Exit::fine;
}

Result<Exit> view_switch_command(const Invocation& invocation) {
  const ViewArguments& view = invocation.view;
  const SwitchChoice choice{.view = view.name,
                            .version = view.version,
                            .force = invocation.force,
                            .change_columns = view.change_columns,
                            .wait = PAWL_TRY(duration_in("--wait", view.wait))};
  Desk desk = PAWL_TRY(desk_for(invocation));
  return report_deed(invocation, PAWL_TRY(switch_view(desk, choice)));
}

Result<Exit> view_drop_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  PAWL_TRY(confirm(invocation,
                   fmt::format("drop the view {}, and make `_live` true in all its versions", invocation.view.name)));
  return report_deed(invocation, PAWL_TRY(drop_view(desk, invocation.view.name)));
}

}  // namespace pawl::detail
