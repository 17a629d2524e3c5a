#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "support/eventually.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

ON_EVERY_STORE(Threads);

Pipeline summing(const std::string& name) {
  return {.name = name,
          .source = FileSource{.file = "*.jsonl"},
          .fields = {{.name = "n", .type = Type::integer}},
          .setup = "CREATE TABLE IF NOT EXISTS sums (name text PRIMARY KEY, total bigint)",
          .sink = SqlSink{fmt::format("INSERT INTO sums SELECT '{}', sum(n) FROM batch WHERE true "
                                      "ON CONFLICT (name) DO UPDATE SET total = sums.total + excluded.total",
                                      name)},
          .batch = {.size = 50}};
}

TEST_P(Threads, TwoEnginesWithTwoPipelinesFollowAFolderExactly) {
  Settings both = settings(summing("a"));
  both.pipelines.push_back(summing("b"));
  both.clock = nullptr;
  Engine first = must(Engine::create(both));
  Engine second = must(Engine::create(both));
  first.start();
  second.start();
  for (int n = 1; n <= 3000; ++n) {
    db->folder.append(fmt::format("{}.jsonl", n % 3), fmt::format("{{\"n\":{}}}\n", n));
    if (n % 1000 != 0) continue;
    EXPECT_FALSE(first.stop().failed());
    first.start();
  }
  EXPECT_TRUE(eventually([&] {
    return lines_of(second.query("SELECT total FROM sums").value_or(Table{})) == Lines{"4501500", "4501500"};
  }));
  EXPECT_EQ(second.stop().pipelines.at("a").state, State::stopped);
}

TEST_P(Threads, AStopFromAnotherThreadCommitsWhatWasProcessed) {
  for (int n = 0; n < 5000; ++n) db->folder.append("in.jsonl", "{\"n\":1}\n");
  std::atomic<int> processed = 0;
  std::atomic<bool> asked = false;
  Pipeline pipeline = summing("a");
  pipeline.processor = [&](Record& /*record*/) {
    if (++processed == 120) eventually([&] { return asked.load(); });
    return Result<>{};
  };
  Settings threaded = settings(pipeline);
  threaded.clock = nullptr;
  Engine running = must(Engine::create(threaded));
  const std::jthread stopper{[&] {
    eventually([&] { return processed == 120; });
    running.request_stop();
    asked = true;
  }};
  EXPECT_EQ(running.drain().pipelines.at("a").counts.done, processed);
  EXPECT_LT(processed, 5000);
  running.drain();
  EXPECT_EQ(processed, 5000);
  EXPECT_THAT(query("SELECT total FROM sums"), ElementsAre("5000"));
}

}  // namespace
}  // namespace pawl::test
