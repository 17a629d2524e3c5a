#pragma once

// Why a record did not reach Kafka, and what to do about it.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "codec/json.hpp"
#include "core/text.hpp"
#include "log/kafka/client.hpp"

namespace pawl::detail {

[[nodiscard]] inline Refusal kafka_refusal(PublishFailure kind, std::string_view topic, std::string_view why) {
  return {.kind = kind, .message = fmt::format("cannot publish to \"{}\": {}", printable(topic, 300), why)};
}

// Java's client reads a name as UTF-8, and librdkafka only up to a NUL.
[[nodiscard]] inline bool is_kafka_header_name(std::string_view name) {
  if (std::ranges::all_of(name, [](unsigned char c) { return c > 0 && c < 0x80; })) return true;
  return !name.contains('\0') && is_utf8(name);
}

struct KnownRefusal {
  rd_kafka_resp_err_t code;
  PublishFailure kind;
  std::string_view why;
};

inline constexpr auto known_refusals = std::to_array<KnownRefusal>({
    {RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, PublishFailure::too_large,
     "the record is too large; shrink it, or raise both `message.max.bytes` under `kafka` and the topic's "
     "`max.message.bytes`"},
    {RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE, PublishFailure::too_large,
     "the record is too large; shrink it, or raise the topic's `segment.bytes`"},
    {RD_KAFKA_RESP_ERR__QUEUE_FULL, PublishFailure::too_large,
     "the record is too large; shrink it, or raise `queue.buffering.max.kbytes` under `kafka`"},
    {RD_KAFKA_RESP_ERR_INVALID_RECORD, PublishFailure::serialization,
     "the broker finds the record invalid; if the topic is compacted, give it a key"},
    {RD_KAFKA_RESP_ERR_INVALID_MSG, PublishFailure::serialization,
     "the broker finds the record corrupt; if the topic is compacted, give it a key"},
    {RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP, PublishFailure::serialization,
     "the record's time is too far from the broker's; see the topic's `message.timestamp.before.max.ms` and "
     "`message.timestamp.after.max.ms`"},
    {RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC, PublishFailure::unknown_topic,
     "there is no such topic; declare it under `topics`, or use `pawl topic create`"},
    {RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, PublishFailure::unknown_topic,
     "there is no such topic; declare it under `topics`, or use `pawl topic create`"},
    {RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION, PublishFailure::unknown_topic,
     "the topic has no such partition; see `pawl topic describe`"},
    {RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, PublishFailure::unknown_topic,
     "the broker takes no records under that name; choose another"},
    {RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, PublishFailure::authorization,
     "this user may not write to it; grant Write on the topic"},
    {RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED, PublishFailure::authorization,
     "this user may not produce idempotently; grant Write on the topic, or before Kafka 2.8 IdempotentWrite on the "
     "cluster"},
    {RD_KAFKA_RESP_ERR_INVALID_REQUIRED_ACKS, PublishFailure::configuration, "`acks` must be 0, 1 or all"},
    {RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE, PublishFailure::configuration,
     "the broker does not take this `compression.type`; choose another"},
    {RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE, PublishFailure::configuration,
     "the broker is too old for these properties; try `enable.idempotence: false`"},
    {RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT, PublishFailure::configuration,
     "the topic's format is too old for headers and idempotence; raise its `message.format.version`"},
    {RD_KAFKA_RESP_ERR__STATE, PublishFailure::configuration,
     "Pawl does not use Kafka's transactions; remove `transactional.id`"},
});

[[nodiscard]] inline const KnownRefusal* known_refusal(rd_kafka_resp_err_t code) {
  const auto* found = std::ranges::find(known_refusals, code, &KnownRefusal::code);
  return found == known_refusals.end() ? nullptr : found;
}

// Whether it is about what was sent, so that one record may have earned it for its whole batch.
[[nodiscard]] inline bool blames_content(rd_kafka_resp_err_t code) {
  const KnownRefusal* known = known_refusal(code);
  return known != nullptr && (known->kind == PublishFailure::too_large || known->kind == PublishFailure::serialization);
}

// The error after which an idempotent producer sends nothing more, if there was one.
[[nodiscard]] inline std::optional<Refusal> fatal_trouble(const KafkaClient& client) {
  const rd_kafka_resp_err_t code = rd_kafka_fatal_error(client.handle(), nullptr, 0);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  const KnownRefusal* known = known_refusal(code);
  if (known != nullptr && !blames_content(code))
    return Refusal{.kind = known->kind, .message = std::string{known->why}};
  return Refusal{.message =
                     fmt::format("the producer can no longer keep records in order ({}); a new one can try again",
                                 rd_kafka_err2str(code))};
}

// `maybe_written` is whether any attempt reached a broker and was not answered.
[[nodiscard]] inline Refusal classify(const KafkaClient& client, std::string_view topic, rd_kafka_resp_err_t code,
                                      bool maybe_written) {
  Refusal cause{.message = fmt::format(
                    "{}; check that the brokers are up, and `bootstrap.servers`",
                    code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT ? "no broker took it in time" : rd_kafka_err2str(code))};
  if (const KnownRefusal* known = known_refusal(code)) {
    cause = {.kind = known->kind, .message = std::string{known->why}};
  } else if (const std::optional<Refusal> broken = fatal_trouble(client)) {
    cause = *broken;
  } else if (const std::optional<Refusal> trouble = client.trouble()) {
    cause = {.kind = trouble->kind,
             .message = trouble->kind == PublishFailure::unavailable
                            ? fmt::format("{} ({})", cause.message, trouble->message)
                            : trouble->message};
  }
  if (!maybe_written || blames_content(code)) return kafka_refusal(cause.kind, topic, cause.message);
  return kafka_refusal(PublishFailure::timeout, topic,
                       fmt::format("it was sent but not acknowledged, so it may have been written; send it again with "
                                   "the same event_id ({})",
                                   code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT ? "its time ran out" : cause.message));
}

}  // namespace pawl::detail
