#include "ops/pipelines/view_list.hpp"

#include <algorithm>
#include <thread>

#include "config/lookups.hpp"
#include "io/system.hpp"
#include "views/catalog.hpp"

namespace pawl::detail {
namespace {

using Versions = std::vector<VersionStatus>;

Result<> add_versions(Tx& tx, const View& declared, const Status& status, Versions& versions) {
  const StoredView stored = PAWL_TRY(read_view(tx, declared.name)).value_or(StoredView{});
  std::vector<std::string> names = declared.versions;
  for (const StoredVersion& version : stored.versions) {
    if (std::ranges::count(names, version.name) == 0) names.push_back(version.name);
  }
  for (const std::string& name : names) {
    const auto pipeline = std::ranges::find(status.pipelines, name, &PipelineStatus::name);
    if (pipeline == status.pipelines.end()) continue;
    VersionStatus version{.view = declared.name,
                          .serving = name == (stored.serving.empty() ? names.front() : stored.serving),
                          .pipeline = *pipeline};
    version.positions = PAWL_TRY(load_positions(tx, name));
    if (const auto& lag = pipeline->lag) version.lag = lag->records;
    if (const auto& backlog = pipeline->backlog) version.lag = backlog->bytes;
    if (version.lag == 0) version.catches_up = Duration{};
    versions.push_back(std::move(version));
  }
  return {};
}

Result<Versions> look_at_versions(Desk& desk, Instant& at) {
  const Status status = PAWL_TRY(read_status(desk));
  at = status.now;
  return desk.transact(Access::read, [&](Tx& tx) -> Result<Versions> {
    Versions versions;
    for (const View& view : desk.settings().views) PAWL_TRY(add_versions(tx, view, status, versions));
    for (const std::string& name : PAWL_TRY(stored_view_names(tx))) {
      if (find_view(desk.settings(), name) == nullptr) PAWL_TRY(add_versions(tx, {.name = name}, status, versions));
    }
    return versions;
  });
}

}  // namespace

Result<Versions> list_versions(Desk& desk) {
  using Seconds = std::chrono::duration<double>;
  Instant begun{};
  Instant ended{};
  Versions before = PAWL_TRY(look_at_versions(desk, begun));
  const auto runs = [](const VersionStatus& version) { return version.pipeline.state == "running"; };
  if (std::ranges::none_of(before, runs)) return before;
  std::this_thread::sleep_for(std::chrono::seconds{1});
  Versions versions = PAWL_TRY(look_at_versions(desk, ended));
  const double seconds = std::max(Seconds{ended - begun}.count(), 1.0);
  for (VersionStatus& version : versions) {
    const auto earlier =
        std::ranges::find(before, version.pipeline.name, [](const auto& one) { return one.pipeline.name; });
    if (earlier == before.end()) continue;
    const std::int64_t read = version.pipeline.totals.read - earlier->pipeline.totals.read;
    version.rate = static_cast<double>(std::max<std::int64_t>(read, 0)) / seconds;
    const auto lag = static_cast<double>(version.lag.value_or(0));
    const double gain = static_cast<double>(earlier->lag.value_or(0)) - lag;
    if (lag > 0 && gain > 0)
      version.catches_up = std::chrono::duration_cast<Duration>(Seconds{std::min(seconds * lag / gain, 1e9)});
  }
  return versions;
}

}  // namespace pawl::detail
