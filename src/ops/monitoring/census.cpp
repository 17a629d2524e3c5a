#include "ops/monitoring/census.hpp"

#include <algorithm>

#include "core/json_text.hpp"
#include "ops/work/dead_letter_actions.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration census_interval = 5s;
constexpr Duration census_patience = 2s;
constexpr std::int64_t small_store_rows = 20'000;

std::int64_t rows_in(const Status& status) {
  std::int64_t rows = 0;
  for (const PipelineStatus& pipeline : status.pipelines) rows += pipeline.parked + pipeline.dead_letters;
  for (const JobTypeStatus& type : status.jobs) {
    for (const auto& [state, count] : type.jobs.by_state) rows += count;
  }
  return rows;
}

std::string history_point(const Status& status) {
  JsonObject pipelines;
  for (const PipelineStatus& one : status.pipelines) {
    const Value lag = one.lag ? one.lag->records : one.backlog ? one.backlog->bytes : Value{};
    pipelines.add_json(one.name,
                       JsonObject{}.add("read", one.totals.read).add("dead", one.totals.dead).add("lag", lag).text());
  }
  JsonObject jobs;
  for (const JobTypeStatus& type : status.jobs) {
    if (!type.declared && type.runners.empty()) continue;  // Applications can make up any number of types.
    JsonObject point;
    point.add("done", type.done()).add("due", type.jobs.due()).add("incidents", type.jobs.in("incident"));
    jobs.add_json(type.name, point.text());
  }
  JsonObject point;
  point.add("time", timestamp_text(status.now)).add_json("pipelines", pipelines.text());
  return point.add_json("jobs", jobs.text()).text();
}

}  // namespace

SharedCensus take_census(Desk& desk) {
  Census census{.taken_at = steady_clock().now()};
  census.status = PAWL_TRY(read_stored_status(desk));
  census.dead_letters = PAWL_TRY(read_causes(desk, SetAside::dead_letters));
  census.incidents = PAWL_TRY(read_causes(desk, SetAside::incidents));
  census.cost = steady_clock().now() - census.taken_at;
  add_lags(desk, census.status.pipelines);
  return std::make_shared<const Census>(std::move(census));
}

CensusTaker::~CensusTaker() {
  {
    const std::scoped_lock lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_all();
  desk_.connection().interrupt();
  if (thread_.joinable()) thread_.join();
}

void CensusTaker::start() {
  const std::scoped_lock lock{mutex_};
  if (!thread_.joinable()) thread_ = std::thread{[this] { keep_counting(); }};
}

void CensusTaker::keep_counting() {
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    const std::int64_t serving = asked_;
    const Instant begun = steady_clock().now();
    lock.unlock();
    SharedCensus census = take_census(desk_);
    lock.lock();
    quick_ =
        steady_clock().now() - begun < census_patience && (!census || rows_in((*census)->status) < small_store_rows);
    const Duration rest = std::clamp<Duration>(census ? 20 * (*census)->cost : 0s, census_interval, 1min);
    if (census) remember(**census);
    latest_ = std::move(census);
    served_ = serving;
    changed_.notify_all();
    changed_.wait_for(lock, rest, [this] { return stopping_ || asked_ > served_; });
  }
}

void CensusTaker::remember(const Census& census) {
  if (!history_.empty() && census.taken_at - history_.back().first < census_interval * 4 / 5) return;
  history_.emplace_back(census.taken_at, history_point(census.status));
  while (census.taken_at - history_.front().first > 1h) history_.pop_front();
}

SharedCensus CensusTaker::latest() const {
  const std::scoped_lock lock{mutex_};
  return latest_;
}

SharedCensus CensusTaker::recent() {
  std::unique_lock lock{mutex_};
  const std::int64_t wanted = quick_ ? ++asked_ : asked_;
  changed_.notify_all();
  if (!changed_.wait_for(lock, census_patience, [&] { return stopping_ || served_ >= wanted; })) quick_ = false;
  return latest_;
}

void CensusTaker::outdate() {
  const std::scoped_lock lock{mutex_};
  ++asked_;
  changed_.notify_all();
}

std::vector<std::string> CensusTaker::history() const {
  const std::scoped_lock lock{mutex_};
  std::vector<std::string> points;
  for (const auto& [time, point] : history_) points.push_back(point);
  return points;
}

}  // namespace pawl::detail
