#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include <pawl/record.hpp>
#include <pawl/value.hpp>

namespace pawl::detail {

// One value, whose type is its column's. Text, decimals and JSON borrow their bytes; a boolean is 0 or 1,
// a timestamp microseconds and a date days since 1970.
class Cell {
 public:
  Cell() = default;  // NULL.
  explicit Cell(std::int64_t number) : data_{""}, number_{number} {}
  explicit Cell(double number) : Cell{std::bit_cast<std::int64_t>(number)} {}
  explicit Cell(std::string_view text) : data_{text.empty() ? "" : text.data()}, number_{std::ssize(text)} {}

  [[nodiscard]] bool is_null() const { return data_ == nullptr; }
  [[nodiscard]] std::int64_t integer() const { return number_; }
  [[nodiscard]] double real() const { return std::bit_cast<double>(number_); }
  [[nodiscard]] std::string_view text() const { return {data_, static_cast<std::size_t>(number_)}; }

 private:
  const char* data_ = nullptr;
  std::int64_t number_ = 0;
};

constexpr bool holds_text(Type type) { return type == Type::text || type == Type::decimal || type == Type::json; }

// The name of a type in pawl.yaml.
[[nodiscard]] std::string_view type_name(Type type);
// Appends a cell that is not NULL, as both stores read it.
void append_text(std::string& out, Cell cell, Type type);
[[nodiscard]] Value to_value(Cell cell, Type type);

}  // namespace pawl::detail
