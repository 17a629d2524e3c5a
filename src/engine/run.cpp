#include "engine/run.hpp"

#include <algorithm>

#include "engine/assembly.hpp"
#include "io/system.hpp"
#include "jobs/job_control.hpp"
#include "state/work.hpp"

namespace pawl::detail {

using namespace std::chrono_literals;

namespace {

JobReport as_jobs(const PipelineReport& report) {
  const Counts& counts = report.counts;
  return {.state = report.state,
          .done = counts.read - counts.dead,
          .retried = counts.retried,
          .incidents = counts.dead,
          .reason = report.reason};
}

// The runner of `bpmn_type`, unless that is among the job types.
bool adds_process_runner(const Settings& settings) {
  return settings.runs_processes.value_or(true) && std::ranges::count(settings.jobs, bpmn_type, &JobType::name) == 0;
}

bool runs_processes_at_once(const Settings& settings) {
  return adds_process_runner(settings) && settings.runs_processes.value_or(!settings.processes.empty());
}

}  // namespace

Result<JobReport> run_one_job(const Settings& settings, Store& store, const JobType& type, std::int64_t id) {
  const std::string run = new_run_id();
  const std::unique_ptr<Log> log = make_log(settings.log, run);
  Clock& clock = settings.clock ? *settings.clock : steady_clock();
  const World world{.clock = clock, .log = *log, .pipeline = queue_of(type.name), .run = run, .seed = random_seed()};
  Waker waker;
  // Beside the runner, a long call leaves it free to renew the lease. A clock of the user's has no such need.
  Waker* beside = settings.clock ? nullptr : &waker;
  Settings deploying_nothing = settings;
  deploying_nothing.processes.clear();
  Plan plan = make_plan(deploying_nothing, type, world, store, beside);
  plan.policy.queue.only = id;
  const std::unique_ptr<Connection> connection = store.connect();
  Runner runner{std::move(plan), world, *connection, {.drain = Duration{}}};
  for (Instant wake; (wake = runner.step(clock.now())) != never;) {
    if (const Instant now = clock.now(); wake > now)
      beside != nullptr ? waker.sleep(wake - now) : clock.sleep_until(wake);
  }
  JobReport report = as_jobs(runner.report());
  if (report.state == State::failed) return failure(runner.failed_as(), report.reason);
  return report;
}

Run::Run(const Settings& settings, Store& store, std::optional<Duration> drain, bool threaded)
    : settings_{settings},
      clock_{settings.clock ? *settings.clock : steady_clock()},
      threaded_{threaded},
      order_{.pipelines = static_cast<int>(settings.pipelines.size() + settings.jobs.size()) +
                          (runs_processes_at_once(settings) ? 1 : 0)},
      webhooks_{settings.webhook_listen, settings.directory, [this] { return is_set_up(); }} {
  const std::string id = new_run_id();
  log_ = make_log(settings.log, id);
  const auto add_lane = [&](const std::string& name) {
    Lane& lane = lanes_.emplace_back();
    lane.name = name;
    lane.connection = store.connect();
    return World{.clock = clock_, .log = *log_, .pipeline = name, .run = id, .seed = random_seed()};
  };
  const auto add_runner = [&](const std::string& name, const auto& declared, auto... more) {
    const int turn = static_cast<int>(lanes_.size());
    const World world = add_lane(name);
    Lane& lane = lanes_.back();
    Waker* waker = threaded ? &lane.waker : nullptr;
    lane.runner =
        std::make_unique<Runner>(make_plan(settings, declared, world, store, waker, more...), world, *lane.connection,
                                 RunMode{.drain = drain,
                                         .waker = waker,
                                         .order = turn < order_.pipelines ? &order_ : nullptr,
                                         .turn = turn,
                                         .lull = &lull_});
  };
  for (const Pipeline& pipeline : settings.pipelines) add_runner(pipeline.name, pipeline, drain ? nullptr : &webhooks_);
  for (const JobType& type : settings.jobs) add_runner(queue_of(type.name), type);
  if (adds_process_runner(settings)) add_runner(queue_of(bpmn_type), *find_job_type(settings, bpmn_type));
  Lane* dormant = std::ssize(lanes_) > order_.pipelines ? &lanes_.back() : nullptr;
  StewardMode mode{.drain = drain, .lull = &lull_};
  if (dormant != nullptr) mode.on_processes = [this, dormant] { rouse(*dormant); };
  const World world = add_lane("");
  steward_ = make_steward(settings, world, *lanes_.back().connection, std::move(mode));
  if (dormant != nullptr) {
    dormant->dormant = true;
    lull_.leave(dormant->runner.get());
  }
  runners_ = order_.pipelines;
  if (!threaded) return;
  const auto reads_store = [&settings](const Pipeline& pipeline) {
    return std::holds_alternative<OutboxSource>(pipeline.source) ||
           (std::holds_alternative<TopicSource>(pipeline.source) && settings.kafka.empty());
  };
  wants_news_ = !settings.jobs.empty() || runs_processes_at_once(settings) ||
                std::ranges::any_of(settings.pipelines, reads_store);
  running_ = lanes_.size();
  for (Lane& lane : lanes_) lane.thread = std::thread{[this, &lane] { drive(lane); }};
  listener_ = store.connect();
  listening_ = std::thread{[this] { listen(); }};
}

void Run::rouse(Lane& lane) {
  lull_.join(lane.runner.get());
  ++runners_;
  lane.dormant = false;
  wake_all();
  const std::scoped_lock lock{mutex_};
  wants_news_ = true;
  changed_.notify_all();
}

void Run::listen() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return running_ == 0 || wants_news_; });
  while (running_ > 0) {
    lock.unlock();
    const Result<std::vector<std::string>> news = listener_->await_news();
    for (const std::string& queue : news.value_or(std::vector<std::string>{})) {
      for (Lane& lane : lanes_) {
        if (lane.runner && !queue.starts_with(job_prefix)) lane.runner->stir_source();
        if (!lane.name.starts_with(job_prefix) || (!queue.empty() && queue != lane.name)) continue;
        lane.runner->nudge();
        lane.waker.wake();
      }
    }
    lock.lock();
    if (!news) changed_.wait_for(lock, 500ms, [this] { return running_ == 0; });
  }
}

void Run::wake_all() {
  woken_ = true;
  for (Lane& lane : lanes_) lane.waker.wake();
}

Run::~Run() {
  request_stop();
  finish();
}

void Run::drive(Lane& lane) {
  // A clock of the user's may move without telling anyone.
  const Duration longest = settings_.clock ? Duration{5ms} : forever;
  for (Instant wake; (wake = step(lane, clock_.now())) != never;) {
    if (const Instant now = clock_.now(); wake > now) lane.waker.sleep(std::min(wake - now, longest));
  }
  const std::scoped_lock lock{mutex_};
  --running_;
  changed_.notify_all();
}

// With no runner left, the steward's schedules still count.
Instant Run::step(Lane& lane, Instant now) {
  if (!lane.runner) {
    const Instant wake = steward_->step(now);
    if (wake == never && !steward_ended_.exchange(true)) wake_all();
    return wake;
  }
  if (const bool over = steward_ended_; lane.dormant) return over ? never : now + 1h;
  const Instant wake = lane.runner->step(now);
  if (wake == never && !std::exchange(lane.ended, true) && --runners_ == 0 && settings_.schedules.empty()) {
    steward_->wind_down();
    wake_all();
  }
  return wake;
}

Instant Run::step() {
  nudge();
  return step_those_due();
}

Instant Run::step_those_due() {
  for (Lull::Epoch seen = lull_.epoch();;) {
    const Instant now = clock_.now();
    Instant wake = never;
    const bool woken = woken_.exchange(false);
    for (Lane& lane : lanes_) {
      if (woken || lane.wake <= now) lane.wake = step(lane, now);
      wake = std::min(wake, lane.wake);
    }
    if (wake <= now || woken_) continue;
    // No listener tells one runner of the jobs that another has made.
    if (const Lull::Epoch epoch = lull_.epoch(); std::exchange(seen, epoch) == epoch) return wake;
    nudge();
  }
}

void Run::finish() {
  if (std::exchange(finished_, true)) return;
  if (!threaded_) {
    for (Instant wake; (wake = step_those_due()) != never;) clock_.sleep_until(wake);
    return webhooks_.close();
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
  webhooks_.close();
  listener_->interrupt();
  listening_.join();
}

void Run::request_stop() {
  steward_->request_stop();
  for (Lane& lane : lanes_) {
    if (lane.runner) lane.runner->request_stop();
  }
  wake_all();
  const std::scoped_lock lock{mutex_};
  stop_requested_ = true;
  changed_.notify_all();
}

void Run::nudge() {
  steward_->nudge();
  for (Lane& lane : lanes_) {
    if (lane.runner) lane.runner->nudge();
    if (lane.runner) lane.runner->stir_source();
  }
  wake_all();
}

std::map<std::string, const Runner*> Run::runners() const {
  std::map<std::string, const Runner*> all;
  for (const Lane& lane : lanes_) {
    if (lane.runner && !lane.dormant) all[lane.name] = lane.runner.get();
  }
  return all;
}

Summary Run::summary() const {
  Summary summary{.trouble = steward_->trouble()};
  for (const Lane& lane : lanes_) {
    if (lane.dormant) continue;
    if (lane.name.starts_with(job_prefix)) {
      summary.jobs[type_of(lane.name)] = as_jobs(lane.runner->report());
    } else if (lane.runner) {
      summary.pipelines[lane.name] = lane.runner->report();
    }
  }
  return summary;
}

}  // namespace pawl::detail
