#include "log/embedded/retention.hpp"

#include <fmt/core.h>

#include "core/units.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t batches_at_once = 2000;
constexpr std::int64_t bytes_at_once = std::int64_t{16} << 20U;

// The oldest batches, which are to go.
struct Prefix {
  OffsetRange offsets{};
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  bool more = false;

  [[nodiscard]] bool empty() const { return offsets.first == offsets.end; }
};

Result<Prefix> find_expired(Tx& tx, const std::string& name, const Head& head, std::int64_t batches) {
  const Topic topic = PAWL_TRY(existing_topic(tx, name)).settings;
  const Table oldest = PAWL_TRY(tx.indexed(R"(
    SELECT last_offset, records, latest_time, length(data) FROM pawl_log
    WHERE topic = $1 AND part = $2 AND last_offset >= $3 ORDER BY last_offset LIMIT $4)",
                                           {head.key.topic, head.key.part, head.range.first, batches}));
  Prefix prefix{.offsets = {.first = head.range.first, .end = head.range.first}};
  for (const Values& batch : oldest.rows) {
    const std::int64_t bytes = prefix.bytes + batch[3].integer();
    const bool too_old = topic.retention && instant_of(batch[2].integer()) < tx.now() - *topic.retention;
    const bool too_much = topic.retention_bytes && std::cmp_greater_equal(head.bytes - bytes, *topic.retention_bytes);
    prefix.more = too_old || too_much;
    if (!prefix.more || prefix.bytes >= bytes_at_once) break;
    prefix.offsets.end = batch[0].integer() + 1;
    prefix.records += batch[1].integer();
    prefix.bytes = bytes;
  }
  return prefix;
}

Result<std::vector<Loss>> find_losses(Tx& tx, const PartitionId& partition, OffsetRange deleted) {
  const Table behind = PAWL_TRY(tx.query(
      "SELECT pipeline, next_offset FROM pawl_checkpoints WHERE shard = $1 AND next_offset < $2 ORDER BY pipeline",
      {partition.name(), deleted.end}));
  std::vector<Loss> losses;
  for (const Values& row : behind.rows) {
    losses.push_back({.pipeline = row[0].text(),
                      .partition = partition,
                      .offsets = {.first = std::max(deleted.first, row[1].integer()), .end = deleted.end}});
  }
  return losses;
}

}  // namespace

std::string Loss::text() const {
  return fmt::format("retention deleted offsets {} to {} of {}, which pipeline \"{}\" has not read", offsets.first,
                     offsets.end - 1, partition.name(), pipeline);
}

Result<Expiry> expire_batches(Connection& connection, const PartitionId& partition, PartitionKey key) {
  // Mostly nothing is due, which takes no lock to see.
  const Prefix due = PAWL_TRY(transact(connection, Access::read, [&](Tx& tx) -> Result<Prefix> {
    return find_expired(tx, partition.topic, PAWL_TRY(read_head(tx, key)), 1);
  }));
  if (due.empty()) return Expiry{};
  return transact(connection, Access::write, [&](Tx& tx) -> Result<Expiry> {
    const Prefix prefix =
        PAWL_TRY(find_expired(tx, partition.topic, PAWL_TRY(read_head(tx, key, true)), batches_at_once));
    if (prefix.empty()) return Expiry{};
    PAWL_TRY(
        tx.execute("DELETE FROM pawl_log WHERE topic = $1 AND part = $2 AND last_offset >= $3 AND last_offset < $4",
                   {key.topic, key.part, prefix.offsets.first, prefix.offsets.end}));
    PAWL_TRY(
        tx.execute("UPDATE pawl_partitions SET first_offset = $3, bytes = bytes - $4 WHERE topic = $1 AND part = $2",
                   {key.topic, key.part, prefix.offsets.end, prefix.bytes}));
    std::vector<Loss> losses = PAWL_TRY(find_losses(tx, partition, prefix.offsets));
    return Expiry{.records = prefix.records, .more = prefix.more, .losses = std::move(losses)};
  });
}

}  // namespace pawl::detail
