#include "store/postgres/indexed_statements.hpp"

#include <array>

#include "store/postgres/round_trip.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view restrict_planner = R"(
  SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
         set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
         set_config('enable_sort', 'off', true), set_config('enable_incremental_sort', 'off', true),
         set_config('plan_cache_mode', 'force_generic_plan', true))";

constexpr std::string_view free_planner = R"(
  SELECT set_config('enable_seqscan', NULL, true), set_config('enable_bitmapscan', NULL, true),
         set_config('enable_hashjoin', NULL, true), set_config('enable_mergejoin', NULL, true),
         set_config('enable_sort', NULL, true), set_config('enable_incremental_sort', NULL, true),
         set_config('plan_cache_mode', NULL, true))";

}  // namespace

PgResult IndexedStatements::run(PGconn* connection, std::span<const std::string> before, std::string_view sql,
                                const PgParameters& parameters) {
  const std::array steps{restrict_planner, sql, free_planner};
  for (const std::string_view step : steps) {
    if (names_.contains(step)) continue;
    std::string name = "indexed" + std::to_string(names_.size());
    PgResult prepared{PQprepare(connection, name.c_str(), std::string{step}.c_str(), 0, nullptr)};
    if (!succeeded(prepared)) return prepared;
    names_.emplace(step, std::move(name));
  }

  const auto send = [&] {
    for (const std::string_view step : steps) {
      PQsendQueryPrepared(connection, names_.find(step)->second.c_str(), step == sql ? parameters.count() : 0,
                          parameters.values(), nullptr, nullptr, 0);
    }
    return steps.size();
  };
  return round_trip(connection, before, send, 1).result;
}

}  // namespace pawl::detail
