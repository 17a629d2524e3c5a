#include "config/topic_settings.hpp"

#include <fmt/core.h>

#include "config/scalar.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "log/log.hpp"

namespace pawl::detail {
namespace {

struct TopicDraft {
  Topic topic;
  std::optional<bool> compact;
};

Group topic_settings(TopicDraft& draft) {
  Topic& topic = draft.topic;
  return {
      count("partitions", topic.partitions, "By default the broker's setting, or 1 in the store."),
      duration("retention", topic.retention,
               "How long records are kept, or `forever`. By default the broker's setting, or for ever in the store."),
      {.name = "retention_bytes",
       .doc = "The oldest records go when a partition takes more than this.",
       .type = "size",
       .schema = R"("type":["integer","string"])",
       .read = scalar(topic.retention_bytes, "a size such as 64MiB or 10GB",
                      [](const Node& node) { return parse_size(node.text); })},
      flag("compact", draft.compact, "Keep only the latest record of each key."),
      count("replication", topic.replication,
            "On Kafka: the copies of each partition. By default the broker's setting."),
  };
}

}  // namespace

// No name is quoted: with no space after its colon, it holds the value too.
Setting kafka_setting(KafkaProperties& properties, std::string doc) {
  const auto read = [&properties](const Node& node) -> Result<> {
    constexpr std::string_view advice =
        R"(`kafka` must be a map of librdkafka's properties and their values, such as {bootstrap.servers: "localhost:9092"})";
    if (node.kind != Node::Kind::map) return node.wrong(advice);
    for (const Node& property : node.children) {
      std::vector<std::string> values;
      for (const Node& item :
           property.kind == Node::Kind::list ? std::span{property.children} : std::span{&property, 1}) {
        if (item.kind != Node::Kind::scalar) return property.wrong(advice);
        values.push_back(item.text);
      }
      properties[property.key] = join(values, ",");
    }
    return {};
  };
  return {.name = "kafka",
          .doc = std::move(doc),
          .type = "map",
          .schema = R"("type":"object","additionalProperties":{"type":["string","number","boolean","array"]})",
          .read = read};
}

Setting topics_setting(std::vector<Topic>& topics) {
  TopicDraft example;
  const auto add = [&topics](const Node& node) -> Result<> {
    TopicDraft draft{.topic = {.name = node.key}, .compact = {}};
    PAWL_TRY(read_group(node, topic_settings(draft), fmt::format("topic \"{}\"", printable(node.key))));
    draft.topic.compact = draft.compact.value_or(false);
    topics.push_back(std::move(draft.topic));
    return {};
  };
  return named("topics", topic_settings(example), add, "Each is created if it is missing.");
}

Group topic_source_settings(TopicSource& source) {
  return {
      names("topic", source.topics, "The topics to read."),
      text("group", source.group, "With `topic`: its consumer group. By default the pipeline's name."),
      {.name = "start",
       .doc = "With `topic`: where to begin with no checkpoint and no offsets in the group. Required with `http` and "
              "`exec`, and otherwise `earliest`.",
       .type = "earliest, latest or a time",
       .schema = R"("type":"string")",
       .read = scalar(source.start, "earliest, latest, or a time such as 2026-03-04T09:30:00Z",
                      [](const Node& node) { return parse_start(node.text); })},
  };
}

Group outbox_settings(OutboxSource& source) {
  OutboxColumns& columns = source.columns;
  Setting table = text("outbox", source.table,
                       "A table of the store whose rows are relayed and then deleted: `pawl_outbox`, or your own.");
  table.fallback.clear();
  return {
      std::move(table),
      group("columns",
            {text("id", columns.id, "The primary key: a number or text."),
             text("order", columns.order, "Rows are relayed in its order. It should have an index."),
             text("topic", columns.topic, "What `{topic}` in the sink stands for."),
             text("key", columns.key, "The record's key."),
             text("payload", columns.payload, "Its value. NULL is a tombstone."),
             text("event_id", columns.event_id, "The header of that name. By default `id`, unless that is a number."),
             text("event_type", columns.event_type, "The header of that name."),
             text("headers", columns.headers, "Other headers, as a JSON object."),
             text("time", columns.time, "When the event happened.")},
            "With `outbox`: which column holds what, in a table of your own.")};
}

}  // namespace pawl::detail
