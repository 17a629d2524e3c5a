#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/record.hpp>
#include <pawl/result.hpp>

namespace pawl::detail {

// How one file was written, as its header shows.
struct CsvDialect {
  char separator = ',';
  bool padded = false;  // A space follows each separator, and is no part of the cell.

  // `header` is as in Shard: the separator, then the row.
  [[nodiscard]] static CsvDialect of(std::string_view header);
};

// Finds where a row ends. It can be fed in pieces.
class RowScan {
 public:
  explicit RowScan(CsvDialect dialect) : dialect_{dialect} {}

  // The index of the line end that closes the row.
  [[nodiscard]] std::optional<std::size_t> feed(std::string_view bytes);
  // Feeds it all of a row, and returns whether each quote is in its place.
  [[nodiscard]] bool feed_whole(std::string_view row) { return !feed(row) && !in_quotes() && !malformed(); }

  [[nodiscard]] bool in_quotes() const { return at_ == At::quoted; }
  // Text followed a closing quote, so some quote is not what it seemed.
  [[nodiscard]] bool malformed() const { return malformed_; }
  [[nodiscard]] bool blank() const { return blank_; }
  [[nodiscard]] std::size_t cells() const { return cells_; }

 private:
  enum class At : std::uint8_t { start, plain, quoted, quote, closed };

  CsvDialect dialect_;
  At at_ = At::start;
  bool malformed_ = false;
  bool blank_ = true;
  std::size_t cells_ = 1;
};

// Whether the first line of `bytes` is followed by `needed` lines that could be rows of so many columns, with at most
// one in ten that could not.
[[nodiscard]] bool rows_follow(std::string_view bytes, char separator, std::size_t columns, int needed);

// Cuts one row into cells.
class CellSplitter {
 public:
  // Empty and unquoted cells have no value.
  using Cells = std::span<const std::optional<std::string_view>>;

  explicit CellSplitter(int columns_max);
  CellSplitter(const CellSplitter&) = delete;
  CellSplitter& operator=(const CellSplitter&) = delete;
  ~CellSplitter();

  // The cells are valid until the next call.
  [[nodiscard]] Result<Cells> split(std::string_view row, CsvDialect dialect);
  // The names in a header row: trimmed, and without empty ones at the end.
  [[nodiscard]] Result<std::vector<std::string>> names(std::string_view row, CsvDialect dialect);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

[[nodiscard]] bool reads_header(const Field& field);
// The column that a field reads, or the path in JSON.
[[nodiscard]] const std::string& source_name(const Field& field);

// Which of `names` is the field's column. Letter case matters only where that settles it.
[[nodiscard]] Result<std::optional<std::size_t>> find_column(const Field& field, std::span<const std::string> names);

}  // namespace pawl::detail
