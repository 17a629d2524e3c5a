#include "ops/monitoring/topology.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/lookups.hpp"
#include "core/secrets.hpp"
#include "handlers/handlers.hpp"
#include "log/log.hpp"
#include "state/work.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

class Graph {
 public:
  // Returns its id.
  std::string node(std::string_view kind, const std::string& given_name) {
    const std::string name = without_secrets(given_name);
    std::string id = fmt::format("{}:{}", kind, name);
    add_once(nodes_, JsonObject{}.add("id", id).add("kind", kind).add("name", name));
    return id;
  }
  void edge(const std::string& from, const std::string& to) {
    add_once(edges_, JsonObject{}.add("from", from).add("to", to));
  }
  [[nodiscard]] JsonObject json() const {
    return JsonObject{}.add_json("nodes", json_array(nodes_)).add_json("edges", json_array(edges_));
  }

 private:
  static void add_once(std::vector<std::string>& all, const JsonObject& one) {
    if (std::ranges::count(all, one.text()) == 0) all.push_back(one.text());
  }

  std::vector<std::string> nodes_;
  std::vector<std::string> edges_;
};

std::vector<std::string> source_nodes(Graph& graph, const Pipeline& pipeline) {
  const auto& source = pipeline.source;
  if (const auto* file = std::get_if<FileSource>(&source)) return {graph.node("file", file->file)};
  if (const auto* table = std::get_if<TableSource>(&source)) return {graph.node("table", table->table)};
  if (const auto* outbox = std::get_if<OutboxSource>(&source)) return {graph.node("outbox", outbox->table)};
  if (const auto* webhook = std::get_if<WebhookSource>(&source)) return {graph.node("webhook", webhook->path)};
  const auto* topics = std::get_if<TopicSource>(&source);
  if (topics == nullptr) return {graph.node("code", "source of " + pipeline.name)};
  std::vector<std::string> ids;
  for (const std::string& topic : topics->topics) ids.push_back(graph.node("topic", topic));
  return ids;
}

std::vector<std::string> sink_nodes(Graph& graph, const Settings& settings, const Pipeline& pipeline) {
  const AnySink& sink = pipeline.sink;
  if (const auto* file = std::get_if<FileSink>(&sink)) return {graph.node("file", file->file)};
  if (std::holds_alternative<MessageSink>(sink)) return {graph.node("job", std::string{bpmn_type})};
  if (const auto* handler = std::get_if<HandlerSink>(&sink)) {
    if (const auto* http = std::get_if<Http>(&handler->call)) return {graph.node("http", masked_url(http->url))};
    if (const auto* exec = std::get_if<Exec>(&handler->call))
      return {graph.node("exec", std::filesystem::path{exec->command.front()}.filename())};
  }
  std::vector<std::string> ids;
  if (const auto* topic = std::get_if<TopicSink>(&sink)) {
    for (const Topic& declared : settings.topics) {
      if (topic->topic == topic_mark) ids.push_back(graph.node("topic", declared.name));
    }
    return ids.empty() ? std::vector{graph.node("topic", topic->topic)} : ids;
  }
  for (const std::string& table : tables_of(pipeline)) ids.push_back(graph.node("table", table));
  const std::string sql = record_sql_of(pipeline);
  if (mentions(sql, "pawl_outbox")) ids.push_back(graph.node("outbox", "pawl_outbox"));
  for (const JobType& type : settings.jobs) {
    if (mentions(sql, "pawl_enqueue") && sql.contains("'" + type.name + "'"))
      ids.push_back(graph.node("job", type.name));
  }
  return ids.empty() ? std::vector{graph.node(sql.empty() ? "code" : "sql", "sink of " + pipeline.name)} : ids;
}

}  // namespace

JsonObject topology_of(const Settings& settings) {
  Graph graph;
  for (const Pipeline& pipeline : settings.pipelines) {
    const std::vector<std::string> sources = source_nodes(graph, pipeline);
    const std::string self = graph.node("pipeline", pipeline.name);
    for (const std::string& source : sources) graph.edge(source, self);
    const std::vector<std::string> sinks = sink_nodes(graph, settings, pipeline);
    for (const std::string& sink : sinks) graph.edge(self, sink);
    if (const View* view = view_of(settings, pipeline.name)) graph.edge(sinks.front(), graph.node("view", view->name));
  }
  for (const Topic& topic : settings.topics) graph.node("topic", topic.name);
  for (const JobType& type : settings.jobs) graph.node("job", type.name);
  if (!settings.processes.empty()) graph.node("job", std::string{bpmn_type});
  for (const Schedule& schedule : settings.schedules) {
    const std::string self = graph.node("schedule", schedule.name);
    graph.edge(self, graph.node("job", schedule.job));
  }
  return graph.json();
}

}  // namespace pawl::detail
