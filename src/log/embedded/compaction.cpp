#include "log/embedded/compaction.hpp"

#include <algorithm>
#include <cstring>

#include "core/units.hpp"

namespace pawl::detail {
namespace {

constexpr BatchLimits one_step{.batches = 1000, .size = std::int64_t{1} << 20U};
constexpr auto half_a_batch = static_cast<std::int64_t>(batch_size_max / 2);

// Returns false if another compaction, or retention, has changed `old`. Records are only ever removed, so the same
// number over the same offsets are the same records.
Result<bool> replace(Tx& tx, PartitionKey key, const PackedBatch& old, std::vector<PackedBatch> fresh) {
  PAWL_TRY(read_head(tx, key, true));
  const std::string rows = " FROM pawl_log WHERE topic = $1 AND part = $2 AND last_offset BETWEEN $3 AND $4";
  const Values range{key.topic, key.part, old.first, old.last};
  const Values found =
      PAWL_TRY(tx.query("SELECT min(first_offset), max(last_offset), sum(records), sum(length(data))" + rows, range))
          .rows.at(0);
  if (found[0] != old.first || found[1] != old.last || found[2].integer() != old.records) return false;
  PAWL_TRY(tx.execute("DELETE" + rows, range));
  PAWL_TRY(tx.execute("UPDATE pawl_partitions SET bytes = bytes + $3 WHERE topic = $1 AND part = $2",
                      {key.topic, key.part, stored_size(fresh) - found[3].integer()}));
  PAWL_TRY(insert_batches(tx, key, std::move(fresh), 0));
  return true;
}

}  // namespace

// Some batches in a row.
struct Compaction::Stretch {
  Instant now{};
  std::int64_t unread = INT64_MAX;  // The lowest checkpoint.
  std::int64_t batches = 0;
  PackedBatch whole{.latest_time = INT64_MIN};  // As if they were one, without its data.
  Arena arena{};
  std::vector<LogRecord> records{};
};

std::size_t Compaction::Spread::operator()(const Hash128& hash) const noexcept {
  std::size_t part = 0;
  std::memcpy(&part, hash.data(), sizeof part);
  return part;
}

Compaction::Compaction(PartitionId partition, const Head& head, std::size_t keys_max)
    : partition_{std::move(partition)},
      key_{head.key},
      end_{head.range.end},
      keys_max_{keys_max},
      noted_{head.compacted},
      position_{noted_} {}

Result<std::int64_t> Compaction::step(Connection& connection) {
  Stretch stretch;
  PAWL_TRY(transact(connection, Access::read, [&](Tx& tx) { return load(tx, stretch); }));
  if (!rewriting_) {
    note_keys(stretch);
    return 0;
  }
  const std::int64_t removed = stretch.batches > 0 ? PAWL_TRY(rewrite(connection, stretch)) : 0;
  if (stretch.batches == 0 || position_ >= noted_) PAWL_TRY(end_pass(connection));
  return removed;
}

Result<> Compaction::load(Tx& tx, Stretch& stretch) const {
  stretch.now = tx.now();
  if (rewriting_) {
    const Value lowest =
        PAWL_TRY(tx.value("SELECT min(next_offset) FROM pawl_checkpoints WHERE shard = $1", {partition_.name()}));
    if (!lowest.is_null()) stretch.unread = lowest.integer();
  }
  PackedBatch& whole = stretch.whole;
  for (const PackedBatch& batch : PAWL_TRY(read_batches(tx, key_, position_, one_step))) {
    PAWL_TRY(unpack(batch, partition_, 0, stretch.arena, stretch.records));
    if (stretch.batches++ == 0) whole.first = batch.first;
    whole.last = batch.last;
    whole.records += batch.records;
    whole.size += batch.size;
    whole.latest_time = std::max(whole.latest_time, batch.latest_time);
  }
  return {};
}

void Compaction::note_keys(const Stretch& stretch) {
  for (const LogRecord& record : stretch.records) {
    if (!record.key.is_null()) latest_[hash128(record.key.text())] = record.offset;
  }
  noted_ = stretch.batches > 0 ? stretch.whole.last + 1 : std::max(noted_, end_);
  rewriting_ = noted_ >= end_ || latest_.size() >= keys_max_;
  position_ = rewriting_ ? 0 : noted_;
}

// A record has no key if it is from before the topic was compacted.
bool Compaction::is_obsolete(const LogRecord& record, const Stretch& stretch) const {
  if (record.key.is_null() || record.offset >= noted_) return false;
  const bool old = instant_of(record.time.integer()) <= stretch.now - tombstone_life;
  if (record.value.is_null() && old && record.offset < stretch.unread) return true;
  const auto latest = latest_.find(hash128(record.key.text()));
  return latest != latest_.end() && latest->second > record.offset;
}

Result<std::int64_t> Compaction::rewrite(Connection& connection, Stretch& stretch) {
  const PackedBatch& whole = stretch.whole;
  const auto removed = static_cast<std::int64_t>(
      std::erase_if(stretch.records, [&](const LogRecord& record) { return is_obsolete(record, stretch); }));
  if (removed == 0 && stretch.batches <= 1 + (whole.size / half_a_batch)) {
    position_ = whole.last + 1;
    return 0;
  }
  std::vector<PackedBatch> fresh = pack(stretch.records, whole.first, whole.last);
  // Or retention would take offsets that are younger than the records which happen to be left.
  fresh.back().latest_time = whole.latest_time;
  // A small last batch is merged with those that follow.
  const bool merge_on = fresh.back().size < half_a_batch && whole.last + 1 < noted_;
  const std::int64_t next = merge_on ? fresh.back().first : whole.last + 1;
  if (!PAWL_TRY(
          transact(connection, Access::write, [&](Tx& tx) { return replace(tx, key_, whole, std::move(fresh)); })))
    return 0;
  position_ = next;
  return removed;
}

Result<> Compaction::end_pass(Connection& connection) {
  PAWL_TRY(transact(connection, Access::write, [&](Tx& tx) {
    return tx.execute("UPDATE pawl_partitions SET compacted = $3 WHERE topic = $1 AND part = $2 AND compacted < $3",
                      {key_.topic, key_.part, noted_});
  }));
  latest_.clear();
  position_ = noted_;
  rewriting_ = false;
  done_ = noted_ >= end_;
  return {};
}

Result<bool> is_worth_compacting(Tx& tx, const Head& head) {
  const std::int64_t fresh = head.range.end - std::max(head.compacted, head.range.first);
  if (fresh == 0) return false;
  return fresh >=
         PAWL_TRY(tx.value("SELECT sum(records) FROM pawl_log WHERE topic = $1 AND part = $2 AND last_offset < $3",
                           {head.key.topic, head.key.part, head.compacted}))
             .integer();
}

}  // namespace pawl::detail
