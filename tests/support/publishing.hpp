#pragma once

#include <pawl/publisher.hpp>

#include "core/json_text.hpp"
#include "engine/logs.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"
#include "support/eventually.hpp"
#include "support/stores.hpp"

namespace pawl::test {

MATCHER_P2(FailedAs, kind, message, "") {
  *result_listener << (arg.ok() ? "delivered" : to_string(*arg.failure)) << ": " << arg.message;
  return arg.failure == kind && arg.message.contains(message);
}

MATCHER(IsDelivered, "") {
  *result_listener << arg.message;
  return arg.ok();
}

// Settings with one topic of three partitions, in "sqlite", "postgres" or "Kafka".
class PublishingTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const bool kafka = GetParam() == "Kafka";
    const char* server = std::getenv(kafka ? "PAWL_TEST_KAFKA" : "PAWL_TEST_POSTGRES");
    if (GetParam() != "sqlite" && server == nullptr) {
      ASSERT_EQ(std::getenv("CI"), nullptr) << GetParam() << " is missing";
      GTEST_SKIP() << "run it through `scripts/services with`";
    }
    db = std::make_unique<TestStore>(GetParam() == "postgres" ? Dialect::postgres : Dialect::sqlite);
    settings = {.store = db->address, .topics = {{.name = topic, .partitions = 3}}};
    if (kafka) settings.kafka = {{"bootstrap.servers", server}};
  }

  [[nodiscard]] Publisher publisher(PublisherOptions options = {}) const {
    return must(Publisher::create(settings, std::move(options)));
  }

  [[nodiscard]] Envelope event(std::string value = "{}", std::optional<std::string> key = "k") const {
    return {.topic = topic, .key = std::move(key), .payload = Payload::bytes(std::move(value))};
  }

  // All that the topic holds, by partition and offset.
  [[nodiscard]] Messages stored() const {
    const std::unique_ptr<TopicLog> log = open_log(settings, *db->store);
    const Partitions partitions = must(partitions_of(*log, topic));
    const std::vector<OffsetRange> ranges = must(log->ranges(partitions));
    const std::unique_ptr<LogReader> reader = must(log->reader());
    std::int64_t left = 0;
    for (const PartitionId& partition : partitions) {
      left += ranges.at(partition.number).end;
      if (ranges.at(partition.number).end > 0) must(reader->start(partition, 0));
    }
    std::multimap<int, Message> found;
    EXPECT_TRUE(eventually([&] {
      if (std::ssize(found) >= left) return true;
      Arena arena;
      for (const LogRun& run : must(reader->read(arena, {.records = 10'000, .bytes = 1'000'000, .wait = 50ms}))) {
        for (const LogRecord& record : run.records) found.emplace(run.partition.number, message_of(record));
      }
      return false;
    }));
    Messages messages;
    for (auto& [partition, message] : found) messages.push_back(std::move(message));
    return messages;
  }

  [[nodiscard]] Lines stored_values() const {
    Lines values;
    for (const Message& message : stored()) values.push_back(message.value.value_or("NULL"));
    return values;
  }

  std::string topic = "publishing-" + new_run_id();
  std::unique_ptr<TestStore> db;
  Settings settings;

 private:
  static Message message_of(const LogRecord& record) {
    const auto text = [](Cell cell) { return cell.is_null() ? std::nullopt : std::optional<std::string>{cell.text()}; };
    return {.offset = record.offset,
            .value = text(record.value),
            .key = text(record.key),
            .headers = unpack_pairs(record.headers),
            .time = Instant{Duration{record.time.integer()}}};
  }
};

#define PUBLISHING_ON(Suite, ...)                                                                \
  class Suite : public PublishingTest {}; /* NOLINT(bugprone-macro-parentheses): a class name */ \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values(__VA_ARGS__), [](const auto& test) { return test.param; })

}  // namespace pawl::test
