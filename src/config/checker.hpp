#pragma once

// The parts of `find_mistake`.

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/lookups.hpp"
#include "config/validation.hpp"
#include "core/text.hpp"

namespace pawl::detail {

using Path = std::vector<std::string>;

// Keeps the first mistake.
class Checker {
 public:
  void require(bool condition, Path path, const std::string& message) {
    if (condition || mistake) return;
    path.insert(path.begin(), prefix.begin(), prefix.end());
    mistake = {.path = std::move(path), .message = subject + message};
  }

  void in_range(std::int64_t value, std::int64_t least, std::int64_t most, const Path& path) {
    require(value >= least && value <= most, path,
            fmt::format("`{}` must be from {} to {}", join(path, "."), grouped(least), grouped(most)));
  }

  // What follows is about `name` in the map `section`.
  void enter(const std::string& section, std::string_view noun, const std::string& name) {
    prefix = {section, name};
    subject = fmt::format("{} \"{}\": ", noun, printable(name));
  }

  bool postgres = false;
  Path prefix;
  std::string subject;
  std::optional<Mistake> mistake;
};

// The path to a key that may stand beside `inner` or in it.
[[nodiscard]] inline Path beside_or_in(const std::string& inner, const std::string& key) { return {key, inner, key}; }
[[nodiscard]] inline bool is_decimal_mark(const std::string& mark) {
  return mark.empty() || mark == "." || mark == ",";
}
[[nodiscard]] inline bool is_length_of_time(Duration duration) { return duration >= Duration{} && duration != forever; }
// 1 to 100 bytes of letters, digits, underscores and `marks`.
[[nodiscard]] bool is_name(const std::string& name, std::string_view marks);

void check_pipeline(Checker& checker, const Pipeline& pipeline, bool is_version);
// Of one of the views of `settings`.
void check_view(Checker& checker, const Settings& settings, const View& view);
void check_job_type(Checker& checker, const JobType& type);
void check_schedule(Checker& checker, const Schedule& schedule);

void check_topic(Checker& checker, const Topic& topic);
// `own` go before `shared`, which have been checked.
void check_kafka(Checker& checker, const KafkaProperties& shared, const KafkaProperties& own);
// Of one of the pipelines of `settings`.
void check_topic_use(Checker& checker, const Settings& settings, const Pipeline& pipeline);

void check_ports_and_registry(Checker& checker, const Settings& settings);
// Its webhook, table source, leases, file sink and schemas. It is one of the pipelines of `settings`.
void check_edges(Checker& checker, const Settings& settings, const Pipeline& pipeline);

void check_fields(Checker& checker, const std::vector<Field>& fields);
void check_retry(Checker& checker, const Retry& retry);
void check_pace(Checker& checker, int concurrency, const Rate& rate);
[[nodiscard]] bool is_given(const AnySink& sink);
// Any kind but a table. `key` is what holds it: "sink" or "handler".
void check_handler(Checker& checker, const AnySink& sink, const std::vector<Field>& fields, const std::string& key);

}  // namespace pawl::detail
