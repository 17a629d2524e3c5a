#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "ops/work/dead_letter_actions.hpp"

namespace pawl::detail {

Result<Exit> sql_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  print_table(PAWL_TRY(read_store(desk, invocation.sql)), invocation.json);
  return Exit::fine;
}

Result<Exit> audit_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::int64_t limit = invocation.limit > 0 ? invocation.limit : INT64_MAX;
  print_table(PAWL_TRY(read_audit(desk, limit)), invocation.json);
  return Exit::fine;
}

Result<Exit> causes_command(const Invocation& invocation) {
  const bool jobs = invocation.job.incident_command;
  const SetAside what = jobs ? SetAside::incidents : SetAside::dead_letters;
  Desk desk = PAWL_TRY(desk_for(invocation));
  Table table{.columns = {"count", jobs ? "type" : "pipeline", "class", "last failure", "cause"}};
  for (const CauseGroup& group : PAWL_TRY(read_causes(desk, what))) {
    if (invocation.json) print_json(json_of(group, what));
    table.rows.push_back({group.count, group.owner, group.failure_class, short_time(group.last_failure), group.cause});
  }
  if (invocation.json) return Exit::fine;
  if (!table.rows.empty()) print_table(table, false);
  if (table.rows.empty()) fmt::print(stderr, "No {}.\n", jobs ? "incidents" : "dead letters");
  return Exit::fine;
}

}  // namespace pawl::detail
