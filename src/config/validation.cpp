#include "config/validation.hpp"

#include <algorithm>
#include <set>

#include "config/checker.hpp"
#include "store/store.hpp"

namespace pawl::detail {
namespace {

template <class Item, class Check>
void check_each(Checker& checker, const std::vector<Item>& items, const std::string& section, const std::string& noun,
                Check check) {
  std::set<std::string> names;
  for (const Item& item : items) {
    checker.enter(section, noun, item.name);
    check(checker, item);
    checker.require(names.insert(item.name).second, {}, "another " + noun + " has this name");
  }
}

}  // namespace

bool is_name(const std::string& name, std::string_view marks) {
  const auto fits = [marks](char c) { return is_word(c) || marks.contains(c); };
  return !name.empty() && name.size() <= 100 && std::ranges::all_of(name, fits) && printable(name) == name;
}

std::optional<Mistake> find_mistake(const Settings& settings) {
  Checker checker;
  checker.postgres = is_postgres(settings.store);
  checker.require(!settings.store.empty() && (checker.postgres || !settings.store.contains("://")), {"store"},
                  "`store` must be the path of a SQLite file, or start with postgresql://");
  checker.require(settings.keep.jobs >= Duration{}, {"keep", "jobs"}, "`keep.jobs` cannot be negative");
  check_retry(checker, settings.retry);
  checker.require(!settings.retry.topics, {"retry", "topics"},
                  "retry topics are for pipelines; jobs wait in the store");
  check_kafka(checker, {}, settings.kafka);
  check_ports_and_registry(checker, settings);
  check_each(checker, settings.topics, "topics", "topic", check_topic);
  int readers_of_input = 0;
  check_each(checker, settings.pipelines, "pipelines", "pipeline", [&](Checker& inside, const Pipeline& pipeline) {
    check_pipeline(inside, pipeline, view_of(settings, pipeline.name) != nullptr);
    check_topic_use(inside, settings, pipeline);
    check_edges(inside, settings, pipeline);
    const auto* file = std::get_if<FileSource>(&pipeline.source);
    if (file != nullptr && file->file == "-")
      inside.require(++readers_of_input == 1, {"source"}, "only one pipeline can read standard input");
  });
  check_each(checker, settings.views, "views", "view",
             [&](Checker& inside, const View& view) { check_view(inside, settings, view); });
  check_each(checker, settings.jobs, "jobs", "job type", check_job_type);
  check_each(checker, settings.schedules, "schedules", "schedule", check_schedule);
  return checker.mistake;
}

}  // namespace pawl::detail
