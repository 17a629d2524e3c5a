#pragma once

// What operators see, as the JSON that the command line and the API share.

#include <string>
#include <utility>
#include <vector>

#include "core/json_text.hpp"
#include "ops/doctor.hpp"
#include "ops/monitoring/status.hpp"
#include "ops/pipelines/view_actions.hpp"
#include "ops/pipelines/view_list.hpp"
#include "ops/topics/topics.hpp"
#include "ops/work/staging.hpp"
#include "state/causes.hpp"

namespace pawl::detail {

// The states of unfinished jobs, and what their counts are called.
inline constexpr std::array<std::pair<const char*, const char*>, 8> job_counts{{{"incoming", "incoming"},
                                                                                {"scheduled", "scheduled"},
                                                                                {"retrying", "retrying"},
                                                                                {"blocked", "blocked"},
                                                                                {"ready", "ready"},
                                                                                {"running", "running"},
                                                                                {"suspended", "suspended"},
                                                                                {"incident", "incidents"}}};

using Facts = std::vector<std::pair<std::string, Value>>;

// A reason may quote the record.
enum class Reasons : std::uint8_t { shown, left_out };
[[nodiscard]] Facts facts_of(const DeadLetter& letter, Reasons reasons = Reasons::shown);
[[nodiscard]] Facts facts_of(const StoredJob& job, Reasons reasons = Reasons::shown);
[[nodiscard]] std::string history_json(const std::vector<FailedAttempt>& history, Reasons reasons = Reasons::shown);

[[nodiscard]] JsonObject facts_json(const Facts& facts);
[[nodiscard]] JsonObject json_of(const Status& status);
[[nodiscard]] JsonObject json_of(const StagedRetry& retry, std::int64_t held_back);
[[nodiscard]] JsonObject json_of(const std::optional<StagedProgress>& progress);
[[nodiscard]] JsonObject json_of(const CauseGroup& group, SetAside what);
[[nodiscard]] JsonObject json_of(const Finding& finding);
[[nodiscard]] JsonObject json_of(const TopicDescription& description);
[[nodiscard]] JsonObject json_of(const VersionStatus& version);
[[nodiscard]] JsonObject json_of(const std::string& view, const ViewDiff& diff);

[[nodiscard]] JsonObject row_json(const Table& table, const Values& row);
[[nodiscard]] std::vector<std::string> rows_json(const Table& table);
void add_counts(JsonObject& object, const Counts& counts);
// As `name`, and if they are not UTF-8 as `name_hex` too.
void add_bytes(JsonObject& object, const std::string& name, const std::optional<std::string>& bytes);

[[nodiscard]] Table partition_table(const TopicDescription& description);
[[nodiscard]] Table lag_table(const TopicDescription& description, const std::map<int, std::int64_t>& offsets);

}  // namespace pawl::detail
