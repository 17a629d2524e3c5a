#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include <pawl/record.hpp>
#include <pawl/result.hpp>

#include "codec/numbers.hpp"
#include "codec/times.hpp"
#include "core/arena.hpp"
#include "core/cell.hpp"

namespace pawl::detail {

// A value as a record spelled it.
struct Token {
  enum class Kind : std::uint8_t {
    missing,
    null,
    string,  // Of JSON.
    number,
    boolean,
    container,
    cell,  // Of CSV, or a header: text that may spell any type.
  };

  Kind kind = Kind::missing;
  std::string_view text{};  // A string's is unescaped and without its quotes.
  std::string_view json{};  // A string as it was written.
  bool after_semicolon = false;
};

// Turns tokens into the cells of one field.
class FieldReader {
 public:
  FieldReader(Field field, const std::string& decimal_mark);

  [[nodiscard]] const Field& field() const { return field_; }
  // The cell may borrow the token's text, or bytes put in `arena`. An error names the field.
  [[nodiscard]] Result<Cell> read(const Token& token, Arena& arena) const;

  // The commonest cases of `read`, inline. False if the token is none of them.
  [[nodiscard]] bool read_plain(const Token& token, Cell& cell) const {
    const char* start = token.text.data();
    const char* end = start + token.text.size();
    if (field_.type == Type::text && (token.kind == Token::Kind::string || token.kind == Token::Kind::cell)) {
      cell = Cell{std::string_view{start, end}};
      return true;
    }
    if (field_.type != Type::integer || field_.scale ||
        (token.kind != Token::Kind::number && token.kind != Token::Kind::cell))
      return false;
    std::int64_t number = 0;
    const std::from_chars_result parsed = std::from_chars(start, end, number);
    cell = Cell{number};
    return parsed.ec == std::errc{} && parsed.ptr == end;
  }

 private:
  [[nodiscard]] Result<Cell> convert(const Token& token, Arena& arena) const;
  [[nodiscard]] Result<Cell> number(std::string_view plain, Arena& arena) const;

  Field field_;
  char decimal_mark_;
  TimeReader times_;
};

}  // namespace pawl::detail
