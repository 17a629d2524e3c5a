#include <fmt/core.h>

#include <map>
#include <random>

#include "support/stores.hpp"

namespace pawl::test {
namespace {

ON_EVERY_STORE(KeyedTables);

Pipeline keyed(const std::string& name, std::shared_ptr<pawl::Source> source, bool versioned) {
  return {.name = name,
          .source = std::move(source),
          .fields = {{.name = "k"},
                     {.name = "version", .type = Type::integer},
                     {.name = "v", .type = Type::integer},
                     {.name = "gone", .type = Type::boolean}},
          .key = "k",
          .sink = TableSink{.table = name, .key = {"k"}, .newer = versioned ? "version" : "", .delete_when = "gone"}};
}

// What applying the records one by one gives.
struct Model {
  void apply(const std::string& key, int version, int value, bool gone) {
    if (versioned && versions.contains(key) && version < versions[key]) {
      ++stale;
      return;
    }
    versions[key] = version;
    rows.erase(key);
    if (!gone) rows[key] = fmt::format("{}|{}", key, value);
  }

  bool versioned = false;
  std::map<std::string, int> versions{};
  std::map<std::string, std::string> rows{};
  int stale = 0;
};

TEST_P(KeyedTables, PutsAndDeletesGiveTheSameTableAtEveryBatchSize) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random{seed};
    Model model{.versioned = seed % 2 == 0};
    const auto source = std::make_shared<testing::MemorySource>();
    for (int value = 0; value < 40; ++value) {
      const std::string key(1, static_cast<char>('a' + (random() % 5)));
      const auto version = static_cast<int>((value / 4) + (random() % 6));
      const bool gone = random() % 3 == 0;
      const bool as_tombstone = gone && !model.versioned && random() % 2 == 0;
      source->add(as_tombstone ? Message{.key = key}
                               : Message{.value = fmt::format(R"({{"k":"{}","version":{},"v":{},"gone":{}}})", key,
                                                              version, value, gone)});
      model.apply(key, version, value, gone);
    }
    Lines expected;
    for (const auto& [key, row] : model.rows) expected.push_back(row);

    for (const int size : {1, 2, 3, 7, 1000}) {
      Pipeline pipeline = keyed(fmt::format("t_{}_{}", seed, size), source, model.versioned);
      pipeline.batch.size = size;
      const PipelineReport report = engine(pipeline).drain().pipelines.at(pipeline.name);
      EXPECT_EQ(report.counts, (Counts{.read = 40, .done = 40 - model.stale, .ignored = model.stale})) << report.reason;
      EXPECT_EQ(query("SELECT k, v FROM " + pipeline.name + " ORDER BY k"), expected) << pipeline.name;
    }
  }
}

TEST_P(KeyedTables, AReplayNeverUndoesALaterRecord) {
  for (const bool versioned : {false, true}) {
    const auto source = std::make_shared<testing::MemorySource>(
        Lines{R"({"k":"updated","version":1,"v":-1})", R"({"k":"deleted","version":1,"v":-1})",
              R"({"k":"untouched","version":1,"v":-1})", R"({"k":"updated","version":1,"v":2})",
              R"({"k":"deleted","version":2,"v":2,"gone":true})"});
    Pipeline pipeline = keyed(versioned ? "versioned" : "plain", source, versioned);
    pipeline.processor = [](Record& record) { return record.integer("v") < 0 ? reject("negative") : Result<>{}; };
    engine(pipeline).drain();

    pipeline.processor = nullptr;
    Engine mended = engine(pipeline);
    EXPECT_EQ(must(mended.replay(pipeline.name)), 3);
    EXPECT_EQ(mended.drain().pipelines.at(pipeline.name).counts, (Counts{.read = 3, .done = 1, .ignored = 2}));
    EXPECT_THAT(query("SELECT k, v FROM " + pipeline.name + " ORDER BY k"), ElementsAre("untouched|-1", "updated|2"));
  }
}

TEST_P(KeyedTables, OfEqualVersionsTheLaterRecordWinsAlsoByReplay) {
  const auto source = std::make_shared<testing::MemorySource>(
      Lines{R"({"k":"a","version":5,"v":1})", R"({"k":"a","version":5,"v":-2})"});
  Pipeline pipeline = keyed("t", source, true);
  pipeline.processor = [](Record& record) { return record.integer("v") < 0 ? reject("negative") : Result<>{}; };
  engine(pipeline).drain();
  Engine mended = engine(keyed("t", source, true));
  must(mended.replay("t"));
  mended.drain();
  EXPECT_THAT(query("SELECT v FROM t"), ElementsAre("-2"));
}

TEST_P(KeyedTables, AStaleRecordDoesNotClaimItsId) {
  const auto source = std::make_shared<testing::MemorySource>(
      Lines{R"({"k":"a","version":5,"v":1})", R"({"k":"a","version":1,"v":2})", R"({"k":"a","version":9,"v":2})"});
  Pipeline pipeline = keyed("t", source, true);
  pipeline.dedupe = {"v"};
  EXPECT_EQ(engine(pipeline).drain().pipelines.at("t").counts, (Counts{.read = 3, .done = 2, .ignored = 1}));
  EXPECT_THAT(query("SELECT version FROM t"), ElementsAre("9"));
}

}  // namespace
}  // namespace pawl::test
