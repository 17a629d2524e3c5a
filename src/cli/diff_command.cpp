#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "ops/view_actions.hpp"

namespace pawl::detail {
namespace {

std::string sample_json(const Comparison& tables, const RowChange& change) {
  const auto side = [&tables](const std::optional<Values>& values) {
    return values ? row_json({.columns = tables.others}, *values).text() : "null";
  };
  return JsonObject{}
      .add_json("key", row_json({.columns = tables.key}, change.key).text())
      .add_json("old", side(change.old))
      .add_json("new", side(change.next))
      .text();
}

void print_diff_json(const std::string& view, const ViewDiff& diff) {
  const Comparison& tables = diff.tables;
  JsonObject sums;
  JsonObject old_sums;
  JsonObject new_sums;
  for (const auto& [column, old, next, change] : tables.sums) {
    sums.add(column, change);
    old_sums.add(column, old);
    new_sums.add(column, next);
  }
  std::vector<std::string> samples;
  for (const RowChange& change : tables.samples) samples.push_back(sample_json(tables, change));
  JsonObject object;
  object.add("view", view).add("old", diff.old).add("new", diff.next).add("position", diff.position);
  object.add("only_old", tables.only_old).add("only_new", tables.only_new);
  object.add("changed", tables.changed).add("same", tables.same);
  object.add_json("sums", sums.text()).add_json("old_sums", old_sums.text()).add_json("new_sums", new_sums.text());
  object.add_json("key", json_strings(tables.key)).add_json("columns_added", json_strings(tables.columns.added));
  object.add_json("columns_removed", json_strings(tables.columns.removed));
  object.add_json("columns_retyped", json_strings(tables.columns.retyped));
  object.add("old_dead_letters", diff.old_dead_letters).add("new_dead_letters", diff.new_dead_letters);
  print_json(object.add_json("samples", "[" + join(samples, ",") + "]"));
}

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
    print_diff_json(view.name, diff);
  } else {
    print_diff(diff);
  }
  return Exit::fine;
}

}  // namespace pawl::detail
