#include "support/handler_simulation.hpp"

#include <fmt/core.h>

namespace pawl::test {
namespace {

ON_EVERY_STORE(HandlerSimulator);

std::map<std::string, int> simulate(Dialect dialect, HandlerSimulation::Kind kind) {
  const char* wanted = std::getenv("PAWL_SEEDS");
  const int seeds = (wanted != nullptr ? std::stoi(wanted) : 1000) / (dialect == Dialect::sqlite ? 10 : 200);
  std::map<std::string, int> hits;
  for (int seed = 0; seed < std::max(seeds, 5) && !::testing::Test::HasFailure(); ++seed) {
    HandlerSimulation simulation{static_cast<std::uint64_t>(seed), dialect, kind};
    EXPECT_EQ(simulation.run(), "") << "seed " << seed;
    for (const auto& [what, count] : simulation.hits) hits[what] += count;
  }
  return hits;
}

TEST_P(HandlerSimulator, KeysKeepTheirOrderThroughParkingAndCrashes) {
  auto hits = simulate(GetParam(), HandlerSimulation::Kind::pipeline);
  for (const char* what : {"parked", "crash", "cut"}) EXPECT_GT(hits[what], 0) << what;
}

TEST_P(HandlerSimulator, EachJobCompletesOnceAndNoKeyHasTwoLeases) {
  auto hits = simulate(GetParam(), HandlerSimulation::Kind::jobs);
  for (const char* what : {"lease lost", "crash", "cut"}) EXPECT_GT(hits[what], 0) << what;
}

// The planted bug: a record is parked, and those behind it go on.
class ForgetfulSink final : public detail::Sink {
 public:
  explicit ForgetfulSink(std::unique_ptr<detail::Sink> real) : real_{std::move(real)} {}

  [[nodiscard]] bool asynchronous() const override { return true; }
  void start(Batch& batch, Rows rows) override { real_->start(batch, rows); }
  Instant progress(Instant now) override { return real_->progress(now); }
  void give_up(const Batch& batch, Row row) override { real_->give_up(batch, row); }
  void abandon() override { real_->abandon(); }
  void close() override { real_->close(); }
  std::size_t appetite() override { return real_->appetite(); }
  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override { return real_->write(tx, batch, rows); }
  std::vector<Place> withdraw(const Batch& batch, Row row) override {
    real_->give_up(batch, row);
    return {};
  }

 private:
  std::unique_ptr<detail::Sink> real_;
};

TEST(HandlerSimulatorItself, CatchesARecordThatOvertakesAParkedOne) {
  int caught = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    HandlerSimulation simulation{seed, Dialect::sqlite, HandlerSimulation::Kind::pipeline};
    simulation.tamper = [](Plan& plan) { plan.sink = std::make_unique<ForgetfulSink>(std::move(plan.sink)); };
    caught += simulation.run() == "a record overtook one of its key" ? 1 : 0;
  }
  EXPECT_GE(caught, 5);
}

}  // namespace
}  // namespace pawl::test
