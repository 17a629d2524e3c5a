#include "log/headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "codec/times.hpp"
#include "core/hash.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "core/uuid.hpp"
#include "handlers/header_text.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t reason_max = 1000;
constexpr std::array provenance_names{"original_topic", "original_partition", "original_offset",   "original_event_id",
                                      "retry_attempt",  "first_failure_time", "last_failure_time", "failure_class",
                                      "failure_reason", "consumer_group",     "original_time"};

void remove_header(Headers& headers, std::string_view name) {
  std::erase_if(headers, [name](const auto& header) { return same_letters(header.first, name); });
}

std::optional<Instant> time_in(const Headers& headers, std::string_view name) {
  return time_spelled(find_header(headers, name).value_or(""));
}

}  // namespace

std::optional<std::string> find_header(const Headers& headers, std::string_view name) {
  std::optional<std::string> last;
  for (const auto& [known, value] : headers) {
    if (same_letters(known, name)) last = value;
  }
  return last;
}

std::optional<std::int64_t> number_in(const Headers& headers, std::string_view name) {
  const auto number = spelled_number<std::int64_t>(find_header(headers, name).value_or(""));
  return number >= 0 ? number : std::nullopt;
}

void set_header(Headers& headers, std::string_view name, std::string value) {
  remove_header(headers, name);
  headers.emplace_back(name, std::move(value));
}

std::string uuid_of(std::string_view seed) {
  Hash128 bits = hash128(seed);
  bits[6] = static_cast<char>((static_cast<unsigned char>(bits[6]) & 0x0FU) | 0x80U);  // Version 8: one's own scheme.
  bits[8] = static_cast<char>((static_cast<unsigned char>(bits[8]) & 0x3FU) | 0x80U);
  return uuid_text(view(bits));
}

Headers caused_by(const Headers& cause, const std::string& cause_id, const std::string& event_id) {
  Headers headers{{"event_id", event_id},
                  {"correlation_id", find_header(cause, "correlation_id").value_or(cause_id)},
                  {"causation_id", cause_id}};
  if (std::optional<std::string> tenant = find_header(cause, "tenant_id"))
    headers.emplace_back("tenant_id", *std::move(tenant));
  const std::string parent = find_header(cause, "traceparent").value_or("");
  const bool traced = is_traceparent(parent);
  headers.emplace_back("traceparent",
                       fmt::format("00-{}-{:016x}-{}", traced ? parent.substr(3, 32) : hex(view(hash128(cause_id))),
                                   hash64(event_id) | 1U, traced ? parent.substr(53, 2) : "01"));
  if (std::optional<std::string> state = find_header(cause, "tracestate"); state && traced)
    headers.emplace_back("tracestate", *std::move(state));
  return headers;
}

void remove_provenance(Headers& headers) {
  for (const char* name : provenance_names) remove_header(headers, name);
}

void stamp(Headers& headers, const Provenance& provenance) {
  remove_provenance(headers);
  headers.emplace_back("original_topic", provenance.topic);
  if (provenance.partition) headers.emplace_back("original_partition", std::to_string(*provenance.partition));
  if (provenance.offset) headers.emplace_back("original_offset", std::to_string(*provenance.offset));
  if (std::optional<std::string> id = find_header(headers, "event_id"))
    headers.emplace_back("original_event_id", *std::move(id));
  if (provenance.time) headers.emplace_back("original_time", timestamp_text(*provenance.time));
  headers.emplace_back("retry_attempt", std::to_string(provenance.attempts));
  if (provenance.first_failure) headers.emplace_back("first_failure_time", timestamp_text(*provenance.first_failure));
  if (provenance.last_failure) headers.emplace_back("last_failure_time", timestamp_text(*provenance.last_failure));
  headers.emplace_back("failure_class", provenance.failure_class);
  headers.emplace_back("failure_reason", printable(provenance.reason, reason_max - std::string_view{"…"}.size()));
  headers.emplace_back("consumer_group", provenance.group);
}

std::optional<Provenance> provenance_in(const Headers& headers) {
  std::optional<std::string> topic = find_header(headers, "original_topic");
  if (!topic) return std::nullopt;
  return Provenance{.topic = *std::move(topic),
                    .partition = number_in(headers, "original_partition"),
                    .offset = number_in(headers, "original_offset"),
                    .attempts = number_in(headers, "retry_attempt").value_or(0),
                    .first_failure = time_in(headers, "first_failure_time"),
                    .last_failure = time_in(headers, "last_failure_time"),
                    .failure_class = find_header(headers, "failure_class").value_or(""),
                    .reason = find_header(headers, "failure_reason").value_or(""),
                    .group = find_header(headers, "consumer_group").value_or(""),
                    .time = time_in(headers, "original_time")};
}

std::string retry_topic(std::string_view topic, Duration wait) {
  using namespace std::chrono_literals;
  constexpr std::array<std::pair<Duration, const char*>, 4> units{{{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}}};
  for (const auto& [unit, name] : units) {
    if (wait >= unit && wait % unit == Duration{}) return fmt::format("{}.retry.{}{}", topic, wait / unit, name);
  }
  return fmt::format("{}.retry.{}ms", topic, wait / 1ms);
}

}  // namespace pawl::detail
