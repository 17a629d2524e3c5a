#include "support/simulation.hpp"

#include <fmt/core.h>

namespace pawl::test {
namespace {

constexpr int steps_with_faults = 250;

ON_EVERY_STORE(Simulator);

// Safety after every commit, then progress. Returns the trace.
std::uint64_t simulate(Simulation& simulation) {
  for (int step = 0; step < steps_with_faults; ++step) {
    if (const std::string wrong = simulation.step() ? simulation.discrepancy() : ""; !wrong.empty()) {
      ADD_FAILURE() << "step " << step << ": " << wrong;
      return 0;
    }
  }
  EXPECT_TRUE(simulation.heal_and_drain());
  EXPECT_EQ(simulation.discrepancy(), "");
  return simulation.trace();
}

TEST_P(Simulator, NothingIsLostOrDoubled) {
  const char* wanted = std::getenv("PAWL_SEEDS");
  const int seeds = (wanted != nullptr ? std::stoi(wanted) : 1000) / (GetParam() == Dialect::sqlite ? 1 : 100);
  std::map<std::string, int> hits;
  for (int seed = 0; seed < std::max(seeds, 1) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation{static_cast<std::uint64_t>(seed), GetParam()};
    simulate(simulation);
    for (const auto& [point, count] : simulation.hits) hits[point] += count;
  }
  if (seeds < 500) return;
  for (const char* fault : {"crash before", "crash after", "cut before", "cut after"}) {
    for (const char* call : {"begin", "fence", "inbox", "write", "dead letters", "checkpoint", "commit"}) {
      EXPECT_GT(hits[fmt::format("{} {}", fault, call)], 10) << fault << " " << call;
    }
  }
}

TEST(SimulatorItself, RepeatsARunFromItsSeed) {
  const auto trace_of = [](std::uint64_t seed) {
    Simulation simulation{seed, Dialect::sqlite};
    EXPECT_FALSE(simulation.reads_file());
    return simulate(simulation);
  };
  EXPECT_EQ(trace_of(1), trace_of(1));
  EXPECT_NE(trace_of(1), trace_of(2));
}

// The planted bug: it lets the checkpoint commit first, and writes a moment later in a transaction of its own.
class LateSink final : public detail::Sink {
 public:
  explicit LateSink(Connection& connection) : connection_{connection} {}

  RowResult<RowList> write(Tx& /*tx*/, const Batch& batch, Rows rows) override {
    std::string sql;
    for (const Row row : rows) {
      const std::int64_t amount = batch.cell(row, 1).integer();
      if (amount < 0) return blame(row, reject("negative").error());
      sql += fmt::format("UPDATE total SET n = n + {1}; INSERT INTO applied VALUES ({0}, {1});",
                         batch.cell(row, 0).integer(), amount);
    }
    unwritten += sql;
    return RowList{};
  }
  void flush() {
    static_cast<void>(transact(connection_, Access::write,
                               [&](Tx& tx) { return tx.connection().script(std::exchange(unwritten, {})); }));
  }

  std::string unwritten;

 private:
  Connection& connection_;
};

// Tells the sink above when the checkpoint has committed.
class TellingSource final : public detail::Source {
 public:
  TellingSource(std::unique_ptr<detail::Source> real, LateSink& sink) : real_{std::move(real)}, sink_{sink} {}

  Result<> rewind(Tx& tx, bool take_over) override { return real_->rewind(tx, take_over); }
  Result<Flow> poll(Batch& batch, const Budget& budget) override { return real_->poll(batch, budget); }
  Result<Hold> fence(Tx& tx, const Batch& batch, RowList& rows) override {
    sink_.unwritten.clear();  // Of a transaction that did not commit, so that nothing is ever doubled.
    return real_->fence(tx, batch, rows);
  }
  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override { return real_->advance(tx, batch, rows); }
  void acknowledge(const Batch& batch, Rows rows) override {
    real_->acknowledge(batch, rows);
    sink_.flush();
  }

 private:
  std::unique_ptr<detail::Source> real_;
  LateSink& sink_;
};

TEST(SimulatorItself, CatchesACommitBeforeTheWrite) {
  int caught = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    for (const bool faults : {false, true}) {
      Simulation simulation{seed, Dialect::sqlite};
      simulation.faults = faults;
      simulation.tamper = [](Plan& plan, Connection& connection) {
        auto sink = std::make_unique<LateSink>(connection);
        plan.source = std::make_unique<TellingSource>(std::move(plan.source), *sink);
        plan.sink = std::move(sink);
      };
      for (int step = 0; step < steps_with_faults; ++step) simulation.step();
      ASSERT_TRUE(simulation.heal_and_drain());
      const bool wrong = !simulation.discrepancy().empty();
      ASSERT_TRUE(faults || !wrong) << "the bug must need a fault to show";
      caught += wrong ? 1 : 0;
    }
  }
  EXPECT_GE(caught, 5);
}

}  // namespace
}  // namespace pawl::test
