#include <atomic>
#include <thread>

#include "support/publishing.hpp"

namespace pawl::test {
namespace {

using Kind = PublishFailure;
using ::testing::Pair;

PUBLISHING_ON(Publishing, "sqlite", "postgres", "Kafka");

TEST_P(Publishing, AReportSaysWhereTheEventIsStoredAsItWasGiven) {
  Publisher orders = publisher({.source_service = "shop"});
  Envelope first = event(std::string{"a\0\xff", 3}, "foobar");
  first.time = std::chrono::floor<std::chrono::milliseconds>(wall_clock().now()) - 1h;
  first.headers = {{"twice", "1"}, {"twice", ""}};
  const Delivery delivery = orders.publish_and_wait(first);
  ASSERT_THAT(delivery, IsDelivered());
  EXPECT_EQ(std::tie(delivery.topic, delivery.event_id), std::tie(topic, first.event_id));
  EXPECT_EQ(delivery.partition, 1357151166 % 3);  // Java's hash of the key.
  EXPECT_EQ(delivery.offset, 0);

  const Delivery empty = orders.publish_and_wait({.topic = topic, .key = "", .partition = 2});
  EXPECT_EQ(empty.partition, 2);
  EXPECT_EQ(orders.publish({.topic = topic, .payload = Payload::tombstone(), .partition = 2}).get().offset, 1);

  EXPECT_THAT(prometheus_text(orders.metrics()), ::testing::HasSubstr("pawl_publish_seconds_count 3\n"));

  const Messages messages = stored();
  ASSERT_EQ(messages.size(), 3);
  EXPECT_EQ(std::tie(messages[0].key, messages[0].value, messages[0].time),
            std::tie(first.key, first.payload.value, first.time));
  EXPECT_THAT(messages[0].headers,
              ::testing::IsSupersetOf(
                  Headers{{"event_id", first.event_id}, {"source_service", "shop"}, {"twice", "1"}, {"twice", ""}}));
  EXPECT_TRUE(messages[1].key == "" && messages[1].value == "");
  EXPECT_TRUE(!messages[2].key && !messages[2].value);
}

TEST_P(Publishing, ThreadsThatShareASmallQueueKeepTheOrderOfTheirKeys) {
  constexpr int each = 500;
  std::atomic<int> delivered = 0;
  Publisher orders = publisher({.queue_bytes = 100'000});
  {
    std::vector<std::jthread> threads;
    for (const char* key : {"a", "b", "c", "d"}) {
      threads.emplace_back([&, key] {
        for (int n = 0; n < each; ++n) {
          orders.publish(event(std::to_string(n), key),
                         [&](const Delivery& report) { delivered += report.ok() ? 1 : 0; });
        }
      });
    }
  }
  ASSERT_TRUE(orders.flush(forever));
  EXPECT_EQ(delivered, 4 * each);
  std::map<std::string, int> next;
  for (const Message& message : stored()) ASSERT_EQ(message.value, std::to_string(next[message.key.value_or("")]++));
  EXPECT_THAT(next, ElementsAre(Pair("a", each), Pair("b", each), Pair("c", each), Pair("d", each)));
}

TEST_P(Publishing, ARefusedEventIsClassedAndItsNeighboursAreStored) {
  Publisher orders = publisher({.kafka = {{"topic.metadata.propagation.max.ms", "100"}}});
  std::future<Delivery> before = orders.publish(event("before"));
  const auto fate = [&](const Envelope& bad) { return orders.publish_and_wait(bad); };
  EXPECT_THAT(fate({.topic = topic, .payload = Payload::json("{secret")}),
              FailedAs(Kind::serialization, "not valid JSON"));
  EXPECT_THAT(fate({.topic = topic, .event_id = ""}), FailedAs(Kind::serialization, "event_id"));
  EXPECT_THAT(fate({.topic = topic + "-missing"}), FailedAs(Kind::unknown_topic, topic + "-missing"));
  EXPECT_THAT(fate({.topic = "no spaces"}), FailedAs(Kind::unknown_topic, "no spaces"));
  EXPECT_THAT(fate({.topic = topic, .partition = 3}), FailedAs(Kind::unknown_topic, "partition"));
  EXPECT_THAT(fate({.topic = topic, .partition = -1}), FailedAs(Kind::unknown_topic, "partition"));
  EXPECT_THAT(fate(event(std::string(std::size_t{17} << 20U, 'x'))), FailedAs(Kind::too_large, topic));
  EXPECT_THAT(fate(event("after")), IsDelivered());
  EXPECT_THAT(before.get(), IsDelivered());
  EXPECT_THAT(stored_values(), ElementsAre("before", "after"));
}

TEST_P(Publishing, ClosingSendsWhatIsQueued) {
  std::future<Delivery> report = publisher({.kafka = {{"linger.ms", "100000"}}}).publish(event("last"));
  EXPECT_THAT(report.get(), IsDelivered());
  EXPECT_THAT(stored_values(), ElementsAre("last"));
}

PUBLISHING_ON(PublishingToTheStore, "sqlite", "postgres");

TEST_P(PublishingToTheStore, ACallbackMayPublishAndThrowButNeverWaits) {
  Publisher orders = publisher({.queue_bytes = 1});
  std::promise<Delivery> second;
  orders.publish(event("first"), [&](const Delivery&) {
    EXPECT_FALSE(orders.flush(forever));
    EXPECT_THAT(orders.publish_and_wait(event("never")), FailedAs(Kind::configuration, "callback"));
    orders.publish(event("second"), [&](const Delivery& report) { second.set_value(report); });
    throw std::runtime_error{"dropped"};
  });
  EXPECT_THAT(second.get_future().get(), IsDelivered());
  EXPECT_THAT(stored_values(), ElementsAre("first", "second"));
}

PUBLISHING_ON(PublishingToALockedStore, "sqlite");

TEST_P(PublishingToALockedStore, EventsWaitInOrderUntilTheirTimeRunsOut) {
  Publisher patient = publisher();
  Publisher hasty = publisher({.timeout = 10ms});
  std::vector<std::future<Delivery>> reports;
  {
    const Tx lock = must(Tx::begin(*db->connection));
    reports.push_back(patient.publish(event("1")));
    EXPECT_THAT(hasty.publish_and_wait(event("late")), FailedAs(Kind::unavailable, "its time ran out"));
    reports.push_back(patient.publish(event("2")));
    EXPECT_FALSE(patient.flush(100ms));
  }
  for (std::future<Delivery>& report : reports) EXPECT_THAT(report.get(), IsDelivered());
  EXPECT_THAT(stored_values(), ElementsAre("1", "2"));
}

TEST(PublisherSettings, ThoseThatCannotWorkAreRefusedAtOnce) {
  const auto refusal = [](KafkaProperties own) {
    const Result<Publisher> made =
        Publisher::create({.kafka = {{"bootstrap.servers", "127.0.0.1:1"}}}, {.kafka = std::move(own)});
    return made ? "" : made.error().message;
  };
  EXPECT_THAT(refusal({{"acks", "1"}, {"enable.idempotence", "true"}}), HasSubstr("only with `acks: all`"));
  EXPECT_THAT(refusal({{"linger.mss", "1"}}), HasSubstr("linger.ms\""));
  EXPECT_THAT(refusal({{"transactional.id", "t"}}), HasSubstr("not supported"));
  EXPECT_THAT(refusal({{"max.in.flight", "6"}}), HasSubstr("max.in.flight"));
}

}  // namespace
}  // namespace pawl::test
