#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/pipeline.hpp>
#include <pawl/report.hpp>
#include <pawl/result.hpp>
#include <pawl/value.hpp>

namespace pawl {

inline constexpr Duration forever = Duration::max();

struct Keep {
  Duration inbox = std::chrono::days{30};
  Duration audit = std::chrono::days{365};
};

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };
enum class LogFormat : std::uint8_t { text, json };

struct Logging {
  LogLevel level = LogLevel::info;
  LogFormat format = LogFormat::text;
};

// All that a pawl.yaml holds, and what only a program can give.
struct Settings {
  std::string store = "pawl.db";  // A SQLite file, ":memory:", or a postgresql:// URL.
  std::vector<Pipeline> pipelines{};
  Keep keep{};
  Logging log{};
  Duration shutdown_timeout = std::chrono::seconds{30};
  std::filesystem::path directory = ".";  // What relative paths start from.
  std::shared_ptr<Clock> clock{};         // By default the system's.
  // Whether this process also writes to the SQLite file through connections of its own, which Pawl cannot
  // notice, and must leave gaps for. Other processes are noticed.
  bool shares_sqlite = true;
};

// Reads and validates a pawl.yaml.
[[nodiscard]] Result<Settings> load_settings(const std::filesystem::path& file);

// Runs pipelines. It installs no signal handler. `summary`, `query`, `dead_letters`, `replay` and
// `request_stop` may be called from any thread; the others from one at a time.
class Engine {
 public:
  static constexpr Duration default_wait = std::chrono::seconds{30};

  // Validates the settings. The store is not touched until it is needed.
  [[nodiscard]] static Result<Engine> create(Settings settings);

  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();  // Stops.

  // Begins a run that follows the sources on threads of its own.
  void start();
  // Commits what is in flight, within `shutdown_timeout`, and ends the run.
  Summary stop();
  // Makes `drain` return soon, or a started run wind down, without waiting for that.
  void request_stop();
  // A whole run: returns once the sources are at their end and no retry is due within `wait`. A pipeline
  // whose dependency stays down for `wait` fails. With a `clock` given, it runs on the calling thread.
  Summary drain(Duration wait = default_wait);
  // Instead of `start`: does all that can be done now on the calling thread. Returns when to call again.
  Instant step();

  // The current or the last run.
  [[nodiscard]] Summary summary() const;
  // Reads the store.
  [[nodiscard]] Result<Table> query(std::string_view sql, const Values& parameters = {});
  [[nodiscard]] Result<std::vector<DeadLetter>> dead_letters(std::string_view pipeline);
  // Queues a pipeline's dead letters for this run or the next, and returns how many.
  Result<std::int64_t> replay(std::string_view pipeline);

 private:
  struct Parts;
  explicit Engine(std::unique_ptr<Parts> parts);
  std::unique_ptr<Parts> parts_;
};

}  // namespace pawl
