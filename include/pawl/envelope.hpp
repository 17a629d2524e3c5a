#pragma once

// An event on its way to a topic, through a `Publisher` or the outbox.

#include <exception>
#include <optional>
#include <string>
#include <utility>

#include <pawl/clock.hpp>
#include <pawl/handler.hpp>
#include <pawl/result.hpp>
#include <pawl/sink.hpp>
#include <pawl/source.hpp>

namespace pawl {

// Specialise it for a type of your own, which `Payload::of` then takes:
//   static constexpr auto content_type = "application/x-protobuf";
//   static pawl::Result<std::string> serialize(const Order& order);
template <class T>
struct Serializer;

struct Payload {
  std::optional<std::string> value = std::string{};  // None is a tombstone.
  std::string content_type{};
  std::optional<Error> error{};  // Why there is no value. Publishing it fails as `serialization`.

  // `text` must be valid JSON.
  [[nodiscard]] static Payload json(std::string text);
  [[nodiscard]] static Payload bytes(std::string bytes, std::string content_type = "application/octet-stream") {
    return {.value = std::move(bytes), .content_type = std::move(content_type)};
  }
  [[nodiscard]] static Payload tombstone() { return {.value = std::nullopt}; }

  // A failure or an exception of the serializer is kept in `error`.
  template <class T>
  [[nodiscard]] static Payload of(const T& object) {
    try {
      Result<std::string> text = Serializer<T>::serialize(object);
      if (!text) return {.error = std::move(text).error()};
      return bytes(*std::move(text), std::string{Serializer<T>::content_type});
    } catch (const std::exception& exception) {
      return {.error = reject("its serializer threw an exception", exception.what()).error()};
    } catch (...) {
      return {.error = reject("its serializer threw an exception").error()};
    }
  }
};

// A random UUID.
[[nodiscard]] std::string new_event_id();

// One envelope is one event: it gets its id when it is made, so publishing it or a copy of it again is a retry, which
// `dedupe` on the `event_id` header removes. Make a new envelope for each new event.
struct Envelope {
  std::string topic{};
  std::optional<std::string> key{};  // Events of one key keep their order.
  Payload payload{};
  std::optional<int> partition{};  // By default the key's.
  std::optional<Instant> time{};   // By default now.

  // The standard headers, beside the payload's `content_type`. One that is empty is left out.
  std::string event_id = new_event_id();  // It must not be empty.
  std::string event_type{};
  std::string event_version{};
  std::string correlation_id{};  // By default the event's own id.
  std::string causation_id{};
  std::string traceparent{};  // By default a new trace, which is the same on a retry.
  std::string tenant_id{};
  std::string source_service{};  // By default the publisher's.
  std::string schema_version{};
  std::string idempotency_key{};

  Headers headers{};  // Any others. One with a standard name takes the place of that member.

  // Takes over the correlation, tenant and trace of the event that caused this one, and names it as the cause.
  Envelope& caused_by(const Headers& cause);
  Envelope& caused_by(const Message& cause) { return caused_by(cause.headers); }
  // These name a cause that has no `event_id` header by its idempotency key.
  Envelope& caused_by(const Call& cause);
  Envelope& caused_by(const Record& cause);
};

// Adds the event to pawl_outbox, so that it is published if and when `tx` commits. That table holds text, and leaves
// the partition to the key: an event with other bytes or with a `partition` is rejected, as is a payload's `error`.
[[nodiscard]] Result<> add_to_outbox(Transaction& tx, const Envelope& event);

}  // namespace pawl
