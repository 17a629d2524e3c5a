// What only a broker can do to a publisher. tests/command/test_acks.py has what needs a faulty network.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "log/kafka/client.hpp"
#include "support/publishing.hpp"

namespace pawl::test {
namespace {

using Kind = PublishFailure;

// An address that refuses connections for as long as this lives.
class ClosedPort {
 public:
  ClosedPort() {
    sockaddr_in place{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    auto* any = reinterpret_cast<sockaddr*>(&place);  // NOLINT(*-reinterpret-cast): as the sockets' API wants it.
    socklen_t size = sizeof place;
    EXPECT_TRUE(bind(socket_, any, size) == 0 && getsockname(socket_, any, &size) == 0);
    address = "127.0.0.1:" + std::to_string(ntohs(place.sin_port));
  }
  ~ClosedPort() { close(socket_); }

  std::string address;

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

KafkaProperties logging_in(const std::string& user, const std::string& password) {
  const char* folder = std::getenv("PAWL_TEST_KAFKA_FOLDER");
  std::stringstream text;
  text << std::ifstream{std::filesystem::path{folder != nullptr ? folder : ""} / "addresses.json"}.rdbuf();
  const Headers addresses = headers_from_json(text.str());
  return {{"bootstrap.servers", find_header(addresses, "sasl_ssl").value_or("")},
          {"ssl.ca.location", find_header(addresses, "ca").value_or("")},
          {"security.protocol", "SASL_SSL"},
          {"sasl.mechanism", "PLAIN"},
          {"sasl.username", user},
          {"sasl.password", password}};
}

// With a setting that Pawl's own topics do not have.
void create_topic_with(const Settings& settings, const std::string& topic, const char* name, const char* value) {
  const std::unique_ptr<KafkaClient> client = must(KafkaClient::open(settings.kafka, Role::reader));
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> request{
      rd_kafka_NewTopic_new(topic.c_str(), 1, 1, nullptr, 0)};
  rd_kafka_NewTopic_t* only = request.get();
  rd_kafka_NewTopic_set_config(only, name, value);
  const KafkaQueue answers{rd_kafka_queue_new(client->handle())};
  rd_kafka_CreateTopics(client->handle(), &only, 1, nullptr, answers.get());
  const KafkaEvent answer{rd_kafka_queue_poll(answers.get(), 60'000)};
  ASSERT_TRUE(answer && rd_kafka_event_error(answer.get()) == RD_KAFKA_RESP_ERR_NO_ERROR);
}

PUBLISHING_ON(PublishingToABroker, "Kafka");

TEST_P(PublishingToABroker, EventsLingerUntilAFlushAtEachLevelOfAcks) {
  std::vector<std::optional<std::int64_t>> offsets;
  for (const char* acks : {"all", "1", "0"}) {
    Publisher orders = publisher({.kafka = {{"acks", acks}, {"linger.ms", "100000"}}});
    ASSERT_THAT(orders.publish_and_wait(event("connects")), IsDelivered());
    std::future<Delivery> report = orders.publish(event("lingers"));
    EXPECT_EQ(report.wait_for(50ms), std::future_status::timeout);
    ASSERT_TRUE(orders.flush(60s));
    offsets.push_back(report.get().offset);
  }
  EXPECT_THAT(offsets, ElementsAre(1, 3, std::nullopt));
  EXPECT_TRUE(eventually([&] { return stored().size() == 6; }));
}

TEST_P(PublishingToABroker, OnlyTheRecordThatIsOverTheTopicsLimitIsRefused) {
  create_topic_with(settings, topic, "max.message.bytes", "5000");
  Publisher orders = publisher();
  std::vector<std::future<Delivery>> reports;
  Lines expected;
  for (int n = 0; n < 60; ++n) {
    const std::string value = std::to_string(n) + std::string(n == 30 ? 6000 : 500, ' ');
    reports.push_back(orders.publish(event(value)));
    if (n != 30) expected.push_back(value);
  }
  EXPECT_THAT(reports[30].get(), FailedAs(Kind::too_large, "max.message.bytes"));
  ASSERT_TRUE(orders.flush(60s));
  EXPECT_EQ(stored_values(), expected);
}

TEST_P(PublishingToABroker, OnlyTheRecordWithNoKeyIsRefusedByACompactedTopic) {
  settings.topics = {{.name = topic, .partitions = 1, .compact = true}};
  Publisher orders = publisher();
  orders.publish(event("1", "a"), {});
  std::future<Delivery> keyless = orders.publish(event("2", std::nullopt));
  EXPECT_THAT(orders.publish_and_wait(event("3", "b")), IsDelivered());
  EXPECT_THAT(keyless.get(), FailedAs(Kind::serialization, "give it a key"));
  EXPECT_THAT(stored_values(), ElementsAre("1", "3"));
}

TEST_P(PublishingToABroker, ABatchThatIsRefusedUnforeseenIsSplitUntilTheCulpritStandsAlone) {
  create_topic_with(settings, topic, "message.timestamp.before.max.ms", "3600000");
  Publisher orders = publisher({.kafka = {{"linger.ms", "100000"}}});
  Envelope old = event("old");
  old.time = wall_clock().now() - 2h;
  for (const char* value : {"1", "2", "3"}) orders.publish(event(value), {});
  std::future<Delivery> report = orders.publish(old);
  for (const char* value : {"4", "5"}) orders.publish(event(value), {});
  ASSERT_TRUE(orders.flush(60s));
  EXPECT_THAT(report.get(), FailedAs(Kind::serialization, "too far from the broker's"));
  EXPECT_THAT(stored_values(), ElementsAre("1", "2", "3", "4", "5"));
}

TEST_P(PublishingToABroker, AForbiddenTopicIsAMatterOfAuthorization) {
  Publisher guest = publisher({.kafka = logging_in("guest", "guest-secret")});
  EXPECT_THAT(guest.publish_and_wait({.topic = "forbidden-" + topic}), FailedAs(Kind::authorization, "may not write"));
  EXPECT_THAT(guest.publish_and_wait(event()), IsDelivered());
}

TEST_P(PublishingToABroker, AWrongPasswordIsAMatterOfAuthorizationAndIsNotQuoted) {
  settings.topics.clear();
  Publisher stranger = publisher({.kafka = logging_in("pawl", "a-wrong-password"), .timeout = 1s});
  Delivery report = stranger.publish_and_wait(event());
  // On a busy machine an event's time can run out before the broker has answered the login.
  for (int tries = 0; tries < 20 && report.failure == Kind::unavailable; ++tries)
    report = stranger.publish_and_wait(event());
  EXPECT_THAT(report, FailedAs(Kind::authorization, "SASL"));
  EXPECT_THAT(report.message, ::testing::Not(HasSubstr("a-wrong-password")));
}

TEST_P(PublishingToABroker, AcksThatTheBrokerDoesNotKnowAreAMatterOfConfiguration) {
  EXPECT_THAT(publisher({.kafka = {{"acks", "2"}}}).publish_and_wait(event()), FailedAs(Kind::configuration, "`acks`"));
}

TEST(PublishingWithoutKafka, AnEventThatReachedNoBrokerIsUnavailable) {
  const ClosedPort port;
  Publisher orders = must(Publisher::create({.kafka = {{"bootstrap.servers", port.address}}}, {.timeout = 100ms}));
  EXPECT_THAT(orders.publish_and_wait({.topic = "orders"}), FailedAs(Kind::unavailable, "bootstrap.servers"));
}

TEST(PublishingWithoutKafka, AFullQueueTurnsEventsAwayAndClosingReportsTheRest) {
  const ClosedPort port;
  std::future<Delivery> open;
  {
    Publisher orders =
        must(Publisher::create({.kafka = {{"bootstrap.servers", port.address}, {"message.timeout.ms", "0"}}},
                               {.timeout = 200ms, .close_timeout = 10ms, .queue_bytes = 1}));
    open = orders.publish({.topic = "orders"});
    EXPECT_THAT(orders.publish({.topic = "orders"}).get(), FailedAs(Kind::unavailable, "queue stayed full"));
    EXPECT_FALSE(orders.flush(10ms));
  }
  EXPECT_THAT(open.get(), FailedAs(Kind::timeout, "closed"));
}

}  // namespace
}  // namespace pawl::test
