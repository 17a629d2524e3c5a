#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/progress_bar.hpp"
#include "cli/run_summary.hpp"
#include "cli/signals.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"
#include "ops/selection.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

// Each call in flight takes a socket or some pipes, and the usual limit is 1024. Children inherit it, and some close
// every descriptor up to it, so it goes no higher than is of use.
void allow_many_files() {
  constexpr rlim_t enough = 65'536;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= enough) return;
  limit.rlim_cur = std::min(limit.rlim_max, enough);
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool all_ended(const Summary& summary, const Settings& settings) {
  const auto ended = [](const auto& entry) {
    return entry.second.state == State::stopped || entry.second.state == State::failed;
  };
  // Schedules keep a run going, but not one that has failed in all else.
  const bool scheduling = !settings.schedules.empty() && !summary.failed();
  const bool only_serving = !settings.listen.address.empty() && summary.pipelines.empty() && summary.jobs.empty();
  if (only_serving) return summary.failed();
  return !scheduling && std::ranges::all_of(summary.pipelines, ended) && std::ranges::all_of(summary.jobs, ended);
}

// Standard output is then for those alone.
bool prints_records(const Pipeline& pipeline) {
  const auto* sink = std::get_if<FileSink>(&pipeline.sink);
  return sink != nullptr && sink->file == "-";
}

struct Ended {
  Summary summary;
  bool interrupted = false;
};

// The engine runs on another thread, while this one watches for signals and draws the progress.
Ended run_to_end(Engine& engine, std::optional<Duration> drain, const Settings& settings) {
  const Signals signals;
  ProgressBar bar{settings.log.format == LogFormat::text};
  std::atomic<bool> done = false;
  const auto in_background = [&done](auto work) {
    return std::jthread{[&done, work] {
      work();
      done = true;
      Signals::wake();
    }};
  };
  std::jthread worker;
  if (drain) worker = in_background([&] { engine.drain(*drain); });
  if (!drain) engine.start();

  Instant asked_at = never;
  Instant give_up_at = never;
  for (Instant trimmed_at = steady_clock().now(); !done;) {
    // By itself glibc keeps most of what a backlog once took.
    if (steady_clock().now() > trimmed_at + 20s) {
      malloc_trim(0);
      trimmed_at = steady_clock().now();
    }
    if (signals.await_stop()) {
      asked_at = std::min(asked_at, steady_clock().now());
      // Asked twice, and not just both by itself and with its group, as `timeout` does. It is as safe as any crash.
      if (steady_clock().now() > asked_at + 100ms) std::_Exit(std::to_underlying(Exit::failed));
      give_up_at = after(asked_at + 3s, std::min<Duration>(settings.shutdown_timeout, 24h));
    }
    // Only a read that cannot be broken off gets this far, and it has nothing to commit.
    if (steady_clock().now() > give_up_at) std::_Exit(std::to_underlying(Exit::fine));
    if (give_up_at != never) engine.request_stop();
    const Summary summary = engine.summary();
    if (!worker.joinable() && (give_up_at != never || all_ended(summary, settings)))
      worker = in_background([&] { engine.stop(); });
    bar.draw(summary);
  }
  return {.summary = engine.summary(), .interrupted = give_up_at != never};
}

}  // namespace

Result<Exit> run_command(const Invocation& invocation) {
  const Duration wait = PAWL_TRY(duration_in("--wait", invocation.wait));
  Settings settings = PAWL_TRY(only(PAWL_TRY(settings_for(invocation)), invocation.only));
  if (settings.pipelines.empty() && settings.jobs.empty() && settings.schedules.empty() && settings.processes.empty() &&
      settings.listen.address.empty() && invocation.only.empty())
    fmt::print(stderr, "warning: {} has no pipelines, jobs or schedules\n", invocation.settings_file);
  if (invocation.json) settings.log.format = LogFormat::json;
  if (!invocation.log_format.empty())
    settings.log.format = invocation.log_format == "json" ? LogFormat::json : LogFormat::text;

  allow_many_files();
  const Instant begun = steady_clock().now();
  Engine engine = PAWL_TRY(Engine::create(settings));
  const auto [summary, interrupted] =
      run_to_end(engine, invocation.drain ? std::optional{wait} : std::nullopt, settings);
  if (std::ranges::any_of(settings.pipelines, prints_records)) dup2(STDERR_FILENO, STDOUT_FILENO);
  print_summary(summary, steady_clock().now() - begun, invocation.json);
  if (settings.log.level == LogLevel::off) print_failures(summary);
  if (!summary.trouble.empty()) fmt::print(stderr, "pawl: {}\n", printable(without_secrets(summary.trouble)));
  if (summary.failed()) return Exit::failed;
  return invocation.drain && !interrupted && summary.set_aside() ? Exit::set_aside : Exit::fine;
}

}  // namespace pawl::detail
