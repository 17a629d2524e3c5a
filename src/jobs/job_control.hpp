#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <pawl/engine.hpp>

#include "jobs/job_change.hpp"
#include "jobs/job_queries.hpp"
#include "state/audit.hpp"

namespace pawl::detail {

inline constexpr std::size_t job_payload_max = std::size_t{16} << 20U;

// Null if the settings have no such type. They all have `bpmn_type`, which needs no handler.
[[nodiscard]] const JobType* find_job_type(const Settings& settings, std::string_view name);

[[nodiscard]] Result<> declare_priorities(Tx& tx, const Settings& settings);

// What operators and programs do to jobs, beside any number of runners. A change to many jobs goes a page at a time,
// each with its own transaction and audit entry, so one that was cut short is finished by making it again. Each
// returns how many jobs it changed.
class JobControl {
 public:
  // Migrates the store, and admits what is in pawl_enqueue. `settings` and `connection` must outlive the result.
  [[nodiscard]] static Result<JobControl> open(const Settings& settings, Connection& connection, Actor actor);

  // The store's.
  [[nodiscard]] Result<Instant> now();
  [[nodiscard]] Result<std::int64_t> count(const JobFilter& filter);
  [[nodiscard]] Result<std::vector<StoredJob>> page(const JobFilter& filter, const Page& page);
  // Oldest first. Only `whole` jobs have their payload, headers and history.
  [[nodiscard]] Result<> visit(const JobFilter& filter, bool whole, std::int64_t limit,
                               const std::function<void(const StoredJob&)>& visitor);

  // Returns its id, or none if an unfinished job has its unique key. Only `audited` leaves an audit entry.
  [[nodiscard]] Result<std::optional<std::int64_t>> enqueue(const Job& job, bool audited = false);
  // A running job is suspended if it comes back.
  [[nodiscard]] Result<std::int64_t> set_suspended(const JobFilter& filter, bool suspended);
  // Also for jobs that arrive later. Jobs that were suspended one by one stay so.
  [[nodiscard]] Result<std::int64_t> set_type_suspended(const std::string& type, bool suspended);
  [[nodiscard]] Result<std::int64_t> set(const JobFilter& filter, std::optional<std::int64_t> priority,
                                         std::optional<Instant> run_at);
  // Running jobs are left: their handlers cannot be called back, and still hold their keys. So are those of processes,
  // which would wait for ever.
  [[nodiscard]] Result<std::int64_t> cancel(const JobFilter& filter);
  // Gives the incidents among them all their attempts again.
  [[nodiscard]] Result<std::int64_t> retry(const JobFilter& filter);
  // Gives the jobs of processes among them so many executions from now. With none they are incidents.
  [[nodiscard]] Result<std::int64_t> set_attempts(const JobFilter& filter, std::int64_t attempts);
  // Audits that a job is about to be run by hand, and returns its type.
  [[nodiscard]] Result<const JobType*> clear_to_run(std::int64_t id);

 private:
  JobControl(const Settings& settings, Connection& connection, Actor actor)
      : settings_{settings}, connection_{connection}, actor_{std::move(actor)} {}

  [[nodiscard]] Result<std::int64_t> apply(const JobChange& change, const JobFilter& filter);

  const Settings& settings_;
  Connection& connection_;
  Actor actor_;
};

}  // namespace pawl::detail
