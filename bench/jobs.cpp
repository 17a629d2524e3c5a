// Measures Pawl's job queue in an empty store, as bench/peers measures the others, and prints one line of JSON:
//   bench_jobs throughput|latency STORE COUNT
//   bench_jobs churn STORE COUNT
//   bench_jobs claim STORE TIMERS

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <semaphore>
#include <span>
#include <stdexcept>
#include <thread>

#include "runner/claimer.hpp"
#include "state/incoming.hpp"
#include "state/migrations.hpp"

namespace {

using namespace pawl;
using namespace pawl::detail;
using namespace std::chrono_literals;
using Stopwatch = std::chrono::steady_clock;

constexpr int warm_ups = 20;

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error{result.error().text()};
  return *std::move(result);
}

double milliseconds_since(Stopwatch::time_point begun) {
  return std::chrono::duration<double, std::milli>{Stopwatch::now() - begun}.count();
}

void print_times(std::span<const double> milliseconds) {
  fmt::print("{{\"milliseconds\": {}}}\n", milliseconds.subspan(warm_ups));
}

class Bench {
 public:
  explicit Bench(std::string address)
      : address_{std::move(address)}, store_{open_store({.address = address_})}, connection_{store_->connect()} {
    must(migrate(*connection_));
  }

  double drain_seconds(int count) {
    insert(count, "NULL");
    settle();
    std::atomic<int> ran = 0;
    const auto begun = Stopwatch::now();
    std::atomic<std::int64_t> done = 0;
    const auto node = [&] {
      done += engine(64,
                     [&ran](Call&) -> Result<> {
                       ++ran;
                       return {};
                     })
                  .drain()
                  .jobs.at("noop")
                  .done;
    };
    {
      // Like the peers, it runs an instance for each core. SQLite has one writer at a time.
      const std::jthread second = is_postgres(address_) ? std::jthread{node} : std::jthread{};
      node();
    }
    const double seconds = milliseconds_since(begun) / 1000;
    const Value left =
        query("SELECT (SELECT count(*) FROM pawl_work) + (SELECT count(*) FROM pawl_enqueue)").rows[0][0];
    if (ran != count || done != count || left.integer() != 0) throw std::runtime_error{"a count is wrong"};
    return seconds;
  }

  // Under an open transaction: the rate of the last 100,000 of so many jobs, and the median latency after them.
  void churn(int count) {
    constexpr int round = 100'000;
    const std::unique_ptr<Connection> bystander = store_->connect();
    Tx open = must(Tx::begin(*bystander));
    must(open.query("SELECT set_config('idle_in_transaction_session_timeout', '0', true), pg_current_xact_id()"));
    double seconds = 0;
    for (int done = 0; done < count; done += round) seconds = drain_seconds(round);
    std::vector<double> waits = latency(2 * warm_ups);
    std::ranges::sort(waits);
    fmt::print("{{\"rate and milliseconds\": [{}, {}]}}\n", round / seconds, waits[warm_ups]);
  }

  std::vector<double> latency(int count) {
    std::vector<double> waits;
    std::atomic<Stopwatch::time_point> begun;
    std::binary_semaphore started{0};
    Engine worker = engine(4, [&](Call&) -> Result<> {
      waits.push_back(milliseconds_since(begun));
      started.release();
      return {};
    });
    worker.start();
    for (int n = 0; n < count; ++n) {
      std::this_thread::sleep_for(20ms);
      begun = Stopwatch::now();
      const std::string sql = "INSERT INTO pawl_enqueue (type, payload) VALUES ('noop', $1)";
      const Values payload{fmt::format(R"({{"n":{}}})", n)};
      // One round trip, as the peers make.
      is_postgres(address_) ? must(connection_->run(sql, payload)) : query(sql, payload);
      started.acquire();
    }
    worker.stop();
    return waits;
  }

  // Each claim admits and leases ten jobs. Its commit is left out, since the sync would hide the rest.
  void claim(int timers) {
    if (timers > 0) insert(timers, "'2999-01-01 00:00:00'");
    while (must(transact(*connection_, Access::write, [](Tx& tx) { return admit(tx); }))) {
    }
    settle();
    const Policy policy{.queue = {.jobs = true}};
    Claimer claimer{policy, "job:noop"};
    std::vector<double> times;
    for (int token = 1; token <= 300 + warm_ups; ++token) {
      insert(10, "NULL");
      Tx tx = must(Tx::begin(*connection_));
      const auto begun = Stopwatch::now();
      const Haul haul = must(claimer.claim(tx, {.records = 10, .bytes = SIZE_MAX}, token, true));
      times.push_back(milliseconds_since(begun));
      std::vector<std::int64_t> ids;
      std::ranges::transform(haul.rows, std::back_inserter(ids), &ClaimedRow::id);
      if (ids.size() != 10) throw std::runtime_error{"a claim fell short"};
      must(complete(tx, ids, false));
      must(tx.commit());
    }
    print_times(times);
  }

 private:
  Table query(const std::string& sql, const Values& parameters = {}) {
    return must(transact(*connection_, Access::write, [&](Tx& tx) { return tx.query(sql, parameters); }));
  }

  void insert(int count, std::string_view due) {
    query(fmt::format(R"(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {})
                         INSERT INTO pawl_enqueue (type, payload, run_at) SELECT 'noop', '{{"n":' || n || '}}', {} FROM s)",
                      count, due));
  }

  void settle() {
    if (!is_postgres(address_)) return;
    for (const char* command : {"VACUUM ANALYZE", "CHECKPOINT"}) must(connection_->run(command, {}));
  }

  Engine engine(int concurrency, Function handler) const {
    return must(Engine::create(
        {.store = address_,
         .jobs = {{.name = "noop", .handler = HandlerSink{.call = std::move(handler)}, .concurrency = concurrency}},
         .log = {.level = LogLevel::warning}}));
  }

  std::string address_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments{values + 1, values + count};
  Bench bench{arguments.at(1)};
  const int number = std::stoi(arguments.at(2));
  if (arguments[0] == "throughput") fmt::print("{{\"seconds\": {}}}\n", bench.drain_seconds(number));
  if (arguments[0] == "churn") bench.churn(number);
  if (arguments[0] == "latency") print_times(bench.latency(number));
  if (arguments[0] == "claim") bench.claim(number);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
