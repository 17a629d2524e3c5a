#pragma once

// The settings as a whole, and the engine that runs them. docs/settings.md describes each setting.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/job.hpp>
#include <pawl/pipeline.hpp>
#include <pawl/report.hpp>
#include <pawl/result.hpp>
#include <pawl/value.hpp>

namespace pawl {

inline constexpr Duration forever = Duration::max();

// How long the store keeps each of these, which may be `forever`.
struct Keep {
  Duration inbox = std::chrono::days{30};
  Duration audit = std::chrono::days{365};
  Duration jobs{};                             // Those that are done.
  Duration processes = std::chrono::days{30};  // Instances that have ended.
};

struct Listen {
  std::string address{};  // "127.0.0.1:7296" or "[::]:7296". Empty for none.
  Tls tls{};              // Its `certificate` and `key`.
};

enum class LogLevel : std::uint8_t { debug, info, warning, error, off };
enum class LogFormat : std::uint8_t { text, json };

struct Logging {
  LogLevel level = LogLevel::info;
  LogFormat format = LogFormat::text;
};

// A database view over one of several pipelines' tables.
struct View {
  std::string name{};
  std::vector<std::string> versions{};  // The first serves until there is a switch.
  std::vector<std::string> key{};
  std::vector<std::string> elsewhere{};  // The versions that other processes run, and these settings lack.
};

// All that a pawl.yaml holds, and what only a program can give.
struct Settings {
  std::string store = "pawl.db";  // A SQLite file, ":memory:", or a postgresql:// URL.
  KafkaProperties kafka{};        // With none, topics are in the store.
  SchemaRegistry schema_registry{};
  Listen listen{};
  Listen webhook_listen{};
  std::string admin_token{};
  std::string read_token{};
  std::vector<std::string> redact{};
  std::vector<Topic> topics{};
  std::vector<Pipeline> pipelines{};
  std::vector<View> views{};
  std::vector<JobType> jobs{};
  std::vector<Schedule> schedules{};
  std::vector<std::string> processes{};  // BPMN files, or patterns.
  // Whether to run the timers and async continuations of processes. By default, once the store has a definition.
  std::optional<bool> runs_processes{};
  Retry retry{};  // For the job types and activities that have none.
  Keep keep{};
  Logging log{};
  Duration shutdown_timeout = std::chrono::seconds{30};
  Duration stall_time = std::chrono::minutes{1};
  bool listen_in_drain = false;           // A drain otherwise leaves `listen` to the run that it may be beside.
  std::filesystem::path directory = ".";  // What relative paths start from.
  std::shared_ptr<Clock> clock{};         // By default the system's.
  // Whether this process also writes to the SQLite file through connections of its own, which Pawl cannot
  // notice, and must leave gaps for. Other processes are noticed.
  bool shares_sqlite = true;
};

// Reads and validates a pawl.yaml.
[[nodiscard]] Result<Settings> load_settings(const std::filesystem::path& file);

// Runs pipelines, jobs and schedules. It installs no signal handler. `start`, `stop`, `drain` and `step` may be called
// from one thread at a time; the others from any.
class Engine {
 public:
  static constexpr Duration default_wait = std::chrono::seconds{30};

  // Validates the settings. The store is not touched until it is needed.
  [[nodiscard]] static Result<Engine> create(Settings settings);

  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();  // Stops.

  // Begins a run that follows the sources on threads of its own, and serves `listen`. If that port cannot be opened,
  // the run ends at once, and its summary has the `trouble`.
  void start();
  // Commits what is in flight, within `shutdown_timeout`, and ends the run.
  Summary stop();
  // Makes `drain` return soon, or a started run wind down, without waiting for that.
  void request_stop();
  // A whole run: returns once the sources are at their end and no retry or job is due within `wait`. A pipeline
  // whose dependency stays down for `wait` fails. With a `clock` given, it runs on the calling thread.
  Summary drain(Duration wait = default_wait);
  // Instead of `start`: does all that can be done now on the calling thread. Returns when to call again.
  Instant step();

  // The current or the last run.
  [[nodiscard]] Summary summary() const;
  // Those of the current or the last run, and those of the store, which it counts unless `listen` has just done so.
  [[nodiscard]] std::vector<Metric> metrics();
  // Reads the store.
  [[nodiscard]] Result<Table> query(std::string_view sql, const Values& parameters = {});
  [[nodiscard]] Result<std::vector<DeadLetter>> dead_letters(std::string_view pipeline);
  // Queues a pipeline's dead letters for this run or the next, and returns how many.
  Result<std::int64_t> replay(std::string_view pipeline);

  // Adds a job in a transaction of its own. Returns its id, or none if an unfinished job has its unique key.
  Result<std::optional<std::int64_t>> enqueue(const Job& job);

  // The jobs of one type or of all, oldest first, incidents included.
  [[nodiscard]] Result<std::vector<StoredJob>> jobs(std::string_view type = {});

  // Runs one job once on the calling thread, even if it is not due, is suspended or is an incident.
  Result<JobReport> run_job(std::int64_t id);

  // Deletes the job with this unique key unless it is running or done, and returns whether it did.
  Result<bool> cancel(std::string_view type, std::string_view unique_key);

  // Gives the incidents of one type or of all their attempts again, and returns how many.
  Result<std::int64_t> retry_incidents(std::string_view type = {});

 private:
  struct Parts;
  explicit Engine(std::unique_ptr<Parts> parts);
  std::unique_ptr<Parts> parts_;
};

}  // namespace pawl
