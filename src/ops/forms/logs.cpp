#include <algorithm>
#include <cmath>

#include "core/nullable.hpp"
#include "ops/forms.hpp"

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

}  // namespace

Table partition_table(const TopicDescription& description) {
  Table table{.columns = {"partition", "first", "end"}};
  for (const auto& [first, end] : description.ranges) table.rows.push_back({table.rows.size(), first, end});
  return table;
}

Table lag_table(const TopicDescription& description, const std::map<int, std::int64_t>& offsets) {
  Table table{.columns = {"partition", "next", "lag"}};
  for (const auto& [partition, next] : offsets)
    table.rows.push_back({partition, next, std::max<std::int64_t>(description.ranges.at(partition).end - next, 0)});
  return table;
}

JsonObject json_of(const TopicDescription& description) {
  const Topic& topic = description.settings;
  JsonObject groups;
  for (const auto& [name, offsets] : description.groups) {
    const Table lags = lag_table(description, offsets);
    std::int64_t lag = 0;
    for (const Values& row : lags.rows) lag += row.back().integer();
    groups.add_json(name, JsonObject{}.add("lag", lag).add_json("partitions", json_array(rows_json(lags))).text());
  }
  const bool expires = topic.retention.value_or(forever) != forever;
  return JsonObject{}
      .add("name", topic.name)
      .add("retention_ms", expires ? *topic.retention / std::chrono::milliseconds{1} : Value{})
      .add("retention_bytes", topic.retention_bytes)
      .add("compact", topic.compact)
      .add("replication", topic.replication)
      .add_json("partitions", json_array(rows_json(partition_table(description))))
      .add_json("groups", groups.text());
}

JsonObject json_of(const VersionStatus& version) {
  const PipelineStatus& pipeline = version.pipeline;
  JsonObject checkpoints;
  for (const Position& position : version.positions) checkpoints.add(position.shard, position.next);
  JsonObject object;
  object.add("view", version.view).add("version", pipeline.name).add("serving", version.serving);
  object.add("state", pipeline.state).add("reason", or_null(pipeline.reason));
  object.add("position", pipeline.totals.read).add_json("checkpoints", checkpoints.text());
  object.add("lag", version.lag).add("lag_unit", pipeline.backlog ? "bytes" : "records");
  object.add("rate", std::round(version.rate));
  object.add("seconds_to_catch_up", version.catches_up ? seconds_of(*version.catches_up) : Value{});
  return object.add("dead_letters", pipeline.dead_letters);
}

JsonObject json_of(const std::string& view, const ViewDiff& diff) {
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
  return object.add_json("samples", json_array(samples));
}

}  // namespace pawl::detail
