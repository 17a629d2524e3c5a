#pragma once

// Finds where records begin and end in a stream of bytes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pawl/result.hpp>

#include "codec/csv.hpp"

namespace pawl::detail {

// These values are stored.
enum class Framing : std::uint8_t { unknown = 0, lines = 1, array = 2, values = 3, csv = 4 };

struct Layout {
  Framing framing = Framing::unknown;
  std::string header{};  // As in Shard.
};

// What may follow the bytes at hand.
enum class Ending : std::uint8_t {
  more,    // More can be had, now or in a moment.
  follow,  // Nothing for now; a last record waits for its line end.
  drain,   // Nothing for now; a last record is taken if it is complete.
  closed,  // Nothing ever; a last record is taken as it is.
};

struct Cut {
  std::size_t consumed = 0;                  // 0: what is at hand is not enough.
  std::optional<std::string_view> record{};  // None for a gap.
};

// Finds where a JSON value in a list ends, without judging it. It can be fed in pieces.
class ValueScan {
 public:
  explicit ValueScan(bool in_array) : in_array_{in_array} {}
  [[nodiscard]] std::optional<std::size_t> feed(std::string_view bytes);

 private:
  bool in_array_;
  bool in_string_ = false;
  bool escaped_ = false;
  std::size_t depth_ = 0;
};

class Framer {
 public:
  Framer(Layout layout, std::size_t columns);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  // The next record or gap of `bytes`, which start after a record, a gap or the header.
  [[nodiscard]] Result<Cut> cut(std::string_view bytes, Ending ending) const;
  // How far into `bytes` the next record starts.
  [[nodiscard]] std::size_t lead(std::string_view bytes) const;
  // Why `rest`, which could not be cut at the end of the input, is unfinished, if it is.
  [[nodiscard]] std::optional<std::string> unfinished(std::string_view rest) const;

  // For a record too large to hold: `skip` takes it piece by piece, and at last returns where it ends.
  void begin_skip();
  [[nodiscard]] std::optional<std::size_t> skip(std::string_view bytes);

 private:
  [[nodiscard]] Result<Cut> cut_value(std::string_view bytes, Ending ending) const;
  [[nodiscard]] Cut cut_row(std::string_view bytes, Ending ending) const;
  [[nodiscard]] bool quote_is_stray(std::string_view bytes, Ending ending) const;

  Layout layout_;
  CsvDialect dialect_;
  std::size_t columns_;
  RowScan skipped_row_;
  ValueScan skipped_value_;
};

// Line ends, of which CRLF is one. A lone CR is one too, except in JSON Lines.
[[nodiscard]] std::int64_t count_lines(std::string_view bytes, Framing framing);

}  // namespace pawl::detail
