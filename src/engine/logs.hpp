#pragma once

// Which log the settings mean, and which topics they need.

#include <memory>
#include <string>
#include <vector>

#include <pawl/engine.hpp>

#include "log/log.hpp"
#include "sources/topic/topic_position.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

[[nodiscard]] inline bool uses_kafka(const Settings& settings) { return !settings.kafka.empty(); }
// `own` are properties that go before those of the settings. The store is touched only if there is no Kafka.
[[nodiscard]] std::unique_ptr<TopicLog> open_log(const Settings& settings, Store& store,
                                                 const KafkaProperties& own = {});

// For a pipeline that reads topics. `store` must outlive the result.
[[nodiscard]] TopicOptions topic_options(const Settings& settings, const Pipeline& pipeline, Store& store);
// Whether the source has to name each record's topic, for the sink's {topic}.
[[nodiscard]] bool source_gives_topic(const Pipeline& pipeline);

// Those of its retry topics; none if it parks.
[[nodiscard]] std::span<const Duration> retry_topic_waits(const Pipeline& pipeline);
[[nodiscard]] inline bool has_dlq_topic(const Pipeline& pipeline) {
  return pipeline.dlq_topic.value_or(pipeline.retry.topics);
}

// Gives the store's log, if that is the one in use, the topics that the settings need.
[[nodiscard]] Result<> declare_store_topics(const Settings& settings, Tx& tx);
// Migrates the store and, if the log is there, declares its topics. It writes only if something has to change.
[[nodiscard]] Result<> prepare_store(const Settings& settings, Connection& connection);
// Creates the missing topics in `log`, be it Kafka: those that are declared, those that a sink names, and the retry and
// dead-letter topics. The store's log also gets those that a source names.
[[nodiscard]] Result<> create_topics(const Settings& settings, TopicLog& log);

// For a pipeline that is about to run: creates its topics, and warns of those that are not as they are declared. It
// does nothing for one that uses none, which is so not held up by Kafka. `store` must outlive the result.
[[nodiscard]] std::function<Result<>()> topic_maker(const Settings& settings, const Pipeline& pipeline,
                                                    const World& world, Store& store);

}  // namespace pawl::detail
