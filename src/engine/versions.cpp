#include "engine/versions.hpp"

#include <fmt/core.h>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "engine/assembly.hpp"
#include "engine/logs.hpp"
#include "views/duty.hpp"
#include "views/gaps.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t gaps_named = 12;

Result<Gaps> gaps_for(const Settings& settings, const Pipeline& version, Store& store, Connection& connection) {
  if (const auto* source = std::get_if<TopicSource>(&version.source)) {
    return topic_gaps(*open_log(settings, store, version.kafka), source->topics,
                      source->start.value_or(Edge::earliest));
  }
  const auto* source = std::get_if<FileSource>(&version.source);
  if (source == nullptr) return Gaps{};
  // The serving version follows its files as they are renamed, which one that has stopped does not.
  const Positions read = PAWL_TRY(transact(connection, Access::read, [&](Tx& tx) -> Result<Positions> {
    return load_positions(tx, PAWL_TRY(read_view_of(tx, version.name)).value_or(StoredView{}).serving);
  }));
  return file_gaps(file_options(settings, version, *source), read);
}

}  // namespace

StoredView declared_view(const Settings& settings, const View& view) {
  StoredView declared{.name = view.name, .serving = view.versions.front()};
  for (const std::string& name : view.versions) {
    if (const Pipeline* version = find_pipeline(settings, name))
      declared.versions.push_back({.name = name, .table = tables_of(*version).front()});
  }
  return declared;
}

Result<> require_whole_log(const Settings& settings, const Pipeline& version, Store& store, Connection& connection) {
  if (accepts_gaps(version)) return {};
  Gaps gaps = PAWL_TRY(gaps_for(settings, version, store, connection));
  if (gaps.empty()) return {};
  if (const std::size_t count = gaps.size(); count > gaps_named) {
    gaps.resize(gaps_named);
    gaps.push_back(fmt::format("and {} more", count - gaps_named));
  }
  return fatal(
      fmt::format("\"{}\" cannot be built whole, since part of its log is gone. {}. To build it from what is left, set "
                  "`accept_gaps: true` in its source",
                  version.name, join(gaps, "; ")));
}

std::unique_ptr<Duty> duty_of(const Settings& settings, const Pipeline& pipeline, SourceTraits source,
                              const World& world, Store& store) {
  DutyOptions options{
      .rate = pipeline.rate, .batch = pipeline.batch, .source = source, .directory = settings.directory};
  if (const View* view = view_of(settings, pipeline.name)) {
    options.declared = declared_view(settings, *view);
    options.versions = view->versions;
    options.require_whole_log = [settings, pipeline, &store](Connection& connection) {
      return require_whole_log(settings, pipeline, store, connection);
    };
  }
  return make_duty(std::move(options), world);
}

}  // namespace pawl::detail
