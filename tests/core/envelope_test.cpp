#include "engine/envelope.hpp"

#include "core/json_text.hpp"
#include "log/headers.hpp"
#include "support/stores.hpp"

namespace {

struct Price {
  int cents = 0;
};

}  // namespace

template <>
struct pawl::Serializer<Price> {
  static constexpr auto content_type = "text/plain";
  static Result<std::string> serialize(const Price& price) {
    if (price.cents < 0) return reject("a price is negative", std::to_string(price.cents));
    if (price.cents == 0) throw std::domain_error{"nothing is free"};
    return std::to_string(price.cents);
  }
};

namespace pawl::test {
namespace {

using ::testing::_;
using ::testing::MatchesRegex;
using ::testing::Pair;
using ::testing::StartsWith;

const std::string trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00";

Headers headers_of(const Envelope& event) {
  std::string packed;
  must(pack_headers(packed, event, "shop"));
  return unpack_pairs(packed);
}

TEST(Envelope, ANewEventStartsACorrelationAndATraceThatARetryKeeps) {
  const Envelope event{.payload = Payload::json("{}")};
  EXPECT_THAT(event.event_id, MatchesRegex("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
  EXPECT_THAT(headers_of(event), ElementsAre(Pair("event_id", event.event_id), Pair("correlation_id", event.event_id),
                                             Pair("traceparent", MatchesRegex("00-[0-9a-f]{32}-[0-9a-f]{16}-01")),
                                             Pair("source_service", "shop"), Pair("content_type", "application/json")));
  EXPECT_EQ(headers_of(Envelope{event}), headers_of(event));
  EXPECT_NE(headers_of({})[0], headers_of({})[0]);
  EXPECT_NE(headers_of({})[2], headers_of({})[2]);
}

TEST(Envelope, AHeaderTakesThePlaceOfItsMember) {
  const Envelope event{.event_type = "old", .headers = {{"Event_Type", "new"}, {"event_id", "mine"}}};
  EXPECT_THAT(headers_of(event),
              ElementsAre(Pair("correlation_id", "mine"), Pair("traceparent", _), Pair("source_service", _),
                          Pair("Event_Type", "new"), Pair("event_id", "mine")));
}

TEST(Envelope, AnEffectInheritsFromItsCauseAndNamesIt) {
  const Headers cause{{"event_id", "e1"},     {"correlation_id", "c1"}, {"tenant_id", "t1"},
                      {"traceparent", trace}, {"tracestate", "a=b"},    {"event_type", "paid"}};
  EXPECT_THAT(headers_of(Envelope{.event_id = "e2"}.caused_by(cause)),
              ElementsAre(Pair("event_id", "e2"), Pair("correlation_id", "c1"), Pair("causation_id", "e1"),
                          Pair("traceparent", ::testing::AllOf(StartsWith(trace.substr(0, 36)), ::testing::Ne(trace))),
                          Pair("tenant_id", "t1"), Pair("source_service", "shop"), Pair("tracestate", "a=b")));
}

TEST(Envelope, CausesWithNoHeadersShareNoTrace) {
  const Envelope one = Envelope{}.caused_by(Headers{});
  EXPECT_EQ(one.causation_id, "");
  EXPECT_NE(one.traceparent.substr(0, 35), Envelope{}.caused_by(Headers{}).traceparent.substr(0, 35));
  EXPECT_EQ(Envelope{}.caused_by(Call{.id = "job-7"}).causation_id, "job-7");
}

TEST(Envelope, ASerializersFailureOrExceptionIsKept) {
  const Payload fine = Payload::of(Price{250});
  EXPECT_TRUE(fine.value == "250" && fine.content_type == "text/plain" && !fine.error);
  EXPECT_EQ(Payload::of(Price{-1}).error.value_or(Error{}).text(), "a price is negative (-1)");
  EXPECT_EQ(Payload::of(Price{0}).error.value_or(Error{}).detail, "nothing is free");
}

ON_EVERY_STORE(AddingToTheOutbox);

TEST_P(AddingToTheOutbox, AnEventIsThereOnlyIfItsTransactionCommits) {
  const auto source = make_source([](std::int64_t position, std::size_t) -> Result<Messages> {
    if (position > 4) return {};
    return Messages{{.offset = position, .value = "{}", .headers = {{"event_id", std::to_string(position)}}}};
  });
  const auto sink = make_sink([](Transaction& tx, const Record& record) -> Result<> {
    Envelope event{
        .topic = "bills", .key = "k", .payload = Payload::json("[1]"), .event_id = "b", .event_type = "billed"};
    const std::string cause = event.caused_by(record).causation_id;
    if (cause == "2") event.payload = Payload::bytes("\xff");
    if (cause == "3") event.partition = 0;
    if (cause == "4") event.payload = Payload::of(Price{-1});
    PAWL_TRY(add_to_outbox(tx, event));
    return cause == "0" ? reject("undone") : Result<>{};
  });
  Engine billing = engine({.name = "billing", .source = source, .sink = sink});
  billing.drain();

  EXPECT_THAT(query("SELECT topic, key, payload, event_id, event_type FROM pawl_outbox"),
              ElementsAre("bills|k|[1]|b|billed"));
  EXPECT_THAT(headers_from_json(query("SELECT headers FROM pawl_outbox").at(0)),
              ::testing::UnorderedElementsAre(Pair("correlation_id", "1"), Pair("causation_id", "1"),
                                              Pair("traceparent", _), Pair("content_type", "application/json")));
  Lines reasons;
  for (const DeadLetter& letter : must(billing.dead_letters("billing"))) reasons.push_back(letter.reason);
  EXPECT_THAT(reasons, ElementsAre(HasSubstr("undone"), HasSubstr("not UTF-8"), HasSubstr("has a partition"),
                                   HasSubstr("negative")));
}

}  // namespace
}  // namespace pawl::test
