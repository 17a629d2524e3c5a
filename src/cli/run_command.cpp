#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress_bar.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

// Blocks its signals in this thread and in all that it starts, so that they can be waited for.
class Signals {
 public:
  Signals() {
    sigemptyset(&set_);
    for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&set_, number);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A limit on file sizes is then a full disk like any other.
  }

  static void wake() { kill(getpid(), SIGUSR1); }

  // Waits a moment, and returns whether a stop was asked for.
  [[nodiscard]] bool await_stop() const {
    const timespec moment{.tv_sec = 0, .tv_nsec = 100'000'000};
    const int number = sigtimedwait(&set_, nullptr, &moment);
    return number == SIGINT || number == SIGTERM;
  }

 private:
  sigset_t set_{};
};

bool all_ended(const Summary& summary) {
  return std::ranges::all_of(summary.pipelines, [](const auto& entry) {
    return entry.second.state == State::stopped || entry.second.state == State::failed;
  });
}

struct Ended {
  Summary summary;
  bool interrupted = false;
};

// The engine runs on another thread, while this one watches for signals and draws the progress.
Ended run_to_end(Engine& engine, std::optional<Duration> drain, Duration shutdown_timeout, bool show_progress) {
  const Signals signals;
  ProgressBar bar{show_progress};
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

  Instant give_up_at = never;
  while (!done) {
    if (signals.await_stop()) {
      if (give_up_at != never)
        std::_Exit(std::to_underlying(Exit::failed));  // Asked twice. It is as safe as any crash.
      give_up_at = after(steady_clock().now() + 2s, std::min<Duration>(shutdown_timeout, 24h));
    }
    // Only a read that cannot be broken off gets this far, and it has nothing to commit.
    if (steady_clock().now() > give_up_at) std::_Exit(std::to_underlying(Exit::fine));
    if (give_up_at != never) engine.request_stop();
    const Summary summary = engine.summary();
    if (!worker.joinable() && (give_up_at != never || all_ended(summary)))
      worker = in_background([&] { engine.stop(); });
    bar.draw(summary);
  }
  return {.summary = engine.summary(), .interrupted = give_up_at != never};
}

void print_summary(const Summary& summary, Duration took, bool json) {
  JsonObject pipelines;
  Table table{.columns = {"pipeline", "state", "read", "done", "duplicate", "ignored", "dead"}};
  Counts all;
  for (const auto& [name, report] : summary.pipelines) {
    const Counts& counts = report.counts;
    JsonObject object;
    add_counts(object, counts);
    if (report.state == State::failed) object.add("error", report.reason);
    if (!report.unfinished.empty()) object.add_json("unfinished", json_strings(report.unfinished));
    if (!report.never_seen.empty()) object.add_json("never_seen", json_strings(report.never_seen));
    pipelines.add_json(name, object.text());
    table.rows.push_back(
        {name, to_string(report.state), counts.read, counts.done, counts.duplicate, counts.ignored, counts.dead});
    all += counts;
  }
  if (json) {
    print_json(JsonObject{}.add_json("pipelines", pipelines.text()).add_json("jobs", "{}"));
    return;
  }
  print_table(table, false);
  fmt::print("{} in {}.{}\n", counted(all.read, "record"), duration_text(took),
             all.dead > 0 ? " `pawl dlq list` shows what was set aside." : "");
}

}  // namespace

Result<Exit> run_command(const Invocation& invocation) {
  Settings settings = PAWL_TRY(settings_for(invocation));
  const std::optional<Duration> wait = parse_duration(invocation.wait);
  if (!wait) return fatal(fmt::format("--wait must be a duration such as 30s or 5m, not \"{}\"", invocation.wait));
  for (const std::string& name : invocation.only) {
    if (std::ranges::count(settings.pipelines, name, &Pipeline::name) == 0)
      return Desk{settings, {}}.unknown_pipeline(name);
  }
  std::erase_if(settings.pipelines, [&](const Pipeline& pipeline) {
    return !invocation.only.empty() && std::ranges::count(invocation.only, pipeline.name) == 0;
  });
  if (settings.pipelines.empty()) fmt::print(stderr, "warning: {} has no pipelines\n", invocation.settings_file);
  if (invocation.json) settings.log.format = LogFormat::json;
  if (!invocation.log_format.empty())
    settings.log.format = invocation.log_format == "json" ? LogFormat::json : LogFormat::text;

  const Instant begun = steady_clock().now();
  Engine engine = PAWL_TRY(Engine::create(settings));
  const auto [summary, interrupted] = run_to_end(engine, invocation.drain ? wait : std::nullopt,
                                                 settings.shutdown_timeout, settings.log.format == LogFormat::text);
  print_summary(summary, steady_clock().now() - begun, invocation.json);
  for (const auto& [name, report] : summary.pipelines) {
    if (report.state == State::failed && settings.log.level == LogLevel::off)
      fmt::print(stderr, "pawl: {}: {}\n", name, printable(report.reason));
  }
  if (summary.failed()) return Exit::failed;
  return invocation.drain && !interrupted && summary.set_aside() ? Exit::set_aside : Exit::fine;
}

}  // namespace pawl::detail
