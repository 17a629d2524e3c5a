#include "ops/explain/topics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "engine/logs.hpp"
#include "log/headers.hpp"
#include "log/kafka/properties.hpp"

namespace pawl::detail {
namespace {

std::string start_text(const Start& start) {
  if (const auto* time = std::get_if<Instant>(&start)) return "at " + timestamp_text(*time);
  return std::get<Edge>(start) == Edge::earliest ? "at the earliest record" : "with the records that come next";
}

std::string describe_nodes(const Settings& settings, const Pipeline& pipeline) {
  if (!uses_kafka(settings) || !std::holds_alternative<TopicSource>(pipeline.source))
    return "one at a time works, and the others stand by";
  return is_postgres(settings.store) ? "the group shares the partitions out among them"
                                     : "only processes that open this same SQLite file may join its group";
}

void explain_failures(const Pipeline& pipeline, const TopicSource& source, Explanation& explanation) {
  std::vector<std::string> retries;
  std::vector<std::string> mirrors;
  for (const std::string& topic : source.topics) {
    for (const Duration wait : retry_topic_waits(pipeline)) retries.push_back(retry_topic(topic, wait));
    if (has_dlq_topic(pipeline)) mirrors.push_back(dead_letter_topic(topic));
  }
  if (!mirrors.empty()) explanation.facts.emplace_back("mirror", "dead letters are also copied to " + join(mirrors));
  if (retries.empty()) return;
  explanation.facts.emplace_back("waits in", join(retries));
  explanation.warnings.emplace_back(
      "retry topics give up key order: later records of a key overtake one that waits. Without `topics`, a record is "
      "parked and its key keeps its order");
}

// In the store a topic is created by being read, so a slip of the pen would read nothing for ever.
void warn_of_slips(const Settings& settings, const TopicSource& source, Explanation& explanation) {
  std::vector<std::string> known;
  std::ranges::transform(settings.topics, std::back_inserter(known), &Topic::name);
  for (const Pipeline& other : settings.pipelines) {
    if (const auto* sink = std::get_if<TopicSink>(&other.sink)) known.push_back(sink->topic);
  }
  for (const std::string& topic : source.topics) {
    const std::string hint = std::ranges::count(known, topic) == 0 ? did_you_mean(topic, known) : "";
    if (!hint.empty()) explanation.warnings.push_back(fmt::format("the topic \"{}\" is not declared{}", topic, hint));
  }
}

}  // namespace

std::string describe_log_source(const Settings& settings, const Pipeline& pipeline) {
  if (const auto* outbox = std::get_if<OutboxSource>(&pipeline.source))
    return fmt::format("the outbox {}, whose rows are deleted once they are delivered", outbox->table);
  if (!std::holds_alternative<TopicSource>(pipeline.source)) return "";
  const auto& source = std::get<TopicSource>(pipeline.source);
  return fmt::format(
      "the topic{} {} {}; with no checkpoint{} it begins {}", source.topics.size() > 1 ? "s" : "", join(source.topics),
      uses_kafka(settings) ? "on Kafka, as the group " + group_of(pipeline) : "in the store",
      uses_kafka(settings) ? " and no offsets in the group" : "", start_text(source.start.value_or(Edge::earliest)));
}

void explain_topics(const Settings& settings, const Pipeline& pipeline, Explanation& explanation) {
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  if (source != nullptr || std::holds_alternative<OutboxSource>(pipeline.source))
    explanation.facts.emplace_back("nodes", describe_nodes(settings, pipeline));
  if (source != nullptr) {
    explain_failures(pipeline, *source, explanation);
    warn_of_slips(settings, *source, explanation);
  }
  if (!uses_kafka(settings)) return;
  const auto warn_as = [&](Role role) {
    for (std::string& warning : property_warnings(overlaid(settings.kafka, pipeline.kafka), role)) {
      if (std::ranges::count(explanation.warnings, warning) == 0) explanation.warnings.push_back(std::move(warning));
    }
  };
  if (source != nullptr) warn_as(Role::reader);
  if (std::holds_alternative<TopicSink>(pipeline.sink) || has_dlq_topic(pipeline) || pipeline.retry.topics)
    warn_as(Role::producer);
}

}  // namespace pawl::detail
