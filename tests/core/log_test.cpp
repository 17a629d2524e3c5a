// What both logs promise. Kafka closes a segment when a record is a week later than its first one, and expires and
// compacts closed segments, so records with such times make it do both at once.

#include <random>

#include "support/eventually.hpp"
#include "support/logs.hpp"

namespace pawl::test {
namespace {

using std::chrono::days;
using ::testing::Contains;
using ::testing::Pair;
using ::testing::SizeIs;

class Logs : public EveryLog {
 protected:
  // The first run with news, of a reader that has been started.
  static LogRun next_run(LogReader& reader, Arena& arena) {
    std::vector<LogRun> runs;
    EXPECT_TRUE(
        eventually([&] { return !runs.empty() || !(runs = must(reader.read(arena, {10, 1000, 50ms}))).empty(); }));
    return runs.at(0);
  }
};
INSTANTIATE_TEST_SUITE_P(, Logs, ::testing::Values(LogKind::sqlite, LogKind::postgres, LogKind::kafka), log_name);

std::string noise(std::size_t size, unsigned seed = 1) {
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, std::mt19937{seed});
  return bytes;
}

TEST_P(Logs, ATopicIsCreatedOnceAndKeepsItsSettings) {
  create({.partitions = 3, .retention = days{30}, .retention_bytes = 1U << 30U, .compact = true});
  EXPECT_FALSE(must(log->create({.name = topic, .partitions = 5})));

  EXPECT_THAT(must(log->topics()), Contains(Pair(topic, 3)));
  const Topic found = must(log->describe(topic));
  EXPECT_EQ(found.partitions, 3);
  EXPECT_EQ(found.retention, days{30});
  EXPECT_EQ(found.retention_bytes, 1U << 30U);
  EXPECT_TRUE(found.compact);
  EXPECT_EQ(range(2).end, 0);
  EXPECT_EQ(must(log->count_partitions(topic + "x")), std::nullopt);
  EXPECT_THAT(partitions_of(*log, topic + "x").error().message, HasSubstr("did you mean \"" + topic));
}

TEST_P(Logs, RecordsComeBackAsTheyWereWritten) {
  create({.retention = forever});
  const Instant time = now();
  const Notes written = write({
      {.key = "k",
       .value = "plain",
       .headers = {{"a", "1"}, {"a", "2"}, {"é", noise(50)}, {"empty", ""}},
       .time = time},
      {.key = "k", .value = std::nullopt, .time = time - days{2}},
      {.key = "k", .value = "", .time = time + 1ms},
      {.key = "k", .value = "null", .time = time},
      {.key = "", .value = "an empty key", .time = time},
      {.key = std::nullopt, .value = std::nullopt, .time = time},
      {.key = noise(300), .value = noise(600'000), .time = time},
  });
  EXPECT_EQ(read(), written);
  EXPECT_EQ(written.back().offset, 6);
  EXPECT_EQ(range().end, 7);
}

TEST_P(Logs, ATimeIsNowByDefaultAndKeepsWholeMilliseconds) {
  create({});
  const Instant before = now();
  write({{.value = "a"}, {.value = "b", .time = before - 1h + 1999us}});
  const Notes notes = read();
  EXPECT_GE(notes.at(0).time, before);
  EXPECT_LE(notes.at(0).time, now());
  EXPECT_EQ(notes.at(1).time, before - 1h + 1ms);
}

// The hashes are those that Kafka's own UtilsTest expects of murmur2.
TEST_P(Logs, KeysGoWhereJavaPutsThem) {
  create({.partitions = 7});
  const std::map<std::string, std::int32_t> hashes{{"21", -973932308},
                                                   {"foobar", -790332482},
                                                   {"a-little-bit-long-string", -985981536},
                                                   {"a-little-bit-longer-string", -1486304829},
                                                   {"lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8", -58897971},
                                                   {"abc", 479470107}};
  Notes notes;
  for (const auto& [key, hash] : hashes) notes.push_back({.key = key, .value = "v"});
  for (const Note& note : write(notes)) EXPECT_EQ(note.partition, (hashes.at(*note.key) & INT32_MAX) % 7) << *note.key;
  EXPECT_EQ(write({{.key = "abc", .value = "v", .partition = 6}})[0].partition, 6);
}

TEST_P(Logs, OneReaderGetsEachPartitionInOrderWithinItsLimits) {
  create({.partitions = 3});
  Notes notes;
  for (int i = 0; i < 3000; ++i)
    notes.push_back({.key = std::to_string(i % 50), .value = noise(300, i), .time = now()});
  std::map<int, Notes> written;
  for (const Note& note : write(notes)) written[*note.partition].push_back(note);

  const std::unique_ptr<LogReader> reader = must(log->reader());
  for (const PartitionId& partition : must(partitions_of(*log, topic))) must(reader->start(partition, 0));
  std::map<int, Notes> found;
  std::size_t total = 0;
  EXPECT_TRUE(eventually([&] {
    Arena arena;
    const std::size_t before = total;
    for (const LogRun& run : must(reader->read(arena, {.records = 70, .bytes = 1U << 20U}))) {
      append_notes(run, found[run.partition.number]);
      total += run.records.size();
    }
    EXPECT_LE(total - before, 70);
    return total >= notes.size();
  }));
  EXPECT_TRUE(found == written);
}

TEST_P(Logs, AReaderStartsAnywhereFollowsAndStops) {
  create({.partitions = 2});
  write({{.value = "a", .partition = 0}, {.value = "b", .partition = 0}, {.value = "c", .partition = 0}});
  EXPECT_THAT(briefly(read(0, 1, {.records = 10, .bytes = 1, .wait = 50ms})), ElementsAre("1:-=b", "2:-=c"));

  const std::unique_ptr<LogReader> reader = must(log->reader());
  Arena arena;
  must(reader->start({topic, 0}, 3));
  write({{.value = "d", .partition = 0}});
  EXPECT_EQ(next_run(*reader, arena).records.at(0).value.text(), "d");
  must(reader->start({topic, 0}, 0));
  EXPECT_EQ(next_run(*reader, arena).records.at(0).value.text(), "a");

  reader->stop({topic, 0});
  must(reader->start({topic, 1}, 0));
  write({{.value = "unread", .partition = 0}, {.value = "other", .partition = 1}});
  EXPECT_EQ(next_run(*reader, arena).records.at(0).value.text(), "other");
  EXPECT_THAT(must(reader->read(arena, {10, 1000})), IsEmpty());

  must(reader->start({topic, 1}, 9));
  EXPECT_TRUE(next_run(*reader, arena).out_of_range);
}

TEST_P(Logs, ATimeLeadsToTheFirstRecordThatIsNotEarlier) {
  create({.partitions = 2});
  const Instant time = now() - 1h;
  for (const Duration later : {10s, 30s, 20s, 40s}) write({{.value = "v", .time = time + later, .partition = 0}});
  const Partitions partitions = must(partitions_of(*log, topic));
  const auto at = [&](Duration later) { return must(log->offsets_at(partitions, time + later)); };
  EXPECT_THAT(at(0s), ElementsAre(0, 0));
  EXPECT_THAT(at(10s), ElementsAre(0, 0));
  EXPECT_THAT(at(10s + 1us), ElementsAre(1, 0));
  EXPECT_THAT(at(35s), ElementsAre(3, 0));
  EXPECT_THAT(at(41s), ElementsAre(4, 0));
}

TEST_P(Logs, ARefusedRecordHasItsClassAndTakesNoOtherWithIt) {
  create({.compact = true});
  const Fates fates = send({{.key = "a", .value = "1"},
                            {.value = "no key"},
                            {.key = "b", .value = std::string((16U << 20U) + 1, 'x')},
                            {.key = "c", .value = "2"}});
  EXPECT_EQ(fates[1].error().kind, PublishFailure::serialization);
  EXPECT_EQ(fates[2].error().kind, PublishFailure::too_large);
  EXPECT_THAT(fates[2].error().message, HasSubstr(topic));
  EXPECT_EQ(send({{.key = "d", .value = "3", .partition = 1}})[0].error().kind, PublishFailure::unknown_topic);
  EXPECT_THAT(briefly(read()), ElementsAre("0:a=1", "1:c=2"));
}

TEST_P(Logs, OldRecordsExpireAndTheirOffsetsAreNotUsedAgain) {
  create({.retention = days{1}});
  write({{.value = "a", .time = now() - days{9}}, {.value = "b", .time = now() - days{9}}});
  write({{.value = "c"}});
  tidy();
  ASSERT_TRUE(eventually([&] { return range().first > 0; }));
  EXPECT_THAT(briefly(read()), ElementsAre("2:-=c"));

  const std::unique_ptr<LogReader> reader = must(log->reader());
  Arena arena;
  must(reader->start({topic, 0}, 1));
  EXPECT_TRUE(next_run(*reader, arena).out_of_range);
}

TEST_P(Logs, TheOldestGoWhileTheRestHaveTheRetainedSize) {
  create({.retention = forever, .retention_bytes = 25'000});
  for (int i = 0; i < 6; ++i) write({{.value = noise(10'000, i), .time = now() - days{8 * (6 - i)}}});
  tidy();
  ASSERT_TRUE(eventually([&] { return range().first >= 3; }));
  EXPECT_THAT(read(), SizeIs(3));
}

TEST_P(Logs, CompactionLeavesTheLatestOfEachKeyAtItsOffset) {
  create({.compact = true});
  const Instant old = now() - days{7} - 30min;
  const Notes written = write({{.key = "a", .value = "1", .time = old},
                               {.key = "b", .value = "1", .headers = {{"h", "kept"}}, .time = old},
                               {.key = "c", .value = "1", .time = old},
                               {.key = "a", .value = "2", .time = old},
                               {.key = "a", .value = "", .time = old}});
  write({{.key = "c", .time = now() - 1h}});
  write({{.key = "z", .value = "1"}});
  tidy();
  ASSERT_TRUE(eventually([&] { return read().size() < 7; }));
  EXPECT_THAT(briefly(read()), ElementsAre("1:b=1", "4:a=", "5:c=-", "6:z=1"));
  EXPECT_EQ(read().at(0), written[1]);
  EXPECT_THAT(briefly(read(0, 2)), ElementsAre("4:a=", "5:c=-", "6:z=1"));
  EXPECT_EQ(range().first, 0);
}

}  // namespace
}  // namespace pawl::test
