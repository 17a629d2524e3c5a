#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "jobs/job_queries.hpp"
#include "state/audit.hpp"

// Making one change to many jobs, beside runners that are at work on them.
namespace pawl::detail {

struct JobChange {
  std::string_view statement{};  // Up to its WHERE.
  std::string_view guard{};      // The jobs that it applies to.
  Values parameters{};           // Of the statement, from $2 on.
  std::string action{};          // For the audit trail, if it goes there,
  std::string detail{};          // where this follows the count.
};

// Returns how many jobs it changed. It takes as many transactions as it needs, each with its own audit entry.
[[nodiscard]] Result<std::int64_t> change_jobs(Connection& connection, const Actor& actor, const JobChange& change,
                                               const JobFilter& filter);

// Gives the jobs among `ids` that are in line the state that their columns now call for. It passes no turn.
[[nodiscard]] Result<> put_in_place(Tx& tx, std::span<const std::int64_t> ids);

}  // namespace pawl::detail
