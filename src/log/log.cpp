#include "log/log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "codec/times.hpp"
#include "core/check.hpp"
#include "core/errors.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl {

std::string_view to_string(PublishFailure failure) {
  constexpr std::array names{"serialization", "authorization", "unknown_topic", "too_large",
                             "unavailable",   "timeout",       "configuration"};
  return names.at(std::to_underlying(failure));
}

namespace detail {

Result<Partitions> partitions_of(TopicLog& log, const std::string& topic) {
  const std::optional<int> count = is_topic_name(topic) ? PAWL_TRY(log.count_partitions(topic)) : std::nullopt;
  if (!count) {
    std::vector<std::string> known;
    for (const auto& [name, partitions] : PAWL_TRY(log.topics())) known.push_back(name);
    const std::string hint = did_you_mean(topic, known);
    return missing(fmt::format("topic \"{}\"{}", printable(topic, 300),
                               hint.empty() ? "; declare it under `topics`, or use `pawl topic create`" : hint));
  }
  Partitions partitions;
  for (int number = 0; number < *count; ++number) partitions.push_back({.topic = topic, .number = number});
  return partitions;
}

Result<std::vector<std::int64_t>> offsets_for(TopicLog& log, std::span<const PartitionId> partitions,
                                              const Start& start) {
  if (const auto* time = std::get_if<Instant>(&start)) return log.offsets_at(partitions, *time);
  std::vector<std::int64_t> offsets;
  for (const OffsetRange& range : PAWL_TRY(log.ranges(partitions)))
    offsets.push_back(std::get<Edge>(start) == Edge::earliest ? range.first : range.end);
  return offsets;
}

Result<> create_missing(TopicLog& log, std::span<const Topic> topics) {
  if (topics.empty()) return {};
  const std::map<std::string, int> existing = PAWL_TRY(log.topics());
  for (const Topic& topic : topics) {
    if (!existing.contains(topic.name)) PAWL_TRY(log.create(topic));
  }
  return {};
}

std::vector<std::string> differences(const Topic& wanted, const Topic& actual) {
  std::vector<std::string> names;
  if (wanted.partitions && wanted.partitions != actual.partitions) names.emplace_back("partitions");
  if (wanted.retention && wanted.retention != actual.retention.value_or(Duration::max()))
    names.emplace_back("retention");
  if (wanted.retention_bytes && wanted.retention_bytes != actual.retention_bytes) names.emplace_back("retention_bytes");
  if (wanted.compact && !actual.compact) names.emplace_back("compact");
  if (wanted.replication && actual.replication && wanted.replication != actual.replication)
    names.emplace_back("replication");
  return names;
}

std::optional<Start> parse_start(std::string_view text) {
  if (same_letters(text, "earliest")) return Edge::earliest;
  if (same_letters(text, "latest")) return Edge::latest;
  const Result<std::int64_t> time = TimeReader{"", ""}.timestamp(text);
  return time ? std::optional<Start>{instant_of(*time)} : std::nullopt;
}

std::string with_topic(std::string pattern, std::string_view topic) {
  for (std::size_t at = 0; (at = pattern.find(topic_mark, at)) != std::string::npos; at += topic.size())
    pattern.replace(at, topic_mark.size(), topic);
  return pattern;
}

bool is_topic_name(std::string_view name) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '-'; };
  return !name.empty() && name.size() <= 249 && name != "." && name != ".." && std::ranges::all_of(name, fits);
}

}  // namespace detail
}  // namespace pawl
