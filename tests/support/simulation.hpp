#pragma once

// Two nodes run the real runner on one real store. A seed picks the pipeline, the events, who steps next, the time
// and the faults: crashes and cut connections at any call, outages, freezes, stops, and operators' actions.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>

#include "runner/runner.hpp"
#include "support/quiet_log.hpp"
#include "support/stores.hpp"

namespace pawl::test {

class Simulation {
 public:
  Simulation(std::uint64_t seed, Dialect dialect);

  // Changes each node's parts before it starts, to plant a bug.
  std::function<void(Plan&, Connection&)> tamper = [](Plan&, Connection&) {};
  bool faults = true;
  std::map<std::string, int> hits;  // "crash after commit", "cut before fence".

  // Returns whether anything was committed.
  bool step();
  // Ends the faults, and returns whether the pipeline then reads all events in time.
  bool heal_and_drain();
  // How the tables differ from what the events before the checkpoint must give. Empty if they do not.
  std::string discrepancy();
  // Of all that has happened. Files' times are real, so a run that reads a file need not repeat it.
  [[nodiscard]] std::uint64_t trace() const { return trace_; }
  [[nodiscard]] bool reads_file() const { return reads_file_; }

 private:
  struct Node {
    std::unique_ptr<Connection> connection;
    std::unique_ptr<Runner> runner;
    Instant wake{};
    bool crashed = false;
  };
  // What the first so many events must give.
  struct Totals {
    std::int64_t applied = 0;
    std::int64_t sum = 0;
    std::int64_t dead = 0;
    std::int64_t read = 0;
  };

  bool chance(int one_in) { return random_() % one_in == 0; }
  Pipeline choose_pipeline();
  void add_event();
  void restart(Node& node);
  bool cuts(Node& node, const std::string& point);
  void meddle(Node& node);
  std::int64_t checkpoint();

  std::mt19937_64 random_;
  TestStore db_;
  QuietLog log_;
  bool reads_file_;
  std::shared_ptr<testing::MemorySource> source_ = std::make_shared<testing::MemorySource>();
  Pipeline pipeline_;
  std::array<Node, 2> nodes_;
  Instant outage_until_{};
  bool committed_ = false;
  std::uint64_t trace_ = 0;

  std::vector<std::int64_t> amounts_;               // Of the good events, by id.
  std::map<std::int64_t, Totals> totals_{{0, {}}};  // By checkpoint.
};

}  // namespace pawl::test
