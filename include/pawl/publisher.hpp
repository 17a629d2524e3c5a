#pragma once

// Publishing events straight to topics, with a report for each.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include <pawl/engine.hpp>
#include <pawl/envelope.hpp>
#include <pawl/topic.hpp>

namespace pawl {

// What became of one event.
struct Delivery {
  std::string topic{};
  std::string event_id{};
  int partition = -1;                    // Unless it failed.
  std::optional<std::int64_t> offset{};  // Unknown with acks=0, and now and then after a lost acknowledgement.
  std::optional<PublishFailure> failure{};
  std::string message{};  // Why it failed, and what to do. It may be logged.
  std::string detail{};   // What a serializer said, which may quote the event.

  [[nodiscard]] bool ok() const { return !failure; }
};

struct PublisherOptions {
  std::string source_service{};
  KafkaProperties kafka{};  // Such as `acks` and `linger.ms`. They go before those of the settings.
  // How long to wait for room in the queue, and then how long to keep trying. Kafka's `message.timeout.ms` goes before
  // it for the second. Failures may be reported a few seconds late.
  Duration timeout = std::chrono::minutes{2};
  Duration close_timeout = std::chrono::seconds{30};
  std::size_t queue_bytes = std::size_t{64} << 20U;  // Of the events that have no report yet. One always fits.
};

// Publishes events to the topics of the settings, be they Kafka's or in the store. Any thread may call it at any time.
// Every event gets exactly one report.
class Publisher {
 public:
  // It runs on the publisher's own thread, or within `publish` for an event that never enters the queue. It may
  // publish, but nothing that it calls here waits. Its exceptions are dropped.
  using Callback = std::function<void(const Delivery&)>;

  // Creates the topics that the settings declare. It fails on wrong settings and on a store that it needs and cannot
  // use, but not on a Kafka that is down or refuses to create them.
  [[nodiscard]] static Result<Publisher> create(Settings settings, PublisherOptions options = {});

  Publisher(Publisher&&) noexcept;
  Publisher& operator=(Publisher&&) noexcept;
  // Flushes for at most `close_timeout`, and reports the events that are still open as `timeout`.
  ~Publisher();

  // These two copy the event, and wait only while the queue is full.
  void publish(const Envelope& event, Callback report);
  [[nodiscard]] std::future<Delivery> publish(const Envelope& event);
  // Does not wait for a fuller batch either.
  [[nodiscard]] Delivery publish_and_wait(const Envelope& event);

  // Sends without waiting for fuller batches. Returns whether every event published before the call has had its
  // report, which may be a failure.
  [[nodiscard]] bool flush(Duration timeout);

  // The `pawl_publish_` metrics of its events, with no `pipeline` label.
  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  class Parts;
  explicit Publisher(std::unique_ptr<Parts> parts);
  std::unique_ptr<Parts> parts_;
};

}  // namespace pawl
