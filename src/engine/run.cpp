#include "engine/run.hpp"

#include <algorithm>

#include "engine/assembly.hpp"
#include "io/system.hpp"

namespace pawl::detail {

using namespace std::chrono_literals;

Run::Run(const Settings& settings, Store& store, std::optional<Duration> drain, bool threaded)
    : settings_{settings},
      clock_{settings.clock ? *settings.clock : steady_clock()},
      threaded_{threaded},
      order_{.pipelines = static_cast<int>(settings.pipelines.size())} {
  const std::string id = new_run_id();
  log_ = make_log(settings.log, id);
  for (int turn = 0; const Pipeline& pipeline : settings.pipelines) {
    Lane& lane = lanes_.emplace_back();
    const World world{.clock = clock_, .log = *log_, .pipeline = pipeline.name, .run = id, .seed = random_seed()};
    lane.name = pipeline.name;
    lane.connection = store.connect();
    lane.runner = std::make_unique<Runner>(
        make_plan(settings, pipeline, world), world, *lane.connection,
        RunMode{.drain = drain, .waker = threaded ? &lane.waker : nullptr, .order = &order_, .turn = turn++});
  }
  if (!threaded) return;
  running_ = lanes_.size();
  for (Lane& lane : lanes_) lane.thread = std::thread{[this, &lane] { drive(lane); }};
}

Run::~Run() {
  request_stop();
  finish();
}

void Run::drive(Lane& lane) {
  // A clock of the user's may move without telling anyone.
  const Duration longest = settings_.clock ? Duration{5ms} : forever;
  for (Instant wake; (wake = lane.runner->step(clock_.now())) != never;) {
    if (const Instant now = clock_.now(); wake > now) lane.waker.sleep(std::min(wake - now, longest));
  }
  const std::scoped_lock lock{mutex_};
  --running_;
  changed_.notify_all();
}

Instant Run::step() {
  while (true) {
    const Instant now = clock_.now();
    Instant wake = never;
    for (Lane& lane : lanes_) wake = std::min(wake, lane.runner->step(now));
    if (wake > now) return wake;
  }
}

void Run::finish() {
  if (std::exchange(finished_, true)) return;
  if (!threaded_) {
    for (Instant wake; (wake = step()) != never;) clock_.sleep_until(wake);
    return;
  }
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return running_ == 0 || stop_requested_; });
  // A runner keeps its own deadline, unless it is stuck in a statement.
  const Duration patience = std::min<Duration>(settings_.shutdown_timeout, std::chrono::days{365}) + 200ms;
  if (!changed_.wait_for(lock, patience, [this] { return running_ == 0; })) {
    for (Lane& lane : lanes_) lane.connection->interrupt();
  }
  lock.unlock();
  for (Lane& lane : lanes_) lane.thread.join();
}

void Run::request_stop() {
  for (Lane& lane : lanes_) {
    lane.runner->request_stop();
    lane.waker.wake();
  }
  const std::scoped_lock lock{mutex_};
  stop_requested_ = true;
  changed_.notify_all();
}

void Run::nudge() {
  for (Lane& lane : lanes_) {
    lane.runner->nudge();
    lane.waker.wake();
  }
}

Summary Run::summary() const {
  Summary summary;
  for (const Lane& lane : lanes_) summary.pipelines[lane.name] = lane.runner->report();
  return summary;
}

}  // namespace pawl::detail
