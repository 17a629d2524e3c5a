#include "log/embedded/tables.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

const std::string select_topics = "SELECT id, name, partitions, retention, retention_bytes, compact FROM pawl_topics ";
const std::string select_heads =
    "SELECT topic, part, first_offset, next_offset, bytes, compacted FROM pawl_partitions ";

StoredTopic topic_from(const Values& row) {
  Topic topic{.name = row[1].text(), .partitions = row[2].integer(), .compact = row[5].integer() != 0};
  if (!row[3].is_null()) topic.retention = Duration{row[3].integer()};
  if (!row[4].is_null()) topic.retention_bytes = row[4].integer();
  return {.id = row[0].integer(), .settings = std::move(topic)};
}

Head head_from(const Values& row) {
  return {.key = {.topic = row[0].integer(), .part = static_cast<int>(row[1].integer())},
          .range = {.first = row[2].integer(), .end = row[3].integer()},
          .bytes = row[4].integer(),
          .compacted = row[5].integer()};
}

}  // namespace

Result<std::optional<StoredTopic>> find_topic(Tx& tx, std::string_view name) {
  if (!is_topic_name(name)) return std::nullopt;
  const Table found = PAWL_TRY(tx.query(select_topics + "WHERE name = $1", {name}));
  if (found.rows.empty()) return std::nullopt;
  return topic_from(found.rows[0]);
}

Result<std::vector<StoredTopic>> read_topics(Tx& tx) {
  std::vector<StoredTopic> topics;
  for (const Values& row : PAWL_TRY(tx.query(select_topics + "ORDER BY id")).rows) topics.push_back(topic_from(row));
  return topics;
}

Result<StoredTopic> existing_topic(Tx& tx, std::string_view name) {
  std::optional<StoredTopic> topic = PAWL_TRY(find_topic(tx, name));
  if (!topic) return missing(fmt::format("topic \"{}\"", printable(name, 300)));
  return *std::move(topic);
}

Result<PartitionKey> key_of(Tx& tx, const PartitionId& partition) {
  const StoredTopic topic = PAWL_TRY(existing_topic(tx, partition.topic));
  if (partition.number < 0 || partition.number >= *topic.settings.partitions)
    return missing(fmt::format("partition {}", partition.name()));
  return PartitionKey{.topic = topic.id, .part = partition.number};
}

Result<std::vector<Head>> read_heads(Tx& tx, std::int64_t first, std::int64_t last) {
  const Table found =
      PAWL_TRY(tx.indexed(select_heads + "WHERE topic BETWEEN $1 AND $2 ORDER BY topic, part", {first, last}));
  std::vector<Head> heads;
  for (const Values& row : found.rows) heads.push_back(head_from(row));
  return heads;
}

Result<Head> read_head(Tx& tx, PartitionKey key, bool lock) {
  const char* locking = lock && tx.dialect() == Dialect::postgres ? " FOR UPDATE" : "";
  const Table found =
      PAWL_TRY(tx.query(select_heads + "WHERE topic = $1 AND part = $2" + locking, {key.topic, key.part}));
  if (found.rows.empty()) return lost_head();
  return head_from(found.rows[0]);
}

// The inner queries touch no batch's data.
Result<std::vector<PackedBatch>> read_batches(Tx& tx, PartitionKey key, std::int64_t from, const BatchLimits& limits) {
  const Table found = PAWL_TRY(tx.indexed(R"(
    SELECT first_offset, last_offset, records, latest_time, size, data FROM pawl_log
    WHERE topic = $1 AND part = $2 AND last_offset BETWEEN $3 AND (
      SELECT max(last_offset) FROM (
        SELECT last_offset, sum(records) OVER so_far - records AS records_before, sum(size) OVER so_far - size AS size_before
        FROM (SELECT last_offset, records, size FROM pawl_log WHERE topic = $1 AND part = $2 AND last_offset >= $3
              ORDER BY last_offset LIMIT $4) AS ahead
        WINDOW so_far AS (ORDER BY last_offset ROWS UNBOUNDED PRECEDING)) AS summed
      WHERE records_before < $5 AND size_before < $6)
    ORDER BY last_offset)",
                                          {key.topic, key.part, from, limits.batches, limits.records, limits.size}));
  std::vector<PackedBatch> batches;
  for (const Values& row : found.rows) {
    batches.push_back({.first = row[0].integer(),
                       .last = row[1].integer(),
                       .records = row[2].integer(),
                       .latest_time = row[3].integer(),
                       .size = row[4].integer(),
                       .data = row[5].text()});
  }
  return batches;
}

Result<> insert_batches(Tx& tx, PartitionKey key, std::vector<PackedBatch> batches, std::int64_t shift) {
  std::vector<Values> rows;
  for (PackedBatch& batch : batches) {
    rows.push_back(
        {key.topic, key.part, batch.first + shift, batch.last + shift, batch.records, batch.latest_time, batch.size});
    rows.back().emplace_back(Bytes{std::move(batch.data)});
  }
  return tx.insert("pawl_log (topic, part, first_offset, last_offset, records, latest_time, size, data)", rows);
}

std::int64_t stored_size(std::span<const PackedBatch> batches) {
  std::int64_t size = 0;
  for (const PackedBatch& batch : batches) size += std::ssize(batch.data);
  return size;
}

}  // namespace pawl::detail
