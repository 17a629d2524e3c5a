#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/checker.hpp"
#include "log/headers.hpp"
#include "log/kafka/properties.hpp"
#include "log/log.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

void require_topic_name(Checker& checker, const std::string& name, const Path& path) {
  checker.require(
      is_topic_name(name), path,
      fmt::format("\"{}\" is no name for a topic, which is 1 to 249 letters, digits, ., _ or -", printable(name, 300)));
}

void check_source(Checker& checker, const Pipeline& pipeline, const TopicSource& source) {
  checker.require(!source.topics.empty(), {"source", "topic"}, "`topic` needs a name");
  std::set<std::string> seen;
  for (const std::string& topic : source.topics) {
    require_topic_name(checker, topic, {"source", "topic"});
    checker.require(seen.insert(topic).second, {"source", "topic"}, fmt::format("`topic` names \"{}\" twice", topic));
    if (pipeline.dlq_topic.value_or(false)) require_topic_name(checker, dead_letter_topic(topic), {"dlq_topic"});
    for (const Duration wait : pipeline.retry.topics ? std::span{pipeline.retry.gaps} : std::span<const Duration>{})
      require_topic_name(checker, retry_topic(topic, wait), {"retry", "topics"});
  }
  checker.require(source.group.size() <= 249 && printable(source.group) == source.group, {"source", "group"},
                  "`group` must be one line of at most 249 bytes");
  const auto* handler = std::get_if<HandlerSink>(&pipeline.sink);
  checker.require(source.start || handler == nullptr || std::holds_alternative<Function>(handler->call), {"source"},
                  "say where to begin, since calls cannot be taken back: `start: latest` for new records only, or "
                  "`start: earliest` to call for all that the topic holds");
}

void check_sink(Checker& checker, const Pipeline& pipeline, const TopicSink& sink) {
  require_topic_name(checker, sink.topic.contains(topic_mark) ? with_topic(sink.topic, "x") : sink.topic,
                     {"sink", "topic"});
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  const bool transforms = !pipeline.transform.text.empty();
  checker.require(!sink.topic.contains(topic_mark) || transforms || source != nullptr ||
                      std::holds_alternative<OutboxSource>(pipeline.source),
                  {"sink", "topic"},
                  "{topic} needs an outbox, a topic or a `transform` that gives each record's topic");
  for (const std::string& topic : source != nullptr && !transforms ? source->topics : std::vector<std::string>{}) {
    checker.require(std::ranges::count(source->topics, with_topic(sink.topic, topic)) == 0, {"sink", "topic"},
                    "it would read what it writes, without end");
  }
  checker.require(!find_header(sink.headers, "event_id"), {"sink", "headers"},
                  "`event_id` cannot be the same for all events; `transform` can give each its own in `headers`");
  checker.require(!pipeline.processor, {"sink"}, "a topic sink cannot have a `processor`; use `where` or `transform`");
}

void check_retry_topics(Checker& checker, const Pipeline& pipeline) {
  const Path path{"retry", "topics"};
  const std::vector<Duration>& waits = pipeline.retry.gaps;
  checker.require(std::holds_alternative<TopicSource>(pipeline.source), path, "retry topics need a `topic` source");
  checker.require(std::holds_alternative<HandlerSink>(pipeline.sink), path,
                  "retry topics are for a sink that calls a handler: `http`, `exec` or a C++ function");
  checker.require(pipeline.on_failure != OnFailure::stop, path,
                  "retry topics go on past a record that has failed, which `on_failure: stop` forbids");
  checker.require(!waits.empty() && waits.size() <= 10 && std::ranges::min(waits) >= 1ms, path,
                  "`retry.topics` must be 1 to 10 waits of at least 1ms, such as [1m, 10m, 1h]");
}

// Of two pipelines that share an outbox or a group's partitions, each would get only some of the records.
void check_against(Checker& checker, const Pipeline& pipeline, const Pipeline& earlier) {
  const auto* outbox = std::get_if<OutboxSource>(&pipeline.source);
  const auto* other_outbox = std::get_if<OutboxSource>(&earlier.source);
  checker.require(outbox == nullptr || other_outbox == nullptr || !same_letters(outbox->table, other_outbox->table),
                  {"source", "outbox"},
                  fmt::format("\"{}\" relays this outbox too, and deletes its rows; have one pipeline publish it to a "
                              "topic, which any number can read",
                              earlier.name));
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  const auto* other = std::get_if<TopicSource>(&earlier.source);
  if (source == nullptr || other == nullptr || group_of(pipeline) != group_of(earlier)) return;
  checker.require(std::ranges::find_first_of(source->topics, other->topics) == source->topics.end(),
                  {"source", "group"},
                  fmt::format("\"{}\" reads the same topic in the same `group`; give each its own", earlier.name));
}

}  // namespace

void check_kafka(Checker& checker, const KafkaProperties& shared, const KafkaProperties& own) {
  if (own.empty()) return;
  for (const auto& [name, value] : own) {
    if (const Result<> fine = check_property(name, value); !fine)
      checker.require(false, {"kafka", name}, fine.error().message);
  }
  if (const Result<> fine = check_properties(overlaid(shared, own)); !fine)
    checker.require(false, {"kafka"}, fine.error().message);
}

void check_topic(Checker& checker, const Topic& topic) {
  require_topic_name(checker, topic.name, {});
  checker.in_range(topic.partitions.value_or(1), 1, 10'000, {"partitions"});
  checker.in_range(topic.replication.value_or(1), 1, 100, {"replication"});
  checker.require(topic.retention.value_or(forever) >= 1ms, {"retention"},
                  "`retention` must be 1ms or more, or forever");
  checker.require(topic.retention_bytes.value_or(1) > 0 && topic.retention_bytes.value_or(1) <= INT64_MAX,
                  {"retention_bytes"}, "`retention_bytes` must be above 0; for no limit, leave it out");
}

void check_topic_use(Checker& checker, const Settings& settings, const Pipeline& pipeline) {
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  const auto* sink = std::get_if<TopicSink>(&pipeline.sink);
  const auto* outbox = std::get_if<OutboxSource>(&pipeline.source);
  if (source != nullptr) check_source(checker, pipeline, *source);
  if (sink != nullptr) check_sink(checker, pipeline, *sink);
  if (pipeline.retry.topics) check_retry_topics(checker, pipeline);
  if (outbox != nullptr) {
    checker.require(same_letters(outbox->table, "pawl_outbox") ||
                        (!outbox->table.empty() && !lower(outbox->table).starts_with("pawl_")),
                    {"source", "outbox"}, "`outbox` must name pawl_outbox, or a table of your own");
  }
  const Format format = pipeline.decoding.format;
  checker.require((source == nullptr && outbox == nullptr) || (format != Format::csv && format != Format::tsv),
                  beside_or_in("source", "format"), "CSV needs a header, which only a file has");
  checker.require(source != nullptr || !pipeline.dlq_topic.value_or(false), {"dlq_topic"},
                  "`dlq_topic` needs a `topic` source");
  checker.require(pipeline.kafka.empty() || source != nullptr || sink != nullptr, {"kafka"},
                  "`kafka` is for a pipeline that reads or writes a topic");
  // With the store's log they are passed over, so that one file serves on a laptop too.
  check_kafka(checker, settings.kafka.empty() ? KafkaProperties{{"bootstrap.servers", "none"}} : settings.kafka,
              pipeline.kafka);
  for (const Pipeline* earlier = settings.pipelines.data(); earlier != &pipeline; ++earlier)
    check_against(checker, pipeline, *earlier);
}

}  // namespace pawl::detail
