#pragma once

// Waits as rows: jobs in the work table, and user tasks and messages in pawl_waits.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bpmn/instance.hpp"
#include "state/turns.hpp"

namespace pawl::detail {

inline constexpr std::int64_t start_timer_wait = -1;

// The payload of a timer start event's job.
struct StartTimer {
  std::string definition{};
  std::string activity{};
  std::int64_t fired = 0;
  std::optional<Instant> due{};

  [[nodiscard]] static Result<StartTimer> parse(std::string_view payload);
};

// It gathers changes, and writes them all at once.
class WaitRows {
 public:
  explicit WaitRows(Tx& tx) : tx_{tx} {}

  // Says that no other transaction can know this family yet.
  void begin(const std::string& family) { begun_.insert(family); }
  // It fails as `retry` if the model has given it what no row can hold.
  [[nodiscard]] Result<> open(const Family& family, const Wait& wait, bool suspended);
  // A job that somebody is committing is left to them. It does nothing once its wait is gone.
  void close(const std::string& family, const Wait& wait);

  // Adds the one that follows `previous`, if there is one.
  [[nodiscard]] Result<> add_start_timer(const Definition& definition, const StartTimer& previous);
  [[nodiscard]] Result<> drop_start_timers(const std::string& key);

  [[nodiscard]] Result<> save();

 private:
  using WaitKey = std::pair<std::string, std::int64_t>;
  struct Override {
    std::optional<std::int64_t> priority{};
    bool suspended = false;
  };
  struct ProcessJob {
    std::string family{};
    std::string definition{};
    std::string business_key{};
    std::string payload{};
    bool suspended = false;
  };

  [[nodiscard]] Result<Values> job_row(const Wait& wait, const ProcessJob& job);
  [[nodiscard]] Result<Override> override_of(const std::string& definition, const std::string& job_definition);
  [[nodiscard]] Result<Override> type_override(const std::string& queue);
  void grant_turns(const Keys& vacant);

  Tx& tx_;
  std::map<WaitKey, Values> jobs_;
  std::map<WaitKey, Values> others_;
  std::vector<Values> start_timers_;
  std::vector<WaitKey> closed_jobs_;
  std::vector<WaitKey> closed_others_;
  Keys keys_;
  Keys begun_;
  std::map<std::string, std::map<std::string, Override>> overrides_;  // By definition, then job definition.
  std::map<std::string, Override> queues_;                            // Those that gain jobs.
};

}  // namespace pawl::detail
