#include "support/logs.hpp"

#include <fmt/core.h>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"
#include "log/embedded/embedded.hpp"
#include "log/kafka/kafka.hpp"
#include "state/migrations.hpp"

namespace pawl::test {
namespace {

Cell cell_of(const std::optional<std::string>& bytes) { return bytes ? Cell{*bytes} : Cell{}; }

std::optional<std::string> bytes_of(Cell cell) {
  return cell.is_null() ? std::nullopt : std::optional{std::string{cell.text()}};
}

// Unlike `eventually` it never sleeps, since each step waits by itself.
template <class Step>
void repeat_until(const Step& step) {
  for (const Instant deadline = steady_clock().now() + 60s; !step();) {
    if (steady_clock().now() > deadline) throw std::runtime_error{"the log never answered"};
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Note& note) {
  return out << printable(briefly({note})[0], 80) << " in " << note.partition.value_or(-1) << " at "
             << timestamp_text(note.time.value_or(Instant{})) << " " << headers_to_json(note.headers);
}

Lines briefly(const Notes& notes) {
  Lines lines;
  for (const Note& note : notes)
    lines.push_back(fmt::format("{}:{}={}", note.offset, note.key.value_or("-"), note.value.value_or("-")));
  return lines;
}

void append_notes(const LogRun& run, Notes& notes) {
  for (const LogRecord& record : run.records) {
    notes.push_back({.key = bytes_of(record.key),
                     .value = bytes_of(record.value),
                     .headers = unpack_pairs(record.headers),
                     .time = instant_of(record.time.integer()),
                     .partition = run.partition.number,
                     .offset = record.offset});
  }
}

void EveryLog::SetUp() {
  const char* variable = GetParam() == LogKind::kafka ? "PAWL_TEST_KAFKA" : "PAWL_TEST_POSTGRES";
  const char* address = std::getenv(variable);
  if (GetParam() != LogKind::sqlite && address == nullptr) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << variable << " is not set";
    GTEST_SKIP() << "run it through `scripts/services with`";
  }
  if (GetParam() == LogKind::kafka) {
    log = open_kafka_log({{"bootstrap.servers", address}, {"fetch.wait.max.ms", "10"}});
    return;
  }
  db = std::make_unique<TestStore>(GetParam() == LogKind::sqlite ? Dialect::sqlite : Dialect::postgres);
  must(migrate(*db->connection));
  log = open_embedded_log(*db->store);
}

void EveryLog::create(Topic settings) {
  topic = settings.name = "log-test-" + new_run_id();
  EXPECT_TRUE(must(log->create(settings)));
}

Instant EveryLog::now() const {
  return std::chrono::floor<std::chrono::milliseconds>(db ? db->clock->now() : wall_clock().now());
}

Fates EveryLog::send(const Notes& notes) {
  if (!producer) producer = must(log->producer({}));
  std::vector<Receipt> receipts;
  for (std::uint64_t tag = 0; const Note& note : notes) {
    const std::string headers = pack_pairs(note.headers);
    const Outgoing record{.topic = topic,
                          .key = cell_of(note.key),
                          .value = cell_of(note.value),
                          .headers = headers,
                          .time = note.time ? Cell{microseconds_of(*note.time)} : Cell{},
                          .partition = note.partition};
    while (!producer->send(record, tag)) producer->reap(receipts, 50ms);
    ++tag;
  }
  repeat_until([&] {
    producer->reap(receipts, 50ms);
    return receipts.size() >= notes.size();
  });
  Fates fates(notes.size());
  for (const Receipt& receipt : receipts) fates.at(receipt.tag) = receipt.fate;
  return fates;
}

Notes EveryLog::write(Notes notes) {
  const Fates fates = send(notes);
  for (std::size_t i = 0; i < notes.size(); ++i) {
    if (!fates[i]) throw std::runtime_error{fates[i].error().message};
    notes[i].partition = fates[i]->partition;
    notes[i].offset = fates[i]->offset.value();
  }
  return notes;
}

Notes EveryLog::read(int partition, std::optional<std::int64_t> from, ReadLimits limits) {
  const OffsetRange offsets = range(partition);
  const std::unique_ptr<LogReader> reader = must(log->reader());
  std::int64_t next = from.value_or(offsets.first);
  must(reader->start({topic, partition}, next));
  Notes notes;
  repeat_until([&] {
    if (next >= offsets.end) return true;
    Arena arena;
    for (const LogRun& run : must(reader->read(arena, limits))) {
      if (run.out_of_range) throw std::runtime_error{"out of range"};
      EXPECT_LE(run.records.size(), limits.records);
      append_notes(run, notes);
      next = run.next;
    }
    return false;
  });
  return notes;
}

OffsetRange EveryLog::range(int partition) { return must(log->ranges(Partitions{{topic, partition}})).at(0); }

void EveryLog::tidy() {
  if (!db) return;
  LogUpkeep upkeep =
      must(transact(*db->connection, Access::read, [&](Tx& tx) { return LogUpkeep::thorough(tx, topic); }));
  must(upkeep.finish(*db->connection, [this](const Loss& loss) { losses.push_back(loss.text()); }));
}

}  // namespace pawl::test
