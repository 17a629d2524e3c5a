#include "core/relation.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

std::string id_of(const Batch& batch, Row row, const Columns& id) {
  const std::string part = part_suffix(batch.part_number(row));
  if (id.empty()) {
    const std::optional<std::string> event_id = batch.jobs ? std::nullopt : batch.header(row, "event_id");
    return event_id ? *event_id + part : batch.position_of(row);
  }
  if (id.size() == 1) return to_value(batch.cell(row, id[0].field), id[0].type).text() + part;
  std::vector<std::string> parts;
  for (const Column& column : id) parts.push_back(json_value(to_value(batch.cell(row, column.field), column.type)));
  return json_array(parts) + part;
}

}  // namespace

const Columns& system_columns() {
  static const Columns columns{
      {"_seq", Type::integer, Origin::seq},       {"_partition", Type::integer, Origin::partition},
      {"_offset", Type::integer, Origin::offset}, {"_file", Type::text, Origin::file},
      {"_line", Type::integer, Origin::line},     {"_key", Type::text, Origin::key},
      {"_time", Type::timestamp, Origin::time},   {"_headers", Type::json, Origin::headers},
      {"_raw", Type::text, Origin::raw},          {"_deleted", Type::boolean, Origin::deleted},
      {"_live", Type::boolean, Origin::live},     {"_id", Type::text, Origin::id},
      {"_topic", Type::text, Origin::topic},
  };
  return columns;
}

Relation batch_relation(std::span<const Field> fields, std::span<const std::string> dedupe) {
  Relation relation{.name = "batch"};
  for (const Field& field : fields) {
    relation.columns.push_back({.name = field.name, .type = field.type, .field = relation.columns.size()});
  }
  relation.id = relation.pick(dedupe);
  relation.columns.insert(relation.columns.end(), system_columns().begin(), system_columns().end());
  return relation;
}

const Column* Relation::find(std::string_view column) const {
  const auto found = std::ranges::find_if(columns, [&](const Column& c) { return same_letters(c.name, column); });
  return found == columns.end() ? nullptr : &*found;
}

std::vector<std::string> Relation::names() const {
  std::vector<std::string> result;
  std::ranges::transform(columns, std::back_inserter(result), &Column::name);
  return result;
}

Columns Relation::pick(std::span<const std::string> names) const {
  Columns picked;
  for (const std::string& wanted : names) {
    const Column* column = find(wanted);
    PAWL_CHECK(column != nullptr);
    picked.push_back(*column);
  }
  return picked;
}

Cell Relation::derived(const Batch& batch, Row row, const Column& column, std::string& scratch) const {
  const Entry& entry = batch.entries[row];
  const Shard& shard = batch.shard_of(row);
  switch (column.origin) {
    case Origin::field: return batch.cell(row, column.field);
    case Origin::seq: return Cell{entry.seq};
    case Origin::topic: return topic_in(shard.name).empty() ? Cell{} : Cell{topic_in(shard.home())};
    case Origin::partition: return Cell{shard.partition};
    case Origin::offset: return Cell{entry.offset};
    case Origin::file: return shard.file.empty() ? Cell{} : Cell{shard.file};
    case Origin::line: return shard.file.empty() ? Cell{} : Cell{entry.line};
    case Origin::key: return entry.key;
    case Origin::time: return entry.time;
    case Origin::headers: return Cell{scratch = headers_to_json(unpack_pairs(entry.headers))};
    case Origin::raw:
      return entry.deleted ? Cell{} : Cell{entry.text.empty() || column.binary ? entry.raw : entry.text};
    case Origin::deleted: return Cell{std::int64_t{entry.deleted ? 1 : 0}};
    case Origin::live: return Cell{std::int64_t{entry.live ? 1 : 0}};
    case Origin::id: return Cell{scratch = id_of(batch, row, id)};
    case Origin::result: return batch.results.contains(row) ? Cell{batch.results.at(row)} : Cell{};
    case Origin::shard: return Cell{shard.name};
  }
  std::unreachable();
}

void offer(Relation& relation, Column column) {
  if (relation.find(column.name) == nullptr) relation.columns.push_back(std::move(column));
}

void identify(const Batch& batch, Row row, const Columns& fields, std::string& out) {
  out.clear();
  for (const Column& column : fields) {
    const Cell cell = batch.cell(row, column.field);
    if (!cell.is_null()) append_text(out, cell, column.type);
    if (column.type == Type::decimal && cell.text().contains('.')) {  // 1.0 is 1.00.
      out.erase(out.find_last_not_of('0') + 1);
      if (out.ends_with('.')) out.pop_back();
    }
    out += cell.is_null() ? '\xFE' : '\xFF';  // Neither occurs in UTF-8.
  }
}

}  // namespace pawl::detail
