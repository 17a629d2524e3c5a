#include "engine/courier.hpp"

#include <gtest/gtest.h>

#include <future>
#include <thread>

namespace pawl::test {
namespace {

using namespace detail;

// It answers only for the topic "quick", as if the other's partition had no leader.
class HalfStuckProducer final : public Producer {
 public:
  bool send(const Outgoing& record, std::uint64_t tag) override {
    if (record.topic == "quick") owed_.push_back({.tag = tag});
    return true;
  }
  void reap(std::vector<Receipt>& receipts, Duration /*wait*/) override {
    receipts.insert(receipts.end(), owed_.begin(), owed_.end());
    owed_.clear();
  }

 private:
  std::vector<Receipt> owed_;
};

TEST(Courier, MegabytesThatAreStuckDoNotHoldUpAnotherTopic) {
  PublishQueue queue{SIZE_MAX};
  const auto push = [&queue](std::string_view topic, Publisher::Callback report) {
    QueuedEvents one(1);
    one.front() = {.bytes = std::string(1 << 20, 'x'),
                   .record = {.topic = topic},
                   .report = std::move(report),
                   .place = one.begin()};
    EXPECT_TRUE(queue.push(one, forever, false));
  };
  std::promise<bool> delivered;
  for (int megabytes = 0; megabytes < 16; ++megabytes) push("stuck", nullptr);
  push("quick", [&delivered](const Delivery& delivery) { delivered.set_value(delivery.ok()); });

  Courier courier{queue, std::make_unique<HalfStuckProducer>(), nullptr, {.timeout = forever}};
  std::thread thread{[&courier] { courier.run(); }};
  std::future<bool> report = delivered.get_future();
  report.wait_for(std::chrono::minutes{1});
  queue.close();
  thread.join();
  EXPECT_TRUE(report.get());
}

}  // namespace
}  // namespace pawl::test
