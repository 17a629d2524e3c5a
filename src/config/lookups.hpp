#pragma once

// Questions about the settings.

#include <string>
#include <vector>

#include <pawl/engine.hpp>

namespace pawl::detail {

// Its consumer group, if it reads topics.
[[nodiscard]] std::string group_of(const Pipeline& pipeline);

// The tables that its settings name. A version's own is the first.
[[nodiscard]] std::vector<std::string> tables_of(const Pipeline& pipeline);
// Whether it applies records to the store, and to nothing else.
[[nodiscard]] bool has_database_sink(const Pipeline& pipeline);
// Whether its source can be read again from the beginning.
[[nodiscard]] bool can_replay(const Pipeline& pipeline);
[[nodiscard]] bool accepts_gaps(const Pipeline& pipeline);
// The SQL of its `where` and of its database sink, as one text to search.
[[nodiscard]] std::string record_sql_of(const Pipeline& pipeline);

[[nodiscard]] bool publishes_with_schema(const TopicSink& sink);
[[nodiscard]] inline bool uses_registry(const Settings& settings, const Schema& schema) {
  return schema.registry && !settings.schema_registry.url.empty();
}
[[nodiscard]] const Listen& webhook_port(const Settings& settings);

// These give null if there is none.
[[nodiscard]] const Pipeline* find_pipeline(const Settings& settings, const std::string& name);
[[nodiscard]] const View* find_view(const Settings& settings, const std::string& name);
[[nodiscard]] const View* view_of(const Settings& settings, const std::string& version);

}  // namespace pawl::detail
