#include "config/lookups.hpp"

#include <algorithm>

namespace pawl::detail {

std::string group_of(const Pipeline& pipeline) {
  const auto* source = std::get_if<TopicSource>(&pipeline.source);
  if (source == nullptr) return "";
  return source->group.empty() ? pipeline.name : source->group;
}

std::vector<std::string> tables_of(const Pipeline& pipeline) {
  std::vector<std::string> tables = pipeline.owns;
  if (const auto* sink = std::get_if<TableSink>(&pipeline.sink)) {
    std::erase(tables, sink->table);
    tables.insert(tables.begin(), sink->table);
  }
  return tables;
}

bool has_database_sink(const Pipeline& pipeline) {
  return !std::holds_alternative<HandlerSink>(pipeline.sink) && !std::holds_alternative<TopicSink>(pipeline.sink) &&
         !std::holds_alternative<FileSink>(pipeline.sink) && !std::holds_alternative<MessageSink>(pipeline.sink);
}

bool can_replay(const Pipeline& pipeline) {
  const auto* file = std::get_if<FileSource>(&pipeline.source);
  return file != nullptr ? file->file != "-"
                         : std::holds_alternative<TopicSource>(pipeline.source) ||
                               std::holds_alternative<std::shared_ptr<pawl::Source>>(pipeline.source);
}

bool accepts_gaps(const Pipeline& pipeline) {
  const auto* file = std::get_if<FileSource>(&pipeline.source);
  const auto* topic = std::get_if<TopicSource>(&pipeline.source);
  return (file != nullptr && file->accept_gaps) || (topic != nullptr && topic->accept_gaps);
}

std::string record_sql_of(const Pipeline& pipeline) {
  std::string sql = pipeline.where.text + " ;\n";
  if (const auto* set = std::get_if<SqlSink>(&pipeline.sink)) sql += set->sql.text;
  if (const auto* each = std::get_if<EachSink>(&pipeline.sink)) sql += each->each.text;
  if (const auto* table = std::get_if<TableSink>(&pipeline.sink)) sql += table->delete_when.text;
  return sql;
}

bool publishes_with_schema(const TopicSink& sink) {
  return sink.format == Format::avro || sink.format == Format::protobuf || !sink.schema.file.empty() ||
         !sink.schema.subject.empty();
}

const Listen& webhook_port(const Settings& settings) {
  return settings.webhook_listen.address.empty() ? settings.listen : settings.webhook_listen;
}

const Pipeline* find_pipeline(const Settings& settings, const std::string& name) {
  const auto found = std::ranges::find(settings.pipelines, name, &Pipeline::name);
  return found == settings.pipelines.end() ? nullptr : &*found;
}

const View* find_view(const Settings& settings, const std::string& name) {
  const auto found = std::ranges::find(settings.views, name, &View::name);
  return found == settings.views.end() ? nullptr : &*found;
}

const View* view_of(const Settings& settings, const std::string& version) {
  const auto found = std::ranges::find_if(
      settings.views, [&version](const View& view) { return std::ranges::count(view.versions, version) > 0; });
  return found == settings.views.end() ? nullptr : &*found;
}

}  // namespace pawl::detail
