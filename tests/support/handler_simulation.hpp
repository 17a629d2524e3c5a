#pragma once

// Three nodes run the real runner, lanes and leases on one real store, for a pipeline with a handler or for jobs. A
// seed picks the settings, the records, who steps next, the time, each answer of the handler, and the faults.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <set>

#include "core/handler.hpp"
#include "runner/runner.hpp"
#include "support/quiet_log.hpp"
#include "support/stores.hpp"

namespace pawl::test {

class HandlerSimulation {
 public:
  enum class Kind : std::uint8_t { pipeline, jobs };

  HandlerSimulation(std::uint64_t seed, Dialect dialect, Kind kind);

  // Changes each node's parts before it starts, to plant a bug.
  std::function<void(Plan&)> tamper = [](Plan&) {};
  std::map<std::string, int> hits;  // "parked", "lease lost", "crash".

  // Runs with faults and then without, and returns the first rule that was broken. Empty if none was.
  std::string run();

 private:
  class Service;
  struct Node {
    std::unique_ptr<Connection> connection;
    std::unique_ptr<Runner> runner;
    Instant wake{};
    bool crashed = false;
  };
  struct Item {
    std::string key;  // Or none.
    bool poison = false;
    bool answered = false;  // For good, at least once.
  };

  bool chance(int one_in) { return random_() % one_in == 0; }
  void require(bool kept, const std::string& rule);
  void add_item();
  void restart(Node& node);
  void step();
  void meddle(Node& node);
  void called(std::size_t item);
  Reply answer(Ticket ticket, std::size_t item);
  void check_store();
  bool drained();

  std::mt19937_64 random_;
  TestStore db_;
  QuietLog log_;
  Kind kind_;
  std::shared_ptr<testing::MemorySource> source_ = std::make_shared<testing::MemorySource>();
  Pipeline pipeline_;
  JobType type_;
  std::vector<Item> items_;
  bool faults_ = true;
  bool committed_ = false;
  Instant store_down_until_{};
  Instant service_down_until_{};
  std::string broken_;
  std::array<Node, 3> nodes_;
};

}  // namespace pawl::test
