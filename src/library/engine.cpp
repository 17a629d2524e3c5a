#include <mutex>

#include <pawl/engine.hpp>

#include "bpmn/stored/definitions.hpp"
#include "config/validation.hpp"
#include "engine/assembly.hpp"
#include "engine/logs.hpp"
#include "engine/run.hpp"
#include "io/system.hpp"
#include "jobs/job_control.hpp"
#include "ops/monitoring/metrics.hpp"
#include "server/server.hpp"
#include "state/audit.hpp"
#include "state/dead_letters.hpp"
#include "state/migrations.hpp"

namespace pawl {

using detail::Access;
using detail::JobControl;
using detail::Run;
using detail::Tx;

struct Engine::Parts {
  explicit Parts(Settings given)
      : settings{std::move(given)},
        store{detail::open_store(settings, std::chrono::seconds{2})},
        connection{store->connect()} {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    if (run) run->request_stop();
    finish();
  }

  // The port outlasts the run, which answers its webhooks as it stops.
  void finish() {
    if (const std::shared_ptr<Run> running = current()) running->finish();
    std::shared_ptr<detail::Server> closing;
    const std::scoped_lock lock{run_mutex};
    closing.swap(server);
  }

  [[nodiscard]] std::shared_ptr<Run> current() const {
    const std::scoped_lock lock{run_mutex};
    return run;
  }

  // Ends the run before it, if there is one. Null if the port cannot be had.
  std::shared_ptr<Run> begin(std::optional<Duration> drain, bool threaded) {
    if (const std::shared_ptr<Run> earlier = current()) earlier->request_stop();
    finish();
    const std::scoped_lock lock{run_mutex};
    port_trouble.clear();
    if (!settings.listen.address.empty() && (!drain || settings.listen_in_drain)) {
      const auto opened = detail::Server::open(settings, store);
      if (!opened) {
        port_trouble = opened.error().text();
        return run = nullptr;
      }
      server = *opened;
    }
    run = std::make_shared<Run>(settings, *store, drain, threaded);
    if (server) server->serve(run);
    return run;
  }

  template <class Work>
  std::invoke_result_t<Work, Tx&> use_store(Access access, const Work& work) {
    const std::scoped_lock lock{connection_mutex};
    PAWL_TRY(detail::prepare_store(settings, *connection));
    return detail::transact(*connection, access, work);
  }

  template <class Work>
  std::invoke_result_t<Work, JobControl&> use_jobs(const Work& work) {
    const std::scoped_lock lock{connection_mutex};
    JobControl control = PAWL_TRY(JobControl::open(settings, *connection, actor));
    return work(control);
  }

  void nudge() const {
    if (const std::shared_ptr<Run> running = current()) running->nudge();
  }

  Settings settings;
  detail::Actor actor{.name = detail::operator_name()};
  std::shared_ptr<detail::Store> store;
  std::mutex connection_mutex;
  std::unique_ptr<detail::Connection> connection;
  mutable std::mutex run_mutex;
  std::shared_ptr<Run> run;
  std::shared_ptr<detail::Server> server;
  std::string port_trouble;
};

Result<Engine> Engine::create(Settings settings) {
  if (const std::optional<detail::Mistake> mistake = detail::find_mistake(settings)) return fatal(mistake->message);
  PAWL_TRY(detail::read_deployments(settings.directory, settings.processes));
  return Engine{std::make_unique<Parts>(std::move(settings))};
}

Engine::Engine(std::unique_ptr<Parts> parts) : parts_{std::move(parts)} {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::start() {
  const std::shared_ptr<Run> run = parts_->current();
  if (!run || run->finished() || !run->threaded()) parts_->begin(std::nullopt, true);
}

Summary Engine::stop() {
  request_stop();
  parts_->finish();
  return summary();
}

void Engine::request_stop() {
  if (const std::shared_ptr<Run> run = parts_->current()) run->request_stop();
}

Summary Engine::drain(Duration wait) {
  parts_->begin(wait, !parts_->settings.clock);
  parts_->finish();
  return summary();
}

Instant Engine::step() {
  std::shared_ptr<Run> run = parts_->current();
  if (!run || run->finished() || run->threaded()) run = parts_->begin(std::nullopt, false);
  return run ? run->step() : detail::never;
}

Summary Engine::summary() const {
  if (const std::shared_ptr<Run> run = parts_->current()) return run->summary();
  const std::scoped_lock lock{parts_->run_mutex};
  Summary summary{.trouble = parts_->port_trouble};
  const State state = summary.trouble.empty() ? State::created : State::failed;
  for (const Pipeline& pipeline : parts_->settings.pipelines)
    summary.pipelines[pipeline.name] = {.state = state, .reason = summary.trouble};
  for (const JobType& type : parts_->settings.jobs)
    summary.jobs[type.name] = {.state = state, .reason = summary.trouble};
  return summary;
}

std::vector<Metric> Engine::metrics() {
  std::unique_lock lock{parts_->run_mutex};
  const std::shared_ptr<detail::Server> server = parts_->server;
  const std::shared_ptr<Run> run = parts_->run;
  lock.unlock();
  if (server) return server->metrics();
  detail::Desk desk{parts_->settings, parts_->store};
  return detail::collect_metrics(parts_->settings, run.get(), detail::take_census(desk));
}

Result<Table> Engine::query(std::string_view sql, const Values& parameters) {
  return parts_->use_store(Access::read_only,
                           [&](Tx& tx) { return tx.connection().query(std::string{sql}, parameters); });
}

Result<std::vector<DeadLetter>> Engine::dead_letters(std::string_view pipeline) {
  return parts_->use_store(Access::read, [&](Tx& tx) {
    return detail::read_dead_letters(tx, {.pipeline = std::string{pipeline}}, {.size = INT64_MAX});
  });
}

Result<std::int64_t> Engine::replay(std::string_view pipeline) {
  const std::int64_t queued = PAWL_TRY(parts_->use_store(Access::write, [&](Tx& tx) -> Result<std::int64_t> {
    const std::int64_t count = PAWL_TRY(detail::queue_replay(tx, {.pipeline = std::string{pipeline}}));
    PAWL_TRY(detail::audit(
        tx, parts_->actor,
        {.action = "dlq replay", .target = std::string{pipeline}, .detail = std::to_string(count) + " queued"}));
    return count;
  }));
  parts_->nudge();
  return queued;
}

Result<std::optional<std::int64_t>> Engine::enqueue(const Job& job) {
  const std::optional<std::int64_t> id =
      PAWL_TRY(parts_->use_jobs([&](JobControl& jobs) { return jobs.enqueue(job); }));
  parts_->nudge();
  return id;
}

Result<std::vector<StoredJob>> Engine::jobs(std::string_view type) {
  std::vector<StoredJob> found;
  PAWL_TRY(parts_->use_jobs([&](JobControl& jobs) {
    return jobs.visit({.type = std::string{type}}, true, INT64_MAX,
                      [&](const StoredJob& job) { found.push_back(job); });
  }));
  return found;
}

Result<JobReport> Engine::run_job(std::int64_t id) {
  const JobType* type = PAWL_TRY(parts_->use_jobs([id](JobControl& jobs) { return jobs.clear_to_run(id); }));
  // The connection is free again, since the handler may well use this engine.
  Result<JobReport> report = detail::run_one_job(parts_->settings, *parts_->store, *type, id);
  parts_->nudge();
  return report;
}

Result<bool> Engine::cancel(std::string_view type, std::string_view unique_key) {
  if (type.empty() || unique_key.empty()) return fatal("cancelling a job takes its type and its unique key");
  const std::int64_t cancelled = PAWL_TRY(parts_->use_jobs([&](JobControl& jobs) {
    return jobs.cancel({.type = std::string{type}, .unique_key = std::string{unique_key}});
  }));
  parts_->nudge();
  return cancelled > 0;
}

Result<std::int64_t> Engine::retry_incidents(std::string_view type) {
  const std::int64_t retried =
      PAWL_TRY(parts_->use_jobs([&](JobControl& jobs) { return jobs.retry({.type = std::string{type}}); }));
  parts_->nudge();
  return retried;
}

}  // namespace pawl
