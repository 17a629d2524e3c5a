#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <map>
#include <mutex>

#include "core/text.hpp"
#include "core/units.hpp"
#include "log/embedded/embedded.hpp"
#include "log/embedded/tables.hpp"

namespace pawl::detail {
namespace {

using Fates = std::vector<std::expected<Stored, Refusal>>;

// A topic, as one append sees it.
struct Target {
  std::optional<StoredTopic> topic{};
  std::optional<int> keyless{};
};

// The records for one partition. Their offsets count from 0 until the head has been locked.
struct Share {
  std::vector<LogRecord> records{};
  std::vector<std::size_t> indexes{};
  std::vector<PackedBatch> batches{};
};

// The turns are kept in memory, since a row would make appenders wait for each other. They begin anywhere, or every
// short-lived process would choose the same partition.
int next_in_turn(const Topic& topic, Instant now) {
  static std::mutex mutex;
  static std::map<std::string, std::uint64_t> turns;
  const std::scoped_lock lock{mutex};
  return static_cast<int>(turns.try_emplace(topic.name, microseconds_of(now)).first->second++ % *topic.partitions);
}

std::expected<int, Refusal> place(const Outgoing& record, Target& target, Instant now) {
  const auto refuse = [&](PublishFailure kind, std::string_view why) {
    return std::unexpected{
        Refusal{.kind = kind, .message = fmt::format("topic \"{}\": {}", printable(record.topic, 300), why)}};
  };
  if (!target.topic) {
    return refuse(PublishFailure::unknown_topic,
                  is_topic_name(record.topic)
                      ? "it does not exist; declare it under `topics`, or use `pawl topic create`"
                      : "a name has 1 to 249 letters, digits, dots, underscores and dashes");
  }
  const Topic& topic = target.topic->settings;
  if (record.partition && (*record.partition < 0 || *record.partition >= *topic.partitions))
    return refuse(PublishFailure::unknown_topic, fmt::format("it has no partition {}", *record.partition));
  if (size_of(record.key, record.value, record.headers) > embedded_record_max)
    return refuse(PublishFailure::too_large, "a record has at most " + size_text(embedded_record_max));
  if (topic.compact && record.key.is_null())
    return refuse(PublishFailure::serialization, "it is compacted, so a record needs a key");

  if (record.partition) return *record.partition;
  if (!record.key.is_null()) {
    const std::string_view key = record.key.text();
    return rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), *topic.partitions, nullptr, nullptr);
  }
  if (!target.keyless) target.keyless = next_in_turn(topic, now);
  return *target.keyless;
}

// Returns the first offset.
Result<std::int64_t> store(Tx& tx, PartitionKey key, Share& share) {
  const Value first = PAWL_TRY(tx.value(R"(
    UPDATE pawl_partitions SET next_offset = next_offset + $3, bytes = bytes + $4 WHERE topic = $1 AND part = $2
    RETURNING next_offset - $3)",
                                        {key.topic, key.part, share.records.size(), stored_size(share.batches)}));
  if (first.is_null()) return lost_head();
  PAWL_TRY(insert_batches(tx, key, std::move(share.batches), first.integer()));
  return first.integer();
}

}  // namespace

Result<Fates> append(Tx& tx, std::span<const Outgoing> records, bool all_or_none) {
  std::map<std::string_view, Target> targets;
  std::map<PartitionKey, Share> shares;
  Fates fates(records.size());
  bool refused = false;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Outgoing& record = records[i];
    const auto [target, added] = targets.try_emplace(record.topic);
    if (added) target->second.topic = PAWL_TRY(find_topic(tx, record.topic));
    const std::expected<int, Refusal> partition = place(record, target->second, tx.now());
    if (!partition) {
      fates[i] = std::unexpected{partition.error()};
      refused = true;
      continue;
    }
    Share& share = shares[{.topic = target->second.topic->id, .part = *partition}];
    share.records.push_back({.offset = std::ssize(share.records),
                             .key = record.key,
                             .value = record.value,
                             .headers = record.headers,
                             .time = record.time.is_null() ? Cell{microseconds_of(tx.now())} : record.time});
    share.indexes.push_back(i);
  }
  if (shares.empty() || (refused && all_or_none)) return fates;

  // All are compressed before the first head is locked.
  for (auto& [key, share] : shares) share.batches = pack(share.records, 0, share.records.back().offset);
  for (auto& [key, share] : shares) {
    std::int64_t offset = PAWL_TRY(store(tx, key, share));
    for (const std::size_t index : share.indexes) fates[index] = Stored{.partition = key.part, .offset = offset++};
  }
  PAWL_TRY(tx.announce(topic_news));
  return fates;
}

}  // namespace pawl::detail
