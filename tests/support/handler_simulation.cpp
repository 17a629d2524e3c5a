#include "support/handler_simulation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/assembly.hpp"
#include "sinks/handler_sink.hpp"
#include "state/migrations.hpp"
#include "support/faulty_connection.hpp"

namespace pawl::test {
namespace {

constexpr std::size_t items_in_all = 60;
constexpr int faulty_steps = 700;

}  // namespace

// Answers its open calls in any order.
class HandlerSimulation::Service final : public Handler {
 public:
  explicit Service(HandlerSimulation& simulation) : simulation_{simulation} {}

  void submit(Ticket ticket, Call call) override {
    const auto item = static_cast<std::size_t>(call.fields.at("n").integer());
    const std::string& key = simulation_.items_[item].key;
    for (const auto& [other_ticket, other] : open_) {
      simulation_.require(key.empty() || simulation_.items_[other].key != key, "two calls of one key were open");
    }
    simulation_.called(item);
    open_[ticket] = item;
  }
  void reap(std::vector<Reply>& replies, Duration /*wait*/) override {
    std::erase_if(open_, [&](const auto& call) {
      if (!simulation_.chance(2)) return false;
      replies.push_back(simulation_.answer(call.first, call.second));
      return true;
    });
  }
  void cancel(Ticket /*ticket*/) override {}
  void wake() override {}

 private:
  HandlerSimulation& simulation_;
  std::map<Ticket, std::size_t> open_;
};

HandlerSimulation::HandlerSimulation(std::uint64_t seed, Dialect dialect, Kind kind)
    : random_{seed}, db_{dialect, true}, kind_{kind} {
  must(migrate(*db_.connection));
  db_.execute("CREATE TABLE applied (n bigint, k text, turn bigint)");
  const HandlerSink sink{.call = [](Call&) -> Result<> { return {}; },
                         .on_result = "INSERT INTO applied SELECT n, k, (SELECT count(*) FROM applied) FROM batch"};
  const int concurrency = static_cast<int>(1 + (random_() % 5));
  const int size = static_cast<int>(1 + (random_() % 12));
  const Retry retry{.attempts = 1000, .delay = chance(2) ? 100ms : 2s, .max_delay = 5s};
  const std::vector<Field> fields{{.name = "n", .type = Type::integer}, {.name = "k"}};
  pipeline_ = {.name = "p",
               .source = source_,
               .fields = fields,
               .key = "k",
               .sink = sink,
               .concurrency = concurrency,
               .batch = {.size = size},
               .retry = retry,
               .max_rejected = 1};
  if (chance(2)) pipeline_.dedupe = {"n"};
  type_ = {.name = "t",
           .handler = sink,
           .fields = fields,
           .concurrency = concurrency,
           .retry = retry,
           .ageing = chance(2) ? 0s : 5s,
           .lease = 10s,
           .batch_size = size};
}

void HandlerSimulation::require(bool kept, const std::string& rule) {
  if (!kept && broken_.empty()) broken_ = rule;
}

void HandlerSimulation::add_item() {
  const Item& item = items_.emplace_back(chance(6) ? "" : fmt::format("k{}", random_() % 5), chance(15));
  const std::string payload =
      fmt::format(R"({{"n":{},"k":{}}})", items_.size() - 1, item.key.empty() ? "null" : '"' + item.key + '"');
  if (kind_ == Kind::pipeline) return source_->add(payload);
  const std::string due = timestamp_text(db_.clock->now() + (random_() % 20 * 1s));
  db_.execute(
      fmt::format("INSERT INTO pawl_enqueue (type, payload, exclusive_key, business_key, priority, run_at) VALUES "
                  "('t', '{}', {}, '{}', {}, {})",
                  payload, item.key.empty() ? "NULL" : "'" + item.key + "'", items_.size() - 1,
                  chance(4) ? "3" : "NULL", chance(5) ? "'" + due + "'" : "NULL"));
}

void HandlerSimulation::called(std::size_t item) {
  if (kind_ == Kind::jobs) {
    const Lines leased = db_.query(
        fmt::format("SELECT 1 FROM pawl_work WHERE business_key = '{}' AND state = 'leased' AND lease_end > {}", item,
                    microseconds_of(db_.clock->now())));
    return require(!leased.empty(), "a job was called without a lease");
  }
  for (std::size_t earlier = 0; earlier < item && !items_[item].key.empty(); ++earlier) {
    require(items_[earlier].key != items_[item].key || items_[earlier].answered, "a record overtook one of its key");
  }
}

Reply HandlerSimulation::answer(Ticket ticket, std::size_t item) {
  if (db_.clock->now() < service_down_until_) {
    return {.ticket = ticket,
            .error = unavailable("down").error(),
            .evidence = chance(2) ? Evidence::unreached : Evidence::ambiguous};
  }
  if (faults_ && chance(5)) {
    return {.ticket = ticket,
            .error = retry("flaky").error(),
            .evidence = chance(2) ? Evidence::stated : Evidence::ambiguous};
  }
  if (faults_ && chance(15)) return {.ticket = ticket, .error = snooze(random_() % 10 * 1s).error()};
  items_[item].answered = true;
  return items_[item].poison ? Reply{.ticket = ticket, .error = reject("poison").error()} : Reply{.ticket = ticket};
}

void HandlerSimulation::restart(Node& node) {
  node.runner.reset();
  node.crashed = false;
  node.connection = std::make_unique<FaultyConnection>(db_.store->connect(), [this, &node](const std::string& point) {
    committed_ = committed_ || point == "after commit";
    if (node.crashed || db_.clock->now() < store_down_until_) return true;
    if (!faults_ || !chance(point.ends_with("commit") ? 60 : 600)) return false;
    node.crashed = chance(2);
    ++hits[node.crashed ? "crash" : "cut"];
    return true;
  });
  const World world{.clock = *db_.clock,
                    .log = log_,
                    .pipeline = kind_ == Kind::jobs ? "job:t" : "p",
                    .run = std::to_string(random_()),
                    .seed = random_()};
  Plan plan =
      kind_ == Kind::jobs ? make_plan({}, type_, world, *db_.store) : make_plan({}, pipeline_, world, *db_.store);
  plan.sink = make_handler_sink({.dispatch = {.relation = plan.policy.relation,
                                              .read = ReadOptions::of(pipeline_),
                                              .with_fields = true,
                                              .concurrency = pipeline_.concurrency,
                                              .seed = random_()},
                                 .make_handler = [this] { return std::make_unique<Service>(*this); },
                                 .on_result = std::get<HandlerSink>(pipeline_.sink).on_result},
                                *db_.clock);
  tamper(plan);
  node.runner = std::make_unique<Runner>(std::move(plan), world, *node.connection, RunMode{});
}

void HandlerSimulation::meddle(Node& node) {
  const Instant later = db_.clock->now() + (random_() % 30 * 1s);
  if (chance(400)) store_down_until_ = later;
  if (chance(200)) service_down_until_ = later;
  if (chance(80)) node.wake = later;  // Frozen, with calls open.
  if (chance(200)) node.crashed = true;
  if (chance(150)) node.runner->request_stop();
}

void HandlerSimulation::step() {
  while (items_.size() < items_in_all && chance(faults_ ? 10 : 2)) add_item();
  db_.clock->sleep_until(std::ranges::min_element(nodes_, {}, &Node::wake)->wake);
  if (chance(10)) db_.clock->advance(random_() % 1000 * 1ms);
  std::size_t pick = random_() % nodes_.size();
  while (nodes_.at(pick).wake > db_.clock->now()) pick = (pick + 1) % nodes_.size();
  Node& node = nodes_.at(pick);
  if (!node.runner || node.crashed) restart(node);

  node.wake = node.runner->step(db_.clock->now());
  const PipelineReport report = node.runner->report();
  require(report.state != State::failed, report.reason);
  node.crashed = node.crashed || report.state == State::stopped;
  if (node.crashed) node.wake = db_.clock->now();
  if (faults_) meddle(node);
}

void HandlerSimulation::check_store() {
  const auto none = [this](const std::string& rule, const std::string& sql) { require(db_.query(sql).empty(), rule); };
  none("something was applied twice", "SELECT n FROM applied GROUP BY n HAVING count(*) > 1");
  none("a key is stranded", R"(SELECT id FROM pawl_work AS w WHERE state = 'blocked'
                               AND NOT EXISTS (SELECT 1 FROM pawl_work WHERE head = 1 AND exclusive_key = w.exclusive_key))");
  if (kind_ == Kind::jobs) {
    none("a key had two leases", R"(SELECT 1 FROM pawl_work WHERE state = 'leased' AND exclusive_key IS NOT NULL
                                    GROUP BY exclusive_key HAVING count(*) > 1)");
    hits["lease lost"] += std::ssize(db_.query("SELECT 1 FROM pawl_work WHERE reason LIKE 'its lease%' LIMIT 1"));
  } else {
    none("a key was applied out of order",
         "SELECT 1 FROM applied AS a JOIN applied AS b ON a.k = b.k AND a.n < b.n AND a.turn > b.turn");
    hits["parked"] += std::ssize(db_.query("SELECT 1 FROM pawl_work WHERE state = 'blocked' LIMIT 1"));
  }
  const Lines totals = db_.query(R"(
    SELECT (SELECT count(*) FROM applied) + (SELECT count(*) FROM pawl_work) + (SELECT count(*) FROM pawl_enqueue)
    UNION ALL SELECT coalesce(max(next_offset), 0) FROM pawl_checkpoints)");
  require(totals[0] == (kind_ == Kind::jobs ? std::to_string(items_.size()) : totals[1]),
          "something was lost or doubled");
}

bool HandlerSimulation::drained() {
  const auto poison = std::ranges::count_if(items_, &Item::poison);
  return db_.query("SELECT count(*), (SELECT count(*) FROM pawl_work WHERE state = 'dead') FROM applied")[0] ==
         fmt::format("{}|{}", items_in_all - poison, poison);
}

std::string HandlerSimulation::run() {
  for (int steps = 0; broken_.empty(); ++steps) {
    faults_ = steps < faulty_steps;
    step();
    require(steps < 20 * faulty_steps, "it made no progress once the faults were over");
    if (!std::exchange(committed_, false)) continue;
    check_store();
    if (!faults_ && drained()) break;
  }
  return broken_;
}

}  // namespace pawl::test
