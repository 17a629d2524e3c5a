#pragma once

// Showing users' data to someone who has no access to the store. Each applies `redact`, and first leaves an audit
// entry.

#include <cstdint>

#include "core/json_text.hpp"
#include "ops/desk.hpp"
#include "ops/pipelines/view_actions.hpp"

namespace pawl::detail {

// These give `key`, `headers`, `payload`, `withheld` and `reason`. Avro and Protobuf come as JSON, as does a row of
// CSV.
[[nodiscard]] Result<JsonObject> disclose_dead_letter(Desk& desk, std::int64_t id);
[[nodiscard]] Result<JsonObject> disclose_job(Desk& desk, std::int64_t id);
[[nodiscard]] Result<JsonObject> disclose_variables(Desk& desk, const std::string& instance);
[[nodiscard]] Result<JsonObject> disclose_record(Desk& desk, const PartitionId& partition, std::int64_t offset);

[[nodiscard]] Result<ViewDiff> disclose_diff(Desk& desk, const DiffChoice& choice);

}  // namespace pawl::detail
