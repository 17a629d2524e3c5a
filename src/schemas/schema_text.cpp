#include "schemas/schema_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/check.hpp"
#include "core/json_tree.hpp"
#include "core/text.hpp"
#include "io/file.hpp"
#include "schemas/avro_schema.hpp"
#include "schemas/translator.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t schema_bytes_max = std::size_t{4} << 20U;

void collect_references(const SchemaText& schema, std::vector<const SchemaText*>& found) {
  for (const SchemaText& reference : schema.references) {
    collect_references(reference, found);
    if (std::ranges::count(found, reference.name, &SchemaText::name) == 0) found.push_back(&reference);
  }
}

void collect_files_named(const JsonTree& tree, std::set<std::string>& names) {
  if (tree.name == "$ref" && tree.kind == JsonTree::Kind::string)
    names.insert(tree.text.substr(0, tree.text.find('#')));
  for (const JsonTree& child : tree.children) collect_files_named(child, names);
}

class SchemaLoader {
 public:
  explicit SchemaLoader(Format format) : format_{format} {}

  // Protobuf's imports start from `root`, and a `$ref` from its own file.
  Result<SchemaText> load(const std::filesystem::path& root, const std::string& name) {
    const std::filesystem::path path = (root / name).lexically_normal();
    if (++loaded_ > schema_references_max)
      return fatal(fmt::format("{}: schemas refer to each other in a circle, or too often", printable(path.string())));
    SchemaText schema{.format = format_, .name = name, .text = PAWL_TRY(read_named_file(path, schema_bytes_max))};
    if (schema.text.starts_with(byte_order_mark)) schema.text.erase(0, byte_order_mark.size());
    std::set<std::string> names;
    if (format_ == Format::protobuf) {
      for (std::string& imported : protobuf_imports(schema.text)) names.insert(std::move(imported));
    } else {
      const Result<JsonTree> tree = JsonTree::parse(schema.text);
      if (!tree) return fatal(fmt::format("{}: {}", printable(path.string()), tree.error().message));
      if (format_ == Format::json) collect_files_named(*tree, names);
    }
    const std::filesystem::path base = format_ == Format::protobuf ? root : path.parent_path();
    for (const std::string& other : names) {
      // One that is missing is for the schema's library to tell, which may have it built in.
      if (other.empty() || !stat_file(base / other) || (base / other).lexically_normal() == path) continue;
      schema.references.push_back(PAWL_TRY(load(base, other)));
    }
    return schema;
  }

 private:
  Format format_;
  int loaded_ = 0;
};

}  // namespace

std::vector<const SchemaText*> SchemaText::all_references() const {
  std::vector<const SchemaText*> found;
  collect_references(*this, found);
  return found;
}

Format format_of(Format given, const Schema& schema) {
  if (given != Format::automatic || schema.file.empty()) return given;
  const std::string name = lower(schema.file);
  return name.ends_with(".avsc") ? Format::avro : name.ends_with(".proto") ? Format::protobuf : Format::automatic;
}

std::string_view format_name(Format format) {
  return format == Format::avro ? "Avro" : format == Format::protobuf ? "Protobuf" : "JSON";
}

Result<SchemaText> load_schema(Format format, const Schema& schema, const std::filesystem::path& directory) {
  SchemaLoader loader{is_binary(format) ? format : Format::json};
  const std::filesystem::path path = directory / schema.file;
  SchemaText text = PAWL_TRY(loader.load(path.parent_path(), path.filename()));
  for (const std::string& file : schema.references) {
    SchemaText reference = PAWL_TRY(loader.load(directory, file));
    const JsonTree tree = PAWL_TRY(JsonTree::parse(reference.text));
    reference.name = avro_full_name(tree, "");
    // It may name those before it.
    for (const SchemaText& earlier : text.references) {
      if (reference.text.contains(earlier.name.substr(earlier.name.rfind('.') + 1) + '"'))
        reference.references.push_back(earlier);
    }
    text.references.push_back(std::move(reference));
  }
  return text;
}

}  // namespace pawl::detail
