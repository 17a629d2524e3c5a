#include "engine/assembly.hpp"

#include <fmt/core.h>

#include "codec/decoder.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/system.hpp"
#include "sinks/sinks.hpp"
#include "sources/sources.hpp"

namespace pawl::detail {
namespace {

std::unique_ptr<Source> source_of(const Settings& settings, const Pipeline& pipeline, const World& world) {
  const auto* file = std::get_if<FileSource>(&pipeline.source);
  if (file == nullptr) return adapt_source(std::get<std::shared_ptr<pawl::Source>>(pipeline.source), pipeline.name);
  if (file->file == "-") return make_pipe_source(standard_input(), ReadOptions::of(pipeline), world);
  return make_file_source(file_options(settings, pipeline, *file), world);
}

std::unique_ptr<Sink> sink_of(const Pipeline& pipeline, const Relation& relation) {
  if (const auto* table = std::get_if<TableSink>(&pipeline.sink)) {
    const auto* file = std::get_if<FileSource>(&pipeline.source);
    return make_table_sink(*table, relation, pipeline.setup, file != nullptr && file->rewritten == Rewritten::replace);
  }
  if (const auto* set = std::get_if<SqlSink>(&pipeline.sink)) return make_sql_sink(*set, relation, pipeline.setup);
  if (const auto* each = std::get_if<EachSink>(&pipeline.sink)) return make_each_sink(*each, relation, pipeline.setup);
  return adapt_sink(std::get<std::shared_ptr<pawl::Sink>>(pipeline.sink), relation, pipeline.setup);
}

}  // namespace

std::string store_address(const Settings& settings) {
  if (is_postgres(settings.store) || settings.store == ":memory:") return settings.store;
  const std::string path = (settings.directory / settings.store).lexically_normal();
  return path.starts_with("file:") ? "./" + path : path;  // Which SQLite would take for a URI.
}

std::unique_ptr<Store> open_store(const Settings& settings, Duration patience) {
  return open_store({.address = store_address(settings),
                     .clock = settings.clock ? settings.clock.get() : &wall_clock(),
                     .patience = patience,
                     .shares_sqlite = settings.shares_sqlite});
}

FileOptions file_options(const Settings& settings, const Pipeline& pipeline, const FileSource& source) {
  return {.pipeline = pipeline.name,
          .source = source,
          .read = ReadOptions::of(pipeline),
          .directory = settings.directory,
          .store = store_address(settings)};
}

std::string logic_of(const Pipeline& pipeline) {
  std::string logic = fmt::format("{}|{}|", pipeline.where.text, join(pipeline.dedupe));
  for (const Field& field : pipeline.fields) {
    logic += fmt::format("{},{},{},{},{},{}|", field.name, type_name(field.type), field.from, field.format, field.zone,
                         field.scale.value_or(-1));
  }
  if (const auto* table = std::get_if<TableSink>(&pipeline.sink)) {
    logic += fmt::format("{}|{}|{}|{}", table->table, join(table->key), table->newer, table->delete_when.text);
  }
  if (const auto* set = std::get_if<SqlSink>(&pipeline.sink)) logic += set->sql.text;
  if (const auto* each = std::get_if<EachSink>(&pipeline.sink)) logic += each->each.text;
  std::erase_if(logic, is_space);
  return fmt::format("{:016x}", hash64(logic));
}

Plan make_plan(const Settings& settings, const Pipeline& pipeline, const World& world) {
  const Relation relation = batch_relation(pipeline.fields, pipeline.dedupe);
  const auto* table = std::get_if<TableSink>(&pipeline.sink);
  std::unique_ptr<Sink> sink = sink_of(pipeline, relation);
  if (pipeline.processor)
    sink = with_processor(pipeline.processor, std::move(sink), relation, pipeline.fields, world.clock);
  return {.policy = {.relation = relation,
                     .where = pipeline.where,
                     .overwrite_key = table != nullptr ? relation.pick(table->key) : Columns{},
                     .batch = pipeline.batch,
                     .retry = pipeline.retry,
                     .on_failure = pipeline.on_failure,
                     .max_rejected = pipeline.max_rejected,
                     .keep = settings.keep,
                     .shutdown_timeout = settings.shutdown_timeout,
                     .logic = logic_of(pipeline)},
          .source = source_of(settings, pipeline, world),
          .decoder = make_decoder(ReadOptions::of(pipeline)),
          .spare_decoder = make_decoder(ReadOptions::of(pipeline)),
          .sink = std::move(sink)};
}

}  // namespace pawl::detail
