#pragma once

// The standard headers of events, and those of retry and dead-letter topics.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pawl/clock.hpp>
#include <pawl/source.hpp>

namespace pawl::detail {

// The last of that name, in any letter case.
[[nodiscard]] std::optional<std::string> find_header(const Headers& headers, std::string_view name);
// The same as a number, unless it is none or is negative.
[[nodiscard]] std::optional<std::int64_t> number_in(const Headers& headers, std::string_view name);
// Takes the place of all of that name.
void set_header(Headers& headers, std::string_view name, std::string value);

// A UUID that is the same whenever `seed` is.
[[nodiscard]] std::string uuid_of(std::string_view seed);

// The headers of a new event that another has caused: it has the cause's correlation, tenant and trace, and names it.
[[nodiscard]] Headers caused_by(const Headers& cause, const std::string& cause_id, const std::string& event_id);

// Where a record on a retry or dead-letter topic came from, and what went wrong.
struct Provenance {
  std::string topic{};
  std::optional<std::int64_t> partition{};
  std::optional<std::int64_t> offset{};
  std::int64_t attempts = 0;
  std::optional<Instant> first_failure{};
  std::optional<Instant> last_failure{};
  std::string failure_class{};
  std::string reason{};
  std::string group{};
  std::optional<Instant> time{};  // The record's own. That of its copy is when it was made, which retention goes by.
};

// Replaces the headers that tell it, so that none piles up. The reason is cut to 1,000 bytes.
void stamp(Headers& headers, const Provenance& provenance);
// None unless the headers are those of `stamp`.
[[nodiscard]] std::optional<Provenance> provenance_in(const Headers& headers);
void remove_provenance(Headers& headers);

// "orders.retry.10m"
[[nodiscard]] std::string retry_topic(std::string_view topic, Duration wait);
[[nodiscard]] inline std::string dead_letter_topic(std::string_view topic) { return std::string{topic} + ".dlq"; }

}  // namespace pawl::detail
