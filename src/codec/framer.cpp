#include "codec/framer.hpp"

#include <algorithm>

#include "codec/json.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr auto npos = std::string_view::npos;

Cut cut_line(std::string_view bytes, Ending ending) {
  const std::size_t end = bytes.find('\n');
  std::string_view line = bytes.substr(0, end);
  if (line.ends_with('\r')) line.remove_suffix(1);
  const bool blank = trim(line).empty();
  if (end != npos) return {.consumed = end + 1, .record = blank ? std::nullopt : std::optional{line}};
  const bool take = !blank && (ending == Ending::closed || (ending == Ending::drain && is_valid_json(line)));
  return take ? Cut{.consumed = bytes.size(), .record = line} : Cut{};
}

// The row that the line end at `end` closes.
Cut row_until(std::string_view bytes, std::size_t end, Ending ending, bool blank) {
  if (bytes[end] == '\r' && end + 1 == bytes.size() && ending < Ending::drain) return {};
  return {.consumed = end + (bytes.substr(end).starts_with("\r\n") ? 2 : 1),
          .record = blank ? std::nullopt : std::optional{bytes.substr(0, end)}};
}

}  // namespace

std::optional<std::size_t> ValueScan::feed(std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char c = bytes[i];
    if (in_string_) {
      // A string cannot span lines, so one that tries to takes no other record with it.
      in_string_ = c != '\n' && (escaped_ || c != '"');
      escaped_ = in_string_ && !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (depth_ > 0 && (c == '}' || c == ']')) {
      if (--depth_ == 0 && !in_array_) return i + 1;
    } else if (depth_ == 0 && (in_array_ ? c == ',' || c == ']' : c == '\n')) {
      return i;
    }
  }
  return std::nullopt;
}

Framer::Framer(Layout layout, std::size_t columns)
    : layout_{std::move(layout)},
      dialect_{layout_.header.empty() ? CsvDialect{} : CsvDialect::of(layout_.header)},
      columns_{columns},
      skipped_row_{dialect_},
      skipped_value_{layout_.framing == Framing::array} {}

Result<Cut> Framer::cut(std::string_view bytes, Ending ending) const {
  if (layout_.framing == Framing::lines) return cut_line(bytes, ending);
  if (layout_.framing == Framing::csv) return cut_row(bytes, ending);
  return cut_value(bytes, ending);
}

std::size_t Framer::lead(std::string_view bytes) const {
  if (layout_.framing == Framing::lines || layout_.framing == Framing::csv) return 0;
  const std::size_t start = std::min(bytes.find_first_not_of(", \t\r\n"), bytes.size());
  if (layout_.framing != Framing::array || !bytes.substr(start).starts_with(']')) return start;
  const std::string_view next = trim(bytes.substr(start + 1));  // Arrays may follow one another.
  return next.starts_with('[') ? next.data() + 1 - bytes.data() : start;
}

// An array's checkpoints stand right after an element, so that a writer may take back the "]" to add another.
Result<Cut> Framer::cut_value(std::string_view bytes, Ending ending) const {
  const bool in_array = layout_.framing == Framing::array;
  const std::size_t start = lead(bytes);
  const std::string_view rest = bytes.substr(start);
  if (in_array && bytes.substr(0, start).ends_with('[')) return Cut{.consumed = start};
  if (rest.empty() || (in_array && trim(rest) == "]")) return Cut{};
  if (in_array && rest.front() == ']') {
    return fatal("text follows the end of the JSON array; remove it, or set `format: jsonl` if each line is a record");
  }
  const std::optional<std::size_t> end = ValueScan{in_array}.feed(rest);
  const std::string_view value = trim(rest.substr(0, end.value_or(npos)));
  // A number at the very end may have more digits coming.
  const bool take =
      end || ending == Ending::closed || (ending == Ending::drain && !is_digit(rest.back()) && is_valid_json(value));
  return take ? Cut{.consumed = start + value.size(), .record = value} : Cut{};
}

Cut Framer::cut_row(std::string_view bytes, Ending ending) const {
  RowScan scan{dialect_};
  const std::optional<std::size_t> end = scan.feed(bytes);
  // A stray quote costs its own line and no other.
  if (scan.malformed() || (!end && scan.in_quotes() && quote_is_stray(bytes, ending))) {
    if (const std::size_t line_end = bytes.find_first_of("\r\n"); line_end != npos) {
      return row_until(bytes, line_end, ending, false);
    }
  }
  if (end) return row_until(bytes, *end, ending, scan.blank());
  const bool complete = !scan.in_quotes() && scan.cells() >= columns_;
  const bool take = !scan.blank() && (ending == Ending::closed || (ending == Ending::drain && complete));
  return take ? Cut{.consumed = bytes.size(), .record = bytes} : Cut{};
}

// A quote that is open at the end of the input belongs to a cell that is still being written, unless the lines
// after it are rows in their own right. A file that is followed can afford to wait for more proof.
bool Framer::quote_is_stray(std::string_view bytes, Ending ending) const {
  if (ending == Ending::closed) return true;
  return ending != Ending::more && rows_follow(bytes, dialect_.separator, columns_, ending == Ending::drain ? 3 : 50);
}

std::optional<std::string> Framer::unfinished(std::string_view rest) const {
  const std::string_view text = trim(rest.substr(lead(rest)));
  if (layout_.framing == Framing::array) {
    if (text == "]") return std::nullopt;
    return text.empty() ? "the JSON array is not closed" : "an element of the JSON array is not closed";
  }
  if (layout_.framing == Framing::values && !text.empty()) return "a brace or a bracket is opened and never closed";
  if (layout_.framing != Framing::csv) {
    return text.empty() ? std::nullopt : std::optional{"the last record has no line end and is not complete JSON"};
  }
  RowScan scan{dialect_};
  static_cast<void>(scan.feed(rest));
  if (scan.in_quotes())
    return "a quote is opened and never closed, so nothing from here on was read; close or remove it";
  return scan.blank() ? std::nullopt : std::optional{"the last row has no line end and lacks columns"};
}

void Framer::begin_skip() {
  skipped_row_ = RowScan{dialect_};
  skipped_value_ = ValueScan{layout_.framing == Framing::array};
}

std::optional<std::size_t> Framer::skip(std::string_view bytes) {
  if (layout_.framing == Framing::csv) return skipped_row_.feed(bytes);
  if (layout_.framing != Framing::lines) return skipped_value_.feed(bytes);
  const std::size_t end = bytes.find('\n');
  return end == npos ? std::nullopt : std::optional{end};
}

std::int64_t count_lines(std::string_view bytes, Framing framing) {
  std::int64_t lines = 0;
  for (std::size_t at = 0; (at = bytes.find('\n', at)) != npos; ++at) ++lines;
  if (framing == Framing::lines) return lines;
  for (std::size_t at = 0; (at = bytes.find('\r', at)) != npos;) lines += bytes.substr(++at).starts_with('\n') ? 0 : 1;
  return lines;
}

}  // namespace pawl::detail
