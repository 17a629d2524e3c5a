#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <pawl/result.hpp>

namespace pawl::detail {

enum class Exit : std::uint8_t {
  fine = 0,
  failed = 1,     // While running.
  misused = 2,    // Wrong usage or settings.
  set_aside = 3,  // A drain finished, but left something for an operator.
};

inline constexpr std::string_view exit_codes =
    "0 fine, 1 failed while running, 2 wrong usage or settings, 3 a drain set something aside.";

struct JobArguments {
  std::string type{};
  std::string unique_key{};

  std::string payload = "{}";
  std::string exclusive_key{};
  std::string business_key{};
  std::vector<std::string> headers{};
  std::optional<std::int64_t> priority{};
  std::optional<std::string> at{};
  std::optional<std::string> in{};

  std::string key{};
  std::string state{};
  bool failed = false;
  bool incidents = false;
  bool due = false;
  bool overdue = false;
  std::optional<std::string> due_for{};
  bool incident_command = false;  // It is one of `pawl incident`, which implies `incidents`.
};

struct StagedArguments {
  bool wanted = false;
  bool detach = false;
  std::optional<std::int64_t> size{};
  std::optional<std::int64_t> growth{};
  std::optional<std::string> pause{};
  std::optional<double> percent{};
};

struct TopicArguments {
  std::optional<int> partitions{};
  std::optional<std::string> retention{};
  std::optional<std::string> retention_bytes{};
  bool compact = false;
  std::optional<int> replication{};

  std::string input = "-";
  std::string key{};
  std::string id{};
  std::vector<std::string> headers{};
  std::vector<std::string> properties{};
  std::string rejects{};
  bool tombstones = false;
  bool receipts = false;

  std::string from{};

  std::string schema{};
  std::string message{};
  bool latest_schema = false;
};

struct ViewArguments {
  std::string name{};
  std::string version{};
  std::string against{};
  std::int64_t samples = 10;
  std::string wait = "10s";
  bool change_columns = false;
};

struct VerifyArguments {
  std::string key{};
  std::size_t limit = 1000;
  std::string setup{};
  std::vector<std::string> ignored{};
  std::string store{};
};

struct ProcessArguments {
  std::vector<std::string> files{};
  std::string name{};  // Of a process, a message or an activity.
  std::string instance{};
  std::string variables = "{}";
  std::string business_key{};
  std::string state{};
  std::vector<std::string> unset{};
};

struct Invocation;
using Command = Result<Exit> (*)(const Invocation&);

// What the command line asks for.
struct Invocation {
  Command command = nullptr;
  std::string settings_file = "pawl.yaml";
  bool json = false;
  std::string note{};
  bool yes = false;

  std::string sample{};
  std::string store = "pawl.db";
  std::string encoding{};
  bool force = false;

  bool drain = false;
  std::string wait = "30s";
  std::vector<std::string> only{};
  std::string log_format{};
  std::string listen{};
  bool watch = false;

  std::string sql{};
  std::int64_t limit = 0;  // None.

  std::vector<std::string> pipelines{};
  std::string to{};
  std::string file{};
  std::optional<std::int64_t> line{};
  std::optional<std::int64_t> offset{};
  std::string topic{};
  std::optional<int> partition{};

  std::vector<std::int64_t> ids{};
  std::string pipeline{};
  std::string failure_class{};
  std::string reason{};
  std::string cause{};
  bool all = false;
  bool raw = false;

  std::string shell{};
  std::vector<std::string> typed{};  // The words after `pawl`, up to the cursor.

  JobArguments job{};
  StagedArguments staged{};
  TopicArguments topics{};
  ViewArguments view{};
  VerifyArguments verify{};
  ProcessArguments process{};
};

// An exit code comes back once help or an error has been printed.
[[nodiscard]] std::variant<Invocation, Exit> parse_arguments(int count, const char* const* arguments);

}  // namespace pawl::detail
