#include "ops/explain/views.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/units.hpp"
#include "engine/logs.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// Nothing if the topic keeps all its records.
std::string how_it_forgets(const Settings& settings, const std::string& name) {
  const auto found = std::ranges::find(settings.topics, name, &Topic::name);
  const Topic topic = found == settings.topics.end() ? Topic{} : *found;
  if (topic.compact) return "is compacted";
  if (topic.retention_bytes) return "keeps only " + size_text(*topic.retention_bytes) + " of each partition";
  if (topic.retention.value_or(forever) != forever) return "expires after " + duration_text(*topic.retention);
  return uses_kafka(settings) && !topic.retention ? "expires as the broker is set to, by default after 7 days" : "";
}

}  // namespace

void explain_version(const Settings& settings, const Pipeline& pipeline, Explanation& explanation) {
  const View* view = view_of(settings, pipeline.name);
  const std::string sql = record_sql_of(pipeline);
  if (view == nullptr) return;
  explanation.facts.emplace_back(
      "view", fmt::format("{} shows its table {} while it serves", view->name, tables_of(pipeline).front()));
  if (pipeline.rate.calls > 0) {
    explanation.facts.emplace_back("pace", fmt::format("at most {:g} records in {} on each node, unless it serves",
                                                       pipeline.rate.calls, duration_text(pipeline.rate.per)));
  }
  if ((mentions(sql, "pawl_outbox") || mentions(sql, "pawl_enqueue")) && !mentions(sql, "_live")) {
    explanation.warnings.emplace_back(
        "it adds events or jobs without `WHERE _live`, so each version and each replay adds them again");
  }
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  if (source == nullptr || source->accept_gaps) return;
  for (const std::string& topic : source->topics) {
    const std::string how = how_it_forgets(settings, topic);
    if (how.empty()) continue;
    explanation.warnings.push_back(
        fmt::format("the topic \"{}\" {}, so a later version of the view may not find all of it; declare it with "
                    "`retention: forever`",
                    topic, how));
  }
}

}  // namespace pawl::detail
