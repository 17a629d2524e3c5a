#include <curl/curl.h>
#include <fmt/core.h>
#include <netinet/in.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "io/descriptor.hpp"
#include "support/eventually.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

ON_EVERY_STORE(Edges);

// It lends each of its messages once, and notes what it is told.
class NotingQueue final : public LeasedSource {
 public:
  Result<std::vector<LeasedMessage>> receive(std::size_t /*limit*/, Duration /*visibility*/) override {
    return std::exchange(waiting, {});
  }
  Result<> acknowledge(Receipts receipts) override { return note("acknowledge", receipts); }
  Result<> refuse(Receipts receipts) override { return note("refuse", receipts); }
  Result<> extend(Receipts receipts, Duration /*visibility*/) override { return note("extend", receipts); }

  void add(const std::string& id, const std::string& value) {
    waiting.push_back({.id = id, .receipt = fmt::format("r{}", ++count_), .message = {.value = value}});
  }

  std::vector<LeasedMessage> waiting;
  Lines told;
  bool deaf = false;

 private:
  Result<> note(std::string_view verb, Receipts receipts) {
    if (deaf) throw std::runtime_error{"no connection"};
    for (const std::string& receipt : receipts) told.push_back(fmt::format("{} {}", verb, receipt));
    return {};
  }

  int count_ = 0;
};

Pipeline leased_numbers(const std::shared_ptr<NotingQueue>& queue) {
  return {.name = "p",
          .source = Leases{.source = queue, .visibility = 3s},
          .fields = {{.name = "id", .from = "header:event_id"}, {.name = "n", .type = Type::integer}},
          .dedupe = {"id"},
          .sink = TableSink{.table = "t"}};
}

TEST_P(Edges, AMessageWhoseAcknowledgementIsLostComesAgainAndIsAppliedOnce) {
  const auto queue = std::make_shared<NotingQueue>();
  Engine engine = this->engine(leased_numbers(queue));
  queue->deaf = true;
  queue->add("a", R"({"n":1})");
  EXPECT_EQ(engine.drain().pipelines["p"].counts.done, 1);
  queue->deaf = false;
  queue->add("a", R"({"n":1})");
  queue->add("b", "no JSON");
  EXPECT_EQ(engine.drain().pipelines["p"].counts, (Counts{.read = 2, .duplicate = 1, .dead = 1}));
  EXPECT_THAT(queue->told, ElementsAre("acknowledge r2", "acknowledge r3"));
  EXPECT_THAT(query("SELECT n FROM t"), ElementsAre("1"));
}

TEST_P(Edges, AMessageThatWaitsIsKeptHiddenAndIsGivenBackAtTheEnd) {
  const auto queue = std::make_shared<NotingQueue>();
  Pipeline pipeline = leased_numbers(queue);
  pipeline.sink = HandlerSink{.call = Function{[](Call& /*call*/) { return unavailable("it is down"); }}};
  queue->add("a", R"({"n":1})");
  EXPECT_TRUE(engine(pipeline).drain(10s).failed());
  ASSERT_GE(queue->told.size(), 4U);
  EXPECT_EQ(queue->told.front(), "extend r1");
  EXPECT_EQ(queue->told.back(), "refuse r1");
}

int unused_port() {
  const Descriptor probe{socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* plain = reinterpret_cast<sockaddr*>(&address);
  return bind(probe.get(), plain, size) == 0 && getsockname(probe.get(), plain, &size) == 0 ? ntohs(address.sin_port)
                                                                                            : 0;
}

long post_number(const std::string& url, int n) {
  const Owned<CURL, curl_easy_cleanup> handle{curl_easy_init()};
  const std::string body = fmt::format(R"({{"n":{}}})", n);
  curl_easy_setopt(handle.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle.get(), CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(
      handle.get(), CURLOPT_WRITEFUNCTION, +[](char*, std::size_t, std::size_t count, void*) { return count; });
  curl_easy_perform(handle.get());
  long status = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

TEST_P(Edges, AStopInTheMiddleOfRequestsStoresJustThoseThatItAcknowledged) {
  Settings all = settings({.name = "p",
                           .source = WebhookSource{.path = "/in"},
                           .fields = {{.name = "n", .type = Type::integer}},
                           .sink = TableSink{.table = "t"}});
  all.clock = nullptr;
  Listen& port = GetParam() == Dialect::sqlite ? all.webhook_listen : all.listen;
  port.address = fmt::format("127.0.0.1:{}", unused_port());
  const std::string url = "http://" + port.address + "/in";
  Engine engine = must(Engine::create(all));
  engine.start();
  ASSERT_TRUE(eventually([&] { return post_number(url, 0) == 200; }));
  std::atomic<int> sum = 0;
  {
    std::vector<std::jthread> senders;
    for (int n = 1; n <= 4; ++n) {
      senders.emplace_back([&, n] {
        while (post_number(url, n) == 200) sum += n;
      });
    }
    EXPECT_TRUE(eventually([&] { return sum > 300 && !engine.metrics().empty(); }));
    engine.stop();
  }
  EXPECT_THAT(query("SELECT sum(n) FROM t"), ElementsAre(std::to_string(sum)));
}

}  // namespace
}  // namespace pawl::test
