#include "verify/expected.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "ops/starter/sample.hpp"
#include "verify/records.hpp"
#include "views/sums.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t expected_rows_max = 1'000'000;

// SQLite's declared types say little, so the field of the column's name and its values have a say.
Type type_for(const TableContent& table, std::size_t at, const Pipeline& pipeline, Dialect dialect) {
  const ColumnInfo& column = table.columns[at];
  const std::string type = lower(column.type);
  const auto any_holds = [&]<class T>(const T& /*kind*/) {
    return std::ranges::any_of(table.rows,
                               [at](const Values& row) { return std::holds_alternative<T>(row[at].variant()); });
  };
  if (dialect == Dialect::sqlite && std::holds_alternative<TableSink>(pipeline.sink)) {
    const auto field =
        std::ranges::find_if(pipeline.fields, [&](const Field& one) { return same_letters(one.name, column.name); });
    if (field != pipeline.fields.end()) return field->type;
  }
  if (type.starts_with("bool")) return Type::boolean;
  if (any_holds(double{})) return Type::real;
  if (holds_numbers(column, dialect) && !any_holds(std::string{})) return Type::decimal;
  if (dialect == Dialect::sqlite) return Type::text;
  return type.starts_with("timestamp") ? Type::timestamp : type == "date" ? Type::date : Type::text;
}

// As a value of `type` is when it is read from a file.
Value read_as(const Value& value, Type type) {
  if (value.is_null()) return value;
  return type == Type::real ? Value{value.real()} : type == Type::decimal ? Value{Decimal{value.text()}} : value;
}

}  // namespace

Result<std::map<std::string, std::string>> expected_files(const std::filesystem::path& sample) {
  const bool packed = sample.extension() == ".gz" || sample.extension() == ".zst";
  const std::string stem = lower((packed ? sample.stem() : sample).stem().string()) + ".";
  std::map<std::string, std::string> files;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{"." / sample.parent_path(), missing}) {
    const std::string name = lower(entry.path().filename().string());
    const std::size_t end = name.rfind(".expected.");
    if (!name.starts_with(stem) || end == std::string::npos || end < stem.size()) continue;
    const std::string path = sample.parent_path() / entry.path().filename();
    const auto [earlier, is_new] = files.emplace(name.substr(stem.size(), end - stem.size()), path);
    if (!is_new) {
      return fatal(
          fmt::format("{} and {} are for the same table; keep one", printable(earlier->second), printable(path)));
    }
  }
  return files;
}

Result<std::vector<Mismatch>> compare_with_expected(const std::string& file, const TableContent& actual,
                                                    const Pipeline& pipeline, Dialect dialect) {
  FileOptions options{.source = {.file = file}, .read = {.decoding = pipeline.decoding}, .directory = "."};
  options.read.decoding.format = Format::automatic;
  const Sample sample = PAWL_TRY(study_sample(options));
  std::vector<std::string> names;
  std::ranges::transform(actual.columns, std::back_inserter(names), &ColumnInfo::name);

  TableContent expected{.name = actual.name};
  TableContent got{.name = actual.name, .rows = std::vector<Values>(actual.rows.size())};
  for (const GuessedField& guess : sample.fields) {
    Field field = guess.field;
    const std::string name = field.from.empty() ? field.name : field.from;
    const ColumnInfo* column = find_column(actual.columns, name);
    if (column == nullptr) {
      return fatal(fmt::format(R"({}: the table "{}" has no column "{}" to compare{})", printable(file), actual.name,
                               printable(name), did_you_mean(name, names)));
    }
    const auto at = static_cast<std::size_t>(column - actual.columns.data());
    const Type type = type_for(actual, at, pipeline, dialect);
    options.read.fields.push_back(type == field.type && type != Type::integer
                                      ? field
                                      : Field{.name = field.name, .type = type, .from = field.from});
    expected.columns.push_back(*column);
    for (std::size_t row = 0; row < actual.rows.size(); ++row)
      got.rows[row].push_back(read_as(actual.rows[row][at], type));
  }
  if (sample.records == 0 && sample.unreadable == 0)
    return mismatches({{.name = actual.name, .columns = actual.columns}}, {actual});
  if (sample.unreadable > 0) return fatal(sample.first_problem);

  const Records records = PAWL_TRY(read_records(options, expected_rows_max));
  const BatchPtr batch = decoded(*records.batch, options.read);
  if (!batch->faults.empty()) {
    const auto& [row, fault] = *batch->faults.begin();
    return fatal(fmt::format("{}: {}", batch->origin(row), fault.error.text()));
  }
  for (Row row = 0; row < batch->size(); ++row) {
    Values& values = expected.rows.emplace_back();
    for (const Field& field : options.read.fields)
      values.push_back(to_value(batch->cell(row, values.size()), field.type));
  }
  return mismatches({expected}, {got});
}

}  // namespace pawl::detail
