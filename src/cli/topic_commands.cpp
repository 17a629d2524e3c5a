#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "cli/topic_choice.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "ops/topics/topics.hpp"
#include "ops/work/dead_letter_import.hpp"

namespace pawl::detail {
namespace {

Result<Topic> topic_of(const Invocation& invocation) {
  const TopicArguments& given = invocation.topics;
  Topic topic{.name = invocation.topic,
              .partitions = given.partitions,
              .compact = given.compact,
              .replication = given.replication};
  if (given.retention) topic.retention = PAWL_TRY(duration_in("--retention", *given.retention));
  if (given.retention_bytes) topic.retention_bytes = parse_size(*given.retention_bytes);
  if (given.retention_bytes && !topic.retention_bytes) {
    return fatal(fmt::format("--retention-bytes must be a size such as 512MiB, not \"{}\"",
                             printable(*given.retention_bytes, 100)));
  }
  return topic;
}

std::string policy_text(const Topic& topic) {
  std::vector<std::string> parts{counted(topic.partitions.value_or(1), "partition")};
  if (topic.replication) parts.push_back(counted(*topic.replication, "replica"));
  if (topic.compact) parts.emplace_back("compacted");
  const bool expires = topic.retention.value_or(forever) != forever;
  if (expires) parts.push_back("kept for " + duration_text(*topic.retention));
  if (topic.retention_bytes)
    parts.push_back(fmt::format("kept up to {} a partition", size_text(*topic.retention_bytes)));
  if (!expires && !topic.retention_bytes) parts.emplace_back("kept forever");
  return join(parts);
}

}  // namespace

Result<Exit> topic_create_command(const Invocation& invocation) {
  const Topic topic = PAWL_TRY(topic_of(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  const bool created = PAWL_TRY(add_topic(desk, topic));
  if (invocation.json) {
    print_json(JsonObject{}.add("name", topic.name).add("created", created));
  } else {
    fmt::print("{}\n", created ? "Created " + topic.name + "." : topic.name + " exists already.");
  }
  return Exit::fine;
}

Result<Exit> topic_list_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::unique_ptr<TopicLog> log = PAWL_TRY(log_for(desk));
  Table table{.columns = {"name", "partitions"}};
  for (const auto& [name, partitions] : PAWL_TRY(log->topics())) table.rows.push_back({name, partitions});
  if (!table.rows.empty()) print_table(table, invocation.json);
  if (table.rows.empty() && !invocation.json) fmt::print(stderr, "No topics.\n");
  return Exit::fine;
}

Result<Exit> topic_describe_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::unique_ptr<TopicLog> log = PAWL_TRY(log_for(desk));
  const TopicDescription description = PAWL_TRY(describe_topic(desk, *log, invocation.topic));
  if (invocation.json) {
    print_json(json_of(description));
    return Exit::fine;
  }
  Table groups{.columns = {"group", "partition", "next", "lag"}};
  for (const auto& [name, offsets] : description.groups) {
    for (const Values& row : lag_table(description, offsets).rows)
      groups.rows.push_back({name, row[0], row[1], row[2]});
  }
  fmt::print("{}: {}\n\n", invocation.topic, policy_text(description.settings));
  print_tables({partition_table(description), groups});
  return Exit::fine;
}

Result<Exit> topic_compact_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const auto warn = [](const Loss& loss) { fmt::print(stderr, "warning: {}\n", printable(loss.text())); };
  const auto [expired, compacted] = PAWL_TRY(compact_topic(desk, invocation.topic, warn));
  if (invocation.json) {
    print_json(JsonObject{}.add("expired", expired).add("compacted", compacted));
  } else {
    fmt::print("Removed {} by retention and {} by compaction.\n", counted(expired, "record"), grouped(compacted));
  }
  return Exit::fine;
}

Result<Exit> dlq_import_command(const Invocation& invocation) {
  const std::optional<Start> start = PAWL_TRY(start_chosen_by(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::unique_ptr<TopicLog> log = PAWL_TRY(log_for(desk));
  const auto [added, held] = PAWL_TRY(
      import_dead_letters(desk, *log, {.topic = invocation.topic, .pipeline = invocation.pipeline, .start = start}));
  std::int64_t total = 0;
  JsonObject pipelines;
  for (const auto& [pipeline, count] : added) {
    total += count;
    pipelines.add(pipeline, count);
    if (!invocation.json) fmt::print("Imported {} for {}.\n", counted(count, "dead letter"), pipeline);
  }
  if (invocation.json) {
    print_json(JsonObject{}.add("imported", total).add("already_held", held).add_json("pipelines", pipelines.text()));
  } else if (held > 0) {
    fmt::print("Passed over {} that the store holds already.\n", counted(held, "dead letter"));
  } else if (total == 0) {
    fmt::print("Nothing is new.\n");
  }
  return Exit::fine;
}

}  // namespace pawl::detail
