#pragma once

// The user's code that is called for each record or job, outside any transaction and at least once.

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>
#include <pawl/source.hpp>
#include <pawl/value.hpp>

namespace pawl {

// One attempt at a record or a job.
struct Call {
  std::string id{};  // The idempotency key: the same on every retry, restart and replay.
  int attempt = 1;
  std::optional<std::string> key{};  // Of a job, its exclusive key.
  Headers headers{};
  std::optional<std::string> payload{};   // None for a tombstone.
  std::map<std::string, Value> fields{};  // Those that are declared. Only a function gets them.
  std::stop_token stop{};                 // Asks a function to return: its time is up, or nobody wants its answer.
  std::optional<std::string> result{};    // A function may set it, for `on_result` or as a process's variables.
  bool of_process = false;                // It is a task of a process, whose variables are the payload.
};

// Returns {} when done, or `ignore()`, `retry(why)`, `snooze(how_long)`, `reject(why)`, `unavailable(why)` or
// `fatal(why)`. An exception counts as `retry`. Up to `concurrency` threads call it at once.
using Function = std::function<Result<>(Call&)>;

struct Tls {
  std::string ca{};  // By default the system's certificates.
  std::string certificate{};
  std::string key{};
};

struct Http {
  std::string url{};
  Headers headers{};
  std::map<std::string, Outcome> outcomes{};  // By "404", "5xx" or "timeout".
  Tls tls{};
};

struct Exec {
  std::vector<std::string> command{};  // A program and its arguments. No shell reads them.
};

// At most `calls` in each `per`.
struct Rate {
  double calls = 0;  // No limit.
  Duration per = std::chrono::seconds{1};
};

}  // namespace pawl
