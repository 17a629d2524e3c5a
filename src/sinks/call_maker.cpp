#include "sinks/call_maker.hpp"

#include "core/check.hpp"
#include "core/json_text.hpp"

namespace pawl::detail {

CallMaker::CallMaker(Relation relation, ReadOptions read, bool with_fields)
    : relation_{std::move(relation)},
      id_{*relation_.find("_id")},
      read_{std::move(read)},
      with_fields_{with_fields},
      splitter_{read_.limits.columns} {}

Result<Call> CallMaker::make(const Batch& batch, Row row) {
  const Entry& entry = batch.entries[row];
  const std::span<const Part> parts = batch.parts_of(row);
  std::string scratch;
  Call call{.id = std::string{relation_.at(batch, row, id_, scratch).text()}, .headers = unpack_pairs(entry.headers)};
  if (const Cell key = batch.lane(row); !key.is_null()) call.key = key.text();

  call.of_process = batch.resumes_process(row);
  const std::string_view text = entry.text.empty() ? entry.raw : entry.text;
  if (!parts.empty()) {
    if (!parts[0].payload.is_null()) call.payload = parts[0].payload.text();
  } else if (!entry.deleted) {
    call.payload = batch.shard_of(row).header.empty() ? std::string{text} : PAWL_TRY(csv_as_json(batch, row, text));
  }
  for (std::size_t field = 0; with_fields_ && field < read_.fields.size(); ++field) {
    call.fields[read_.fields[field].name] = to_value(batch.cell(row, field), read_.fields[field].type);
  }
  return call;
}

// A row means nothing without its header, so it goes as an object. Only a declared field has a type other than text.
Result<std::string> CallMaker::csv_as_json(const Batch& batch, Row row, std::string_view text) {
  if (const std::string& header = batch.shard_of(row).header; header != header_) {
    names_ = PAWL_TRY(header_names(header, read_));
    declared_.assign(names_.size(), nullptr);
    for (std::size_t field = 0; field < read_.fields.size(); ++field) {
      const std::optional<std::size_t> column = PAWL_TRY(find_column(read_.fields[field], names_));
      if (column && declared_[*column] == nullptr) declared_[*column] = &relation_.columns[field];
    }
    header_ = header;
  }
  const CellSplitter::Cells cells = PAWL_TRY(splitter_.split(text, CsvDialect::of(header_)));
  JsonObject object;
  for (std::size_t column = 0; column < std::min(names_.size(), cells.size()); ++column) {
    const Column* field = declared_[column];
    if (field == nullptr) {
      object.add(names_[column], cells[column]);
    } else if (const Cell cell = batch.cell(row, field->field); field->type == Type::json && !cell.is_null()) {
      object.add_json(field->name, cell.text());
    } else {
      object.add(field->name, to_value(cell, field->type));
    }
  }
  return object.text();
}

}  // namespace pawl::detail
