#include <algorithm>

#include "support/stores.hpp"

namespace pawl::test {
namespace {

ON_EVERY_STORE(Metrics);

const Metric& metric_in(const std::vector<Metric>& metrics, const std::string& name, const Headers& labels) {
  static const Metric missing{.value = -1};
  const auto found =
      std::ranges::find_if(metrics, [&](const Metric& one) { return one.name == name && one.labels == labels; });
  return found == metrics.end() ? missing : *found;
}

TEST_P(Metrics, TheLibraryGivesWhatTheRunCountedAndWhatTheStoreHolds) {
  db->folder.append("in.jsonl", "{\"n\":1}\n{\"n\":\"x\"}\n{\"n\":3}\n");
  Engine engine = this->engine({.name = "p",
                                .source = FileSource{.file = "in.jsonl"},
                                .fields = {{.name = "n", .type = Type::integer}},
                                .sink = TableSink{.table = "t"}});
  EXPECT_EQ(metric_in(engine.metrics(), "pawl_lag_bytes", {{"pipeline", "p"}}).value, 26);
  engine.drain();

  const std::vector<Metric> metrics = engine.metrics();
  EXPECT_EQ(metric_in(metrics, "pawl_records_total", {{"pipeline", "p"}, {"outcome", "done"}}).value, 2);
  EXPECT_EQ(metric_in(metrics, "pawl_dead_letters", {{"pipeline", "p"}}).value, 1);
  EXPECT_EQ(metric_in(metrics, "pawl_lag_bytes", {{"pipeline", "p"}}).value, 0);
  EXPECT_EQ(metric_in(metrics, "pawl_queue_records", {{"pipeline", "p"}}).value, 0);
  EXPECT_EQ(metric_in(metrics, "pawl_commit_seconds", {{"pipeline", "p"}}).buckets.at(12).count, 1);
  EXPECT_THAT(prometheus_text(metrics),
              ::testing::HasSubstr("pawl_records_total{pipeline=\"p\",outcome=\"dead\"} 1\n"));
}

}  // namespace
}  // namespace pawl::test
