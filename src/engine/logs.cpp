#include "engine/logs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "io/system.hpp"
#include "log/embedded/embedded.hpp"
#include "log/headers.hpp"
#include "log/kafka/kafka.hpp"
#include "log/kafka/properties.hpp"
#include "state/migrations.hpp"
#include "state/persist.hpp"

namespace pawl::detail {
namespace {

// The topics that are not declared, and so get the defaults.
std::vector<Topic> implied_topics(const Settings& settings) {
  std::vector<Topic> topics;
  const auto declared = [&](const std::string& name) { return std::ranges::find(settings.topics, name, &Topic::name); };
  const auto add = [&](Topic topic) {
    if (declared(topic.name) == settings.topics.end()) topics.push_back(std::move(topic));
  };
  for (const Pipeline& pipeline : settings.pipelines) {
    const auto* sink = std::get_if<TopicSink>(&pipeline.sink);
    if (sink != nullptr && is_topic_name(sink->topic)) add({.name = sink->topic});
    const auto* source = std::get_if<TopicSource>(&pipeline.source);
    if (source == nullptr) continue;
    for (const std::string& name : source->topics) {
      if (!uses_kafka(settings)) add({.name = name});  // On Kafka a slip of the pen would read nothing for ever.
      const auto main = declared(name);
      Topic like = main == settings.topics.end()
                       ? Topic{}
                       : Topic{.partitions = main->partitions, .replication = main->replication};
      for (const Duration wait : retry_topic_waits(pipeline)) {
        like.name = retry_topic(name, wait);
        like.retention = wait + std::chrono::days{7};
        add(like);
      }
      if (has_dlq_topic(pipeline)) add({.name = dead_letter_topic(name), .replication = like.replication});
    }
  }
  return topics;
}

bool is_as_declared(const Table& stored, const Topic& topic, bool by_name_only) {
  const auto row = std::ranges::find(stored.rows, Value{topic.name}, [](const Values& values) { return values[0]; });
  if (row == stored.rows.end() || by_name_only) return row != stored.rows.end();
  const Duration retention = topic.retention.value_or(forever);
  return (*row)[1] == (retention == forever ? Value{} : retention.count()) &&
         (*row)[2] == Value{topic.retention_bytes} && (*row)[3].integer() == (topic.compact ? 1 : 0);
}

bool names(const Pipeline& pipeline, const std::string& topic) {
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  const auto* sink = std::get_if<TopicSink>(&pipeline.sink);
  return (source != nullptr && std::ranges::count(source->topics, topic) > 0) ||
         (sink != nullptr && sink->topic == topic);
}

// Describing takes a right of its own on Kafka, so it may fail.
void warn_if_other(const Topic& declared, TopicLog& log, const World& world) {
  const std::vector<std::string> others = differences(declared, log.describe(declared.name).value_or(declared));
  if (others.empty()) return;
  world.warn(
      {.message = fmt::format("the topic \"{0}\" is older than its declaration, and keeps its own {1}; see `pawl topic "
                              "describe {0}`",
                              declared.name, join(others))});
}

}  // namespace

std::span<const Duration> retry_topic_waits(const Pipeline& pipeline) {
  return pipeline.retry.topics ? pipeline.retry.gaps : std::span<const Duration>{};
}

std::unique_ptr<TopicLog> open_log(const Settings& settings, Store& store, const KafkaProperties& own) {
  return uses_kafka(settings) ? open_kafka_log(overlaid(settings.kafka, own)) : open_embedded_log(store);
}

TopicOptions topic_options(const Settings& settings, const Pipeline& pipeline, Store& store) {
  const auto& source = std::get<TopicSource>(pipeline.source);
  const View* view = view_of(settings, pipeline.name);
  TopicOptions options{.pipeline = pipeline.name,
                       .topics = source.topics,
                       .group = group_of(pipeline),
                       .start = source.start.value_or(Edge::earliest),
                       .adopts = view == nullptr || view->versions.front() == pipeline.name,
                       .open_log = [&store] { return open_embedded_log(store); }};
  for (const std::string& topic : source.topics) {
    for (const Duration wait : retry_topic_waits(pipeline)) options.retry_topics[retry_topic(topic, wait)] = wait;
  }
  if (!uses_kafka(settings)) return options;
  const KafkaProperties properties = overlaid(settings.kafka, pipeline.kafka);
  options.open_log = [properties] { return open_kafka_log(properties); };
  options.join = [properties](const GroupOptions& group) { return join_kafka_group(properties, group); };
  if (!is_postgres(settings.store)) {
    std::error_code ignored;
    options.place = host_name() + std::filesystem::weakly_canonical(
                                      std::filesystem::absolute(store_address(settings), ignored), ignored)
                                      .string();
  }
  return options;
}

bool source_gives_topic(const Pipeline& pipeline) {
  const auto* sink = std::get_if<TopicSink>(&pipeline.sink);
  return sink != nullptr && sink->topic.contains(topic_mark) && pipeline.transform.text.empty();
}

Result<> declare_store_topics(const Settings& settings, Tx& tx) {
  if (uses_kafka(settings)) return {};
  PAWL_TRY(declare_topics(tx, settings.topics));
  for (const Topic& topic : implied_topics(settings)) PAWL_TRY(create_topic(tx, topic));
  return {};
}

Result<> prepare_store(const Settings& settings, Connection& connection) {
  PAWL_TRY(migrate(connection));
  const std::vector<Topic> implied = implied_topics(settings);
  if (uses_kafka(settings) || (settings.topics.empty() && implied.empty())) return {};
  const Table stored = PAWL_TRY(transact(connection, Access::read, [](Tx& tx) {
    return tx.query("SELECT name, retention, retention_bytes, compact FROM pawl_topics");
  }));
  if (std::ranges::all_of(settings.topics, [&](const Topic& topic) { return is_as_declared(stored, topic, false); }) &&
      std::ranges::all_of(implied, [&](const Topic& topic) { return is_as_declared(stored, topic, true); })) {
    return {};
  }
  return persist(connection, Access::write, [&](Tx& tx) { return declare_store_topics(settings, tx); });
}

Result<> create_topics(const Settings& settings, TopicLog& log) {
  std::vector<Topic> topics = settings.topics;
  std::ranges::move(implied_topics(settings), std::back_inserter(topics));
  return create_missing(log, topics);
}

std::function<Result<>()> topic_maker(const Settings& settings, const Pipeline& pipeline, const World& world,
                                      Store& store) {
  const bool uses_topics =
      std::holds_alternative<TopicSource>(pipeline.source) || std::holds_alternative<TopicSink>(pipeline.sink);
  if (!uses_topics && (uses_kafka(settings) || settings.topics.empty())) return nullptr;
  return [own = Settings{.kafka = settings.kafka, .topics = settings.topics, .pipelines = {pipeline}}, world,
          &store]() -> Result<> {
    const std::unique_ptr<TopicLog> log = open_log(own, store, own.pipelines[0].kafka);
    PAWL_TRY(uses_kafka(own) ? create_topics(own, *log) : prepare_store(own, *store.connect()));
    for (const Topic& topic : own.topics) {
      if (names(own.pipelines[0], topic.name)) warn_if_other(topic, *log, world);
    }
    return {};
  };
}

}  // namespace pawl::detail
