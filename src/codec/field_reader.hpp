#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <pawl/field.hpp>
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

 private:
  [[nodiscard]] Result<Cell> convert(const Token& token, Arena& arena) const;
  [[nodiscard]] Result<Cell> number(std::string_view plain, Arena& arena) const;

  Field field_;
  char decimal_mark_;
  TimeReader times_;
};

}  // namespace pawl::detail
