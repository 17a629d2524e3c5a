#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/checker.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// Equal for pipelines that read the same log.
std::set<std::string> log_read_by(const Pipeline& pipeline) {
  if (const auto* file = std::get_if<FileSource>(&pipeline.source))
    return {"file " + std::filesystem::path{file->file}.lexically_normal().string()};
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  return source == nullptr ? std::set<std::string>{}
                           : std::set<std::string>{source->topics.begin(), source->topics.end()};
}

void check_version(Checker& checker, const Pipeline& version, const std::vector<const Pipeline*>& others) {
  const auto require = [&](bool condition, const std::string& problem) {
    checker.require(condition, {"versions"}, fmt::format("the version \"{}\" {}", version.name, problem));
  };
  const std::vector<std::string> tables = tables_of(version);
  const auto* topic = std::get_if<TopicSource>(&version.source);
  const auto* file = std::get_if<FileSource>(&version.source);
  require(has_database_sink(version), "needs a `table`, `sql` or `each` sink");
  require(!tables.empty(), "must name its table first in `owns`");
  require(can_replay(version), "must read a topic or files, since other sources cannot be read again");
  require(topic == nullptr || topic->start != Start{Edge::latest},
          "has `start: latest`, which is another place for each version; leave it out, or give a time");
  require(file == nullptr || file->rewritten != Rewritten::reread || !mentions(record_sql_of(version), "_live"),
          "uses `_live`, which cannot hold when `rewritten: reread` reads the same records again");
  for (const Pipeline* other : others) {
    if (other == &version) continue;
    require(log_read_by(version) == log_read_by(*other), fmt::format("has another source than \"{}\"", other->name));
    require(tables.empty() || !is_among(tables_of(*other), tables.front()),
            fmt::format("shares its table with \"{}\"; each needs its own", other->name));
  }
}

}  // namespace

void check_view(Checker& checker, const Settings& settings, const View& view) {
  checker.require(
      is_name(view.name, "-.") && !lower(view.name).starts_with("pawl_") && !same_letters(view.name, "batch"), {},
      "a view's name must be 1 to 100 letters, digits, _, - or ., other than batch and pawl_*");
  checker.require(!view.versions.empty(), {"versions"}, "it needs `versions`, such as [revenue_v1, revenue_v2]");
  for (const View* earlier = settings.views.data(); earlier != &view; ++earlier)
    checker.require(!same_letters(earlier->name, view.name), {}, "another view has this name");
  std::vector<std::string> known;
  for (const Pipeline& pipeline : settings.pipelines) {
    known.push_back(pipeline.name);
    checker.require(!is_among(tables_of(pipeline), view.name), {},
                    fmt::format("the pipeline \"{}\" has a table of this name; the view needs its own", pipeline.name));
  }
  std::vector<const Pipeline*> versions;
  for (const std::string& name : view.versions) {
    const Pipeline* version = find_pipeline(settings, name);
    checker.require(version != nullptr || (std::ranges::count(view.elsewhere, name) > 0 && is_name(name, "-.")),
                    {"versions"},
                    fmt::format("there is no pipeline \"{}\"{}", printable(name), did_you_mean(name, known)));
    checker.require(std::ranges::count(view.versions, name) == 1 && view_of(settings, name) == &view, {"versions"},
                    fmt::format("\"{}\" can be only one version of one view", printable(name)));
    if (version != nullptr) versions.push_back(version);
  }
  for (const Pipeline* version : versions) check_version(checker, *version, versions);
}

}  // namespace pawl::detail
