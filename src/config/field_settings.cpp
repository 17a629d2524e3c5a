#include <fmt/core.h>

#include "config/declarations.hpp"
#include "core/cell.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Group field_settings(Field& field) {
  std::vector<std::string> types;
  for (int type = 0; type <= std::to_underlying(Type::json); ++type)
    types.emplace_back(type_name(static_cast<Type>(type)));
  return {
      choice("type", field.type, types, "The column's type. `name: int` is short for `name: {type: int}`."),
      text("from", field.from,
           "A JSON Pointer, a CSV column's name, or `header:NAME`. By default the field's own name."),
      flag("required", field.required, "True rejects a record with no value. False lets a CSV file lack the column."),
      text("format", field.format,
           "Of a time or date: `unix`, `unix_ms`, `unix_us`, `unix_ns`, or a pattern such as `%d/%m/%Y %H:%M`."),
      text("zone", field.zone, "Of a time with no offset, such as `Europe/Berlin`. By default UTC."),
      count("scale", field.scale, "Decimals. An `int` with 2 reads 12.34 as 1234; a `decimal` gets exactly that many."),
      text("decimal_mark", field.decimal_mark, "`.` or `,`, for this field alone."),
  };
}

}  // namespace

Setting fields_setting(std::vector<Field>& fields, std::string doc) {
  Field example;
  const auto read_one = [&fields](const Node& node) -> Result<> {
    const Group members = field_settings(fields.emplace_back(Field{.name = node.key}));
    if (node.kind != Node::Kind::scalar)
      return read_group(node, members, fmt::format("field \"{}\"", printable(node.key)));
    Node type = node;
    type.key = "type";
    return members.front().read(type);
  };
  Setting setting = named("fields", field_settings(example), read_one, std::move(doc));
  setting.schema = setting.members.front().schema;
  return setting;
}

}  // namespace pawl::detail
