#include <mutex>

#include <pawl/engine.hpp>

#include "config/validation.hpp"
#include "engine/assembly.hpp"
#include "engine/run.hpp"
#include "io/system.hpp"
#include "state/audit.hpp"
#include "state/dead_letters.hpp"
#include "state/migrations.hpp"

namespace pawl {

using detail::Access;
using detail::Run;
using detail::Tx;

struct Engine::Parts {
  explicit Parts(Settings given)
      : settings{std::move(given)},
        store{detail::open_store(settings, std::chrono::seconds{2})},
        connection{store->connect()} {}

  [[nodiscard]] std::shared_ptr<Run> current() const {
    const std::scoped_lock lock{run_mutex};
    return run;
  }

  // Ends the run before it, if there is one.
  std::shared_ptr<Run> begin(std::optional<Duration> drain, bool threaded) {
    if (const std::shared_ptr<Run> earlier = current()) {
      earlier->request_stop();
      earlier->finish();
    }
    const std::scoped_lock lock{run_mutex};
    return run = std::make_shared<Run>(settings, *store, drain, threaded);
  }

  template <class Work>
  std::invoke_result_t<Work, Tx&> use_store(Access access, const Work& work) {
    const std::scoped_lock lock{connection_mutex};
    PAWL_TRY(detail::migrate(*connection));
    return detail::transact(*connection, access, work);
  }

  Settings settings;
  std::unique_ptr<detail::Store> store;
  std::mutex connection_mutex;
  std::unique_ptr<detail::Connection> connection;
  mutable std::mutex run_mutex;
  std::shared_ptr<Run> run;
};

Result<Engine> Engine::create(Settings settings) {
  if (const std::optional<detail::Mistake> mistake = detail::find_mistake(settings)) return fatal(mistake->message);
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
  if (const std::shared_ptr<Run> run = parts_->current()) run->finish();
  return summary();
}

void Engine::request_stop() {
  if (const std::shared_ptr<Run> run = parts_->current()) run->request_stop();
}

Summary Engine::drain(Duration wait) {
  parts_->begin(wait, !parts_->settings.clock)->finish();
  return summary();
}

Instant Engine::step() {
  std::shared_ptr<Run> run = parts_->current();
  if (!run || run->finished() || run->threaded()) run = parts_->begin(std::nullopt, false);
  return run->step();
}

Summary Engine::summary() const {
  if (const std::shared_ptr<Run> run = parts_->current()) return run->summary();
  Summary summary;
  for (const Pipeline& pipeline : parts_->settings.pipelines) summary.pipelines[pipeline.name] = {};
  return summary;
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
        tx, {.name = detail::operator_name()},
        {.action = "dlq replay", .target = std::string{pipeline}, .detail = std::to_string(count) + " queued"}));
    return count;
  }));
  if (const std::shared_ptr<Run> run = parts_->current()) run->nudge();
  return queued;
}

}  // namespace pawl
