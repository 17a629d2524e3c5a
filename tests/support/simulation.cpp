#include "support/simulation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "state/dead_letters.hpp"
#include "state/migrations.hpp"
#include "support/faulty_connection.hpp"

namespace pawl::test {

Simulation::Simulation(std::uint64_t seed, Dialect dialect)
    : random_{seed}, db_{dialect, true}, reads_file_{seed % 3 == 0}, pipeline_{choose_pipeline()} {
  must(migrate(*db_.connection));
  db_.execute(R"(CREATE TABLE applied (id bigint, amount bigint CHECK (amount >= 0));
                 CREATE TABLE total (n bigint); INSERT INTO total VALUES (0))");
}

Pipeline Simulation::choose_pipeline() {
  Pipeline pipeline{.name = "p",
                    .source = source_,
                    .fields = {{.name = "id", .type = Type::integer}, {.name = "amount", .type = Type::integer}},
                    .sink = SqlSink{"UPDATE total SET n = n + (SELECT coalesce(sum(amount), 0) FROM batch); "
                                    "INSERT INTO applied SELECT id, amount FROM batch"},
                    .batch = {.size = static_cast<int>(1 + (random_() % 9))},
                    .retry = {.attempts = 1000, .delay = 10ms, .max_delay = 1s},
                    .max_rejected = 1};
  if (reads_file_) pipeline.source = FileSource{.file = "*.jsonl"};
  if (chance(3))
    pipeline.sink = EachSink{"UPDATE total SET n = n + :amount; INSERT INTO applied VALUES (:id, :amount)"};
  if (chance(2)) pipeline.dedupe = {"id"};
  if (chance(2)) pipeline.dedupe_memory = 1024;
  if (chance(2)) pipeline.where = "amount <> 0";
  if (chance(2)) {
    pipeline.processor = [this](Record& /*record*/) -> Result<> {
      if (!faults || !chance(6)) return {};
      return chance(2) ? retry("flaky") : unavailable("down");
    };
  }
  return pipeline;
}

void Simulation::add_event() {
  auto [position, totals] = std::pair<std::int64_t, Totals>{*totals_.rbegin()};
  std::int64_t id = std::ssize(amounts_);
  auto amount = static_cast<std::int64_t>(1 + (random_() % 1000));
  const bool broken = chance(15);
  if (broken || chance(15)) {
    amount = -1;
    ++totals.dead;
  } else if (!pipeline_.where.text.empty() && chance(10)) {
    amount = 0;
  } else if (!pipeline_.dedupe.empty() && id > 0 && chance(5)) {
    id = static_cast<std::int64_t>(random_() % id);
    amount = amounts_[id] + (chance(2) ? 1 : 0);
    totals.dead += amount - amounts_[id];
  } else {
    amounts_.push_back(amount);
    ++totals.applied;
    totals.sum += amount;
  }
  ++totals.read;
  const std::string line =
      fmt::format("{{\"id\":{},\"amount\":{}{}\n", amount < 0 ? -totals.read : id, amount, broken ? "" : "}");
  if (reads_file_) db_.folder.append("in.jsonl", line);
  source_->add(line);
  totals_[position + (reads_file_ ? std::ssize(line) : 1)] = totals;
}

bool Simulation::cuts(Node& node, const std::string& point) {
  trace_ = hash64(point, trace_);
  committed_ = committed_ || point == "after commit";
  if (node.crashed || db_.clock->now() < outage_until_) return true;
  if (!faults || !chance(point.ends_with("commit") ? 30 : 300)) return false;
  node.crashed = chance(2);
  ++hits[(node.crashed ? "crash " : "cut ") + point];
  return true;
}

void Simulation::restart(Node& node) {
  node.runner.reset();
  node.crashed = false;
  node.connection = std::make_unique<FaultyConnection>(
      db_.store->connect(), [this, &node](const std::string& point) { return cuts(node, point); });
  const World world{
      .clock = *db_.clock, .log = log_, .pipeline = "p", .run = std::to_string(random_()), .seed = random_()};
  Plan plan = make_plan({.directory = db_.folder.path}, pipeline_, world, *db_.store);
  tamper(plan, *node.connection);
  node.runner = std::make_unique<Runner>(std::move(plan), world, *node.connection, RunMode{});
}

void Simulation::meddle(Node& node) {
  if (chance(150)) outage_until_ = db_.clock->now() + (random_() % 60 * 1s);
  if (chance(100)) node.wake = db_.clock->now() + (random_() % 60 * 1s);  // Frozen, with records in flight.
  if (chance(100)) node.crashed = true;
  if (chance(100)) node.runner->request_stop();
  if (chance(60)) must(transact(*db_.connection, Access::write, [](Tx& tx) { return queue_replay(tx, {}); }));
  if (chance(150)) must(transact(*db_.connection, Access::write, [](Tx& tx) { return interrupt_runners(tx, "p"); }));
}

bool Simulation::step() {
  while (totals_.size() < 100 && chance(3)) add_event();
  db_.clock->sleep_until(std::min(nodes_[0].wake, nodes_[1].wake));
  if (chance(10)) db_.clock->advance(random_() % 3000 * 1ms);
  const std::size_t pick = random_() % 2;
  Node& node = nodes_.at(nodes_.at(pick).wake <= db_.clock->now() ? pick : 1 - pick);
  if (!node.runner || node.crashed) restart(node);

  node.wake = node.runner->step(db_.clock->now());
  const PipelineReport report = node.runner->report();
  if (report.state == State::failed) throw std::runtime_error{report.reason};
  node.crashed = node.crashed || report.state == State::stopped;
  if (node.crashed) node.wake = db_.clock->now();
  if (faults) meddle(node);
  return std::exchange(committed_, false);
}

std::int64_t Simulation::checkpoint() {
  return std::stoll(db_.query("SELECT coalesce(max(next_offset), 0) FROM pawl_checkpoints")[0]);
}

bool Simulation::heal_and_drain() {
  faults = false;
  while (totals_.size() < 100) add_event();
  int calm_steps = 0;
  for (int steps = 0; steps < 5000 && calm_steps < 20; ++steps) {
    step();
    const bool drained =
        checkpoint() == totals_.rbegin()->first && db_.query("SELECT 1 FROM pawl_work WHERE state <> 'dead'").empty();
    calm_steps = drained ? calm_steps + 1 : 0;
  }
  return calm_steps == 20;
}

std::string Simulation::discrepancy() {
  const auto due = totals_.find(checkpoint());
  if (due == totals_.end()) return "the checkpoint is inside a record";
  const Totals& totals = due->second;
  const std::string expected =
      fmt::format("{0}|{0}|{1}|{1}|{2}|{2}|{3}", totals.applied, totals.sum, totals.dead, totals.read);
  const std::string found = db_.query(R"(
    SELECT count(*), count(DISTINCT id), coalesce(sum(amount), 0), (SELECT n FROM total), (SELECT count(*) FROM pawl_work),
           (SELECT count(DISTINCT record_offset) FROM pawl_work), (SELECT coalesce(max(next_seq), 0) FROM pawl_pipelines)
    FROM applied)")[0];
  return found == expected ? "" : fmt::format("expected {} but found {}", expected, found);
}

}  // namespace pawl::test
