#include "engine/edges.hpp"

#include "codec/decoder.hpp"
#include "config/lookups.hpp"
#include "engine/assembly.hpp"

namespace pawl::detail {

TableOptions table_options(const Settings& settings, const Pipeline& pipeline) {
  TableOptions options{.source = std::get<TableSource>(pipeline.source), .keyed = pipeline.key.empty()};
  const std::string& database = options.source.database;
  const std::string address =
      database.empty() ? "" : store_address({.store = database, .directory = settings.directory});
  if (address != store_address(settings)) options.database = {.address = address, .foreign = true};
  return options;
}

PackingOptions packing_for(const Settings& settings, Format format, const Schema& schema, int nesting_max) {
  PackingOptions options{
      .format = format, .schema = schema, .directory = settings.directory, .nesting_max = nesting_max};
  if (uses_registry(settings, schema))
    options.registry = std::make_shared<Registry>(settings.schema_registry, settings.directory);
  return options;
}

std::function<std::unique_ptr<Decoder>()> decoders_of(const Settings& settings, const Pipeline& pipeline) {
  const ReadOptions read = ReadOptions::of(pipeline);
  PackingOptions packing =
      packing_for(settings, pipeline.decoding.format, pipeline.decoding.schema, pipeline.limits.nesting);
  if (std::holds_alternative<FileSource>(pipeline.source) || std::holds_alternative<TableSource>(pipeline.source))
    packing.registry.reset();
  return [read, packing] { return make_decoder(read, make_unpacker(packing)); };
}

}  // namespace pawl::detail
