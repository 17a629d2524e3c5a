#pragma once

// What the doctor's checks share.

#include <string>
#include <string_view>
#include <vector>

#include "ops/doctor.hpp"
#include "ops/monitoring/status.hpp"

namespace pawl::detail {

struct Examination {
  Desk& desk;
  Duration stall_time{};
  Status status{};
  std::vector<Finding> findings{};

  void report(Finding finding) { findings.push_back(std::move(finding)); }
  // "3m ago", or "in 3m".
  [[nodiscard]] std::string when(std::optional<Instant> time) const;
  // Runs one statement of a check's.
  [[nodiscard]] Result<Table> ask(std::string_view sql, const Values& parameters = {});
};

// It needs no status, and comes first, since a lock may keep the others from reading.
[[nodiscard]] Result<> examine_store(Examination& examination);
void examine_runners(Examination& examination);
[[nodiscard]] Result<> examine_sources(Examination& examination);
[[nodiscard]] Result<> examine_jobs(Examination& examination);
[[nodiscard]] Result<> examine_failures(Examination& examination);

}  // namespace pawl::detail
