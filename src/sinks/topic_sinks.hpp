#pragma once

#include <functional>
#include <memory>

#include "core/ports.hpp"
#include "core/world.hpp"
#include "io/waker.hpp"
#include "log/producer.hpp"
#include "sinks/event_maker.hpp"

namespace pawl::detail {

// It is given what to call when there are receipts.
using ProducerOpener = std::function<Result<std::unique_ptr<Producer>>(std::function<void()>)>;

// Appends to the store's log, in the pipeline's transaction.
[[nodiscard]] std::unique_ptr<Sink> make_append_sink(EventOptions options, Sql setup, const World& world);

struct PublishOptions {
  EventOptions events{};
  Sql setup{};
  ProducerOpener open{};
  bool stops = false;  // Nothing is to be sent after a record that has failed.
  Waker* waker = nullptr;
};
// A record is done once Kafka has acknowledged it.
[[nodiscard]] std::unique_ptr<Sink> make_publish_sink(PublishOptions options);

// Takes a pipeline's rows of the work table to their retry and dead-letter topics. With no `open`, to the store's log.
[[nodiscard]] std::unique_ptr<Chore> make_forwarder(const World& world, ProducerOpener open);

}  // namespace pawl::detail
