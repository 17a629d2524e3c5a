#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "log/embedded/clients.hpp"
#include "log/embedded/tables.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t lookahead_min = 8;
constexpr std::int64_t lookahead_max = 1024;
constexpr std::int64_t rests_max = 64;  // Past that many, the rest of a batch is read again.

// What is left of a batch that was more than a read could take.
struct Rest {
  Arena arena{};
  std::vector<LogRecord> records{};
  std::size_t taken = 0;
  std::int64_t end = 0;
};

struct Cursor {
  PartitionId partition{};
  std::int64_t next = 0;
  std::int64_t lookahead = lookahead_min;  // How many batches a query looks at. It grows while they are small.
  std::unique_ptr<Rest> rest{};
};

struct Room {
  std::int64_t records = 0;
  std::int64_t bytes = 0;
  [[nodiscard]] bool any() const { return records > 0 && bytes > 0; }
};

// One call of `read`.
struct Reading {
  Tx& tx;
  Arena& arena;
  Room room;
  bool has_records = false;

  void spend(std::int64_t records, std::int64_t bytes) {
    room.records -= records;
    room.bytes -= bytes;
    has_records = has_records || records > 0;
  }
};

std::int64_t as_limit(std::size_t limit) {
  return static_cast<std::int64_t>(std::clamp<std::size_t>(limit, 1, INT64_MAX));
}

void take_rest(Reading& reading, Cursor& cursor, LogRun& run) {
  Rest& rest = *cursor.rest;
  for (; rest.taken < rest.records.size() && reading.room.any(); ++rest.taken) {
    const LogRecord& record = rest.records[rest.taken];
    run.records.push_back({.offset = record.offset,
                           .key = kept_in(reading.arena, record.key),
                           .value = kept_in(reading.arena, record.value),
                           .headers = reading.arena.copy(record.headers),
                           .time = record.time});
    reading.spend(1, static_cast<std::int64_t>(size_of(record.key, record.value, record.headers)));
  }
  const bool finished = rest.taken == rest.records.size();
  cursor.next = finished ? rest.end : rest.records[rest.taken].offset;
  if (finished) cursor.rest.reset();
}

// A batch is taken whole if it can be, since only then are its records not copied. Returns false if it has to wait for
// the next read.
Result<bool> take_batch(Reading& reading, Cursor& cursor, const PackedBatch& batch, LogRun& run) {
  const std::int64_t records = std::min(batch.records, batch.last - cursor.next + 1);
  if (records <= reading.room.records && batch.size <= reading.room.bytes) {
    const std::int64_t before = std::ssize(run.records);
    PAWL_TRY(unpack(batch, cursor.partition, cursor.next, reading.arena, run.records));
    reading.spend(std::ssize(run.records) - before, batch.size);
    cursor.next = batch.last + 1;
    return true;
  }
  if (reading.has_records) return false;
  auto rest = std::make_unique<Rest>();
  PAWL_TRY(unpack(batch, cursor.partition, cursor.next, rest->arena, rest->records));
  rest->end = batch.last + 1;
  cursor.rest = std::move(rest);
  take_rest(reading, cursor, run);
  return !cursor.rest;
}

// Reads until the partition has had its share, which is what leaves `spared` to the others. Returns false if the read
// can take no more.
Result<bool> take_share(Reading& reading, Cursor& cursor, const Head& head, Room spared, LogRun& run) {
  if (cursor.rest) take_rest(reading, cursor, run);
  while (cursor.next < head.range.end) {
    const Room share{.records = reading.room.records - spared.records, .bytes = reading.room.bytes - spared.bytes};
    if (!share.any()) break;
    const std::vector<PackedBatch> batches =
        PAWL_TRY(read_batches(reading.tx, head.key, cursor.next,
                              {.batches = cursor.lookahead, .records = share.records, .size = share.bytes}));
    cursor.lookahead = std::clamp(2 * std::ssize(batches), lookahead_min, lookahead_max);
    if (batches.empty() || batches.front().first > cursor.next) {
      // On PostgreSQL, retention may have committed since the head was read.
      run.out_of_range = PAWL_TRY(read_head(reading.tx, head.key)).range.first > cursor.next;
      if (run.out_of_range || !run.records.empty()) break;
      return fatal(fmt::format("{}: the batch with offset {} is missing; restore the store, or seek past it",
                               cursor.partition.name(), cursor.next));
    }
    for (const PackedBatch& batch : batches) {
      if (batch.first > cursor.next) break;
      if (!PAWL_TRY(take_batch(reading, cursor, batch, run))) return false;
    }
  }
  return reading.room.any();
}

class EmbeddedReader final : public LogReader {
 public:
  explicit EmbeddedReader(Connection& connection) : connection_{connection} {}

  Result<> start(const PartitionId& partition, std::int64_t offset) override {
    if (!keys_.contains(partition)) {
      const PartitionKey key =
          PAWL_TRY(transact(connection_, Access::read, [&](Tx& tx) { return key_of(tx, partition); }));
      keys_[partition] = key;
    }
    cursors_[keys_[partition]] = {.partition = partition, .next = offset};
    return {};
  }

  void stop(const PartitionId& partition) override {
    if (const auto found = keys_.find(partition); found != keys_.end()) cursors_.erase(found->second);
  }

  Result<std::vector<LogRun>> read(Arena& arena, const ReadLimits& limits) override {
    if (cursors_.empty() || limits.records == 0) return {};
    auto runs = transact(connection_, Access::read, [&](Tx& tx) {
      return gather(
          {.tx = tx, .arena = arena, .room = {.records = as_limit(limits.records), .bytes = as_limit(limits.bytes)}});
    });
    if (!runs) cursors_.clear();
    return runs;
  }

 private:
  Result<std::vector<LogRun>> gather(Reading reading) {
    std::vector<Head> heads =
        PAWL_TRY(read_heads(reading.tx, cursors_.begin()->first.topic, cursors_.rbegin()->first.topic));
    std::erase_if(heads, [this](const Head& head) {
      const auto found = cursors_.find(head.key);
      return found == cursors_.end() || found->second.next == head.range.end;
    });
    std::ranges::rotate(heads, std::ranges::upper_bound(heads, served_, {}, &Head::key));

    std::vector<LogRun> runs;
    for (std::int64_t waiting = std::ssize(heads); const Head& head : heads) {
      Cursor& cursor = cursors_.at(head.key);
      const std::int64_t from = cursor.next;
      LogRun run{.partition = cursor.partition, .out_of_range = from < head.range.first || from > head.range.end};
      const Room spared{.records = reading.room.records / waiting * (waiting - 1),
                        .bytes = reading.room.bytes / waiting * (waiting - 1)};
      --waiting;
      const bool more = run.out_of_range || PAWL_TRY(take_share(reading, cursor, head, spared, run));
      run.next = cursor.next;
      if (cursor.rest && count_rests() > rests_max) cursor.rest.reset();
      if (run.out_of_range) cursors_.erase(head.key);
      if (run.out_of_range || run.next != from) {
        served_ = head.key;
        runs.push_back(std::move(run));
      }
      if (!more) break;
    }
    return runs;
  }

  [[nodiscard]] std::int64_t count_rests() const {
    return std::ranges::count_if(cursors_, [](const auto& entry) { return entry.second.rest != nullptr; });
  }

  Connection& connection_;
  std::map<PartitionId, PartitionKey> keys_;
  std::map<PartitionKey, Cursor> cursors_;
  PartitionKey served_;  // The next read begins after it.
};

}  // namespace

std::unique_ptr<LogReader> make_embedded_reader(Connection& connection) {
  return std::make_unique<EmbeddedReader>(connection);
}

}  // namespace pawl::detail
