#pragma once

// Topics, which are Kafka's if `Settings::kafka` is set, and otherwise in the store. docs/topics.md has the rules.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/schema.hpp>
#include <pawl/source.hpp>

namespace pawl {

using KafkaProperties = std::map<std::string, std::string>;  // By librdkafka's own names.

// What is not given is the broker's default. The store's are one partition, and no limit.
struct Topic {
  std::string name{};
  std::optional<int> partitions{};
  std::optional<Duration> retention{};
  std::optional<std::size_t> retention_bytes{};  // Of each partition.
  bool compact = false;
  std::optional<int> replication{};
};

// Where a pipeline begins in its topics: at one end, or at a time.
enum class Edge : std::uint8_t { earliest, latest };
using Start = std::variant<Edge, Instant>;

struct TopicSource {
  std::vector<std::string> topics{};
  std::string group{};  // By default the pipeline's name.
  std::optional<Start> start{};
  bool accept_gaps = false;
};

// Which column of an outbox table holds what. An empty name means that there is none.
struct OutboxColumns {
  std::string id = "id";
  std::string order = "id";
  std::string topic = "topic";
  std::string key = "key";
  std::string payload = "payload";
  std::string event_id = "event_id";
  std::string event_type = "event_type";
  std::string headers = "headers";
  std::string time = "created_at";
};

struct OutboxSource {
  std::string table = "pawl_outbox";
  OutboxColumns columns{};
};

struct TopicSink {
  std::string topic{};  // "{topic}" in it stands for the topic of the outbox row, or the one that `transform` gives.
  Headers headers{};
  Format format = Format::automatic;
  Schema schema{};
};

// Why an event was not published.
enum class PublishFailure : std::uint8_t {
  serialization,  // The event cannot be made into a record that its topic takes.
  authorization,
  unknown_topic,
  too_large,
  unavailable,  // It was not written.
  timeout,      // Nobody knows whether it was written.
  configuration,
};

[[nodiscard]] std::string_view to_string(PublishFailure failure);

}  // namespace pawl
