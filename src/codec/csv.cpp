#include "codec/csv.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>

#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {

CsvDialect CsvDialect::of(std::string_view header) {
  const char separator = header.front();
  const std::string_view row = header.substr(1);
  bool padded = row.contains(separator);
  for (std::size_t at = 0; padded && (at = row.find(separator, at)) != std::string_view::npos;) {
    padded = row.substr(++at).starts_with(' ');
  }
  return {.separator = separator, .padded = padded};
}

std::optional<std::size_t> RowScan::feed(std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char c = bytes[i];
    if (at_ == At::quoted) {
      if (c == '"') at_ = At::quote;
      blank_ = blank_ && (c == '"' || c == ' ');
    } else if (c == dialect_.separator) {
      ++cells_;
      at_ = At::start;
    } else if (c == '\n' || c == '\r') {
      return i;
    } else if (c == '"' && (at_ == At::start || at_ == At::quote)) {
      blank_ = blank_ && at_ == At::start;
      at_ = At::quoted;
    } else if (c == ' ' && dialect_.padded) {
      if (at_ == At::quote) at_ = At::closed;
    } else {
      malformed_ = malformed_ || at_ == At::quote || at_ == At::closed;
      blank_ = blank_ && is_space(c);
      at_ = At::plain;
    }
  }
  return std::nullopt;
}

bool rows_follow(std::string_view bytes, char separator, std::size_t columns, int needed) {
  int rows = 0;
  int others = 0;
  for (bool first = true; columns > 1 && !bytes.empty() && rows < needed && 10 * others <= needed; first = false) {
    const std::string_view line = bytes.substr(0, bytes.find_first_of("\r\n"));
    bytes.remove_prefix(std::min(bytes.size(), line.size() + 1));
    const auto cells = static_cast<std::size_t>(std::ranges::count(line, separator)) + 1;
    if (first && cells < columns) return false;
    if (!first && !line.empty()) ++(cells == columns ? rows : others);
  }
  return rows == needed;
}

struct CellSplitter::Parser {
  csv_parser state{};
  std::size_t columns_max = 0;
  std::size_t count = 0;
  std::string text;  // Never outgrows the row, so that the views stay valid.
  std::vector<std::optional<std::string_view>> cells;

  static void add(void* bytes, std::size_t size, void* context) {
    auto& self = *static_cast<Parser*>(context);
    if (++self.count > self.columns_max) return;
    if (bytes == nullptr) {
      self.cells.emplace_back();
      return;
    }
    const std::size_t start = self.text.size();
    self.cells.emplace_back(std::string_view{self.text.append(static_cast<const char*>(bytes), size)}.substr(start));
  }
};

CellSplitter::CellSplitter(int columns_max) : parser_{std::make_unique<Parser>()} {
  parser_->columns_max = columns_max;
  PAWL_CHECK(csv_init(&parser_->state, CSV_EMPTY_IS_NULL) == 0);
  csv_set_blk_size(&parser_->state, std::size_t{64} << 10U);
}

CellSplitter::~CellSplitter() { csv_free(&parser_->state); }

Result<CellSplitter::Cells> CellSplitter::split(std::string_view row, CsvDialect dialect) {
  if (row.contains('"') && !RowScan{dialect}.feed_whole(row))
    return reject("the row has a stray quote; a quoted cell must end with a quote, and double the quotes inside it");
  Parser& parser = *parser_;
  parser.count = 0;
  parser.cells.clear();
  parser.text.clear();
  parser.text.reserve(row.size());
  csv_set_delim(&parser.state, dialect.separator);
  csv_set_space_func(
      &parser.state,
      dialect.padded ? +[](unsigned char c) { return c == ' ' ? 1 : 0; } : +[](unsigned char /*c*/) { return 0; });
  PAWL_CHECK(csv_parse(&parser.state, row.data(), row.size(), Parser::add, nullptr, &parser) == row.size());
  csv_fini(&parser.state, Parser::add, nullptr, &parser);
  if (parser.count > parser.columns_max) {
    return reject(fmt::format("the row has {} columns, over the limit of {}; raise `limits.columns`", parser.count,
                              parser.columns_max));
  }
  return parser.cells;
}

Result<std::vector<std::string>> CellSplitter::names(std::string_view row, CsvDialect dialect) {
  std::vector<std::string> names;
  for (const auto& cell : PAWL_TRY(split(row, dialect))) names.emplace_back(trim(cell.value_or("")));
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

bool reads_header(const Field& field) { return field.from.starts_with("header:"); }

const std::string& source_name(const Field& field) { return field.from.empty() ? field.name : field.from; }

Result<std::optional<std::size_t>> find_column(const Field& field, std::span<const std::string> names) {
  const std::string_view wanted = trim(source_name(field));
  const auto exact = [wanted](const std::string& name) { return name == wanted; };
  const auto loose = [wanted](const std::string& name) { return same_letters(name, wanted); };
  if (std::ranges::count_if(names, exact) == 1) return std::ranges::find_if(names, exact) - names.begin();
  const auto matches = std::ranges::count_if(names, loose);
  if (matches > 1)
    return fatal(fmt::format("the header has {} columns named \"{}\"; rename all but one", matches, wanted));
  if (matches == 0) return std::nullopt;
  return std::ranges::find_if(names, loose) - names.begin();
}

}  // namespace pawl::detail
