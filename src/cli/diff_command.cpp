#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "ops/pipelines/view_actions.hpp"

namespace pawl::detail {
namespace {

Table sample_table(const Comparison& tables) {
  Table table{.columns = {"row"}};
  table.columns.insert(table.columns.end(), tables.key.begin(), tables.key.end());
  for (const std::string& column : tables.others) {
    for (const char* side : {"old ", "new "}) table.columns.push_back(side + column);
  }
  for (const auto& [key, old, next] : tables.samples) {
    Values& row = table.rows.emplace_back(Values{old && next ? "changed" : old ? "only old" : "only new"});
    row.insert(row.end(), key.begin(), key.end());
    for (std::size_t i = 0; i < tables.others.size(); ++i) {
      row.push_back(old ? (*old)[i] : "");
      row.push_back(next ? (*next)[i] : "");
    }
  }
  return table;
}

void print_diff(const ViewDiff& diff) {
  const Comparison& tables = diff.tables;
  fmt::print("Old is {} and new is {}, both after {}.\n", diff.old, diff.next, counted(diff.position, "record"));
  if (tables.columns.any()) fmt::print("Of the columns, the new one {}.\n", printable(tables.columns.text()));
  if (diff.old_dead_letters + diff.new_dead_letters > 0) {
    fmt::print("The old one has {} and the new one {}; see `pawl dlq list`.\n",
               counted(diff.old_dead_letters, "dead letter"), grouped(diff.new_dead_letters));
  }
  Table sums{.columns = {"sum of", "old", "new", "change"}};
  for (const auto& [column, old, next, change] : tables.sums) sums.rows.push_back({column, old, next, change});
  fmt::print("\n");
  print_tables({{.columns = {"same", "changed", "only old", "only new"},
                 .rows = {{tables.same, tables.changed, tables.only_old, tables.only_new}}},
                sums,
                sample_table(tables)});
}

}  // namespace

Result<Exit> view_diff_command(const Invocation& invocation) {
  const ViewArguments& view = invocation.view;
  const DiffChoice choice{.view = view.name,
                          .version = view.version,
                          .against = view.against,
                          .samples = view.samples,
                          .wait = PAWL_TRY(duration_in("--wait", view.wait))};
  Desk desk = PAWL_TRY(desk_for(invocation));
  const ViewDiff diff = PAWL_TRY(diff_view(desk, choice));
  if (invocation.json) {
    print_json(json_of(view.name, diff));
  } else {
    print_diff(diff);
  }
  return Exit::fine;
}

}  // namespace pawl::detail
