#pragma once

// SQL's values and results, the same on either store.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace pawl {

struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

// An exact number, such as "12.50".
struct Decimal {
  std::string digits;
  bool operator==(const Decimal&) const = default;
};

// One SQL value. Timestamps and dates are ISO-8601 text, which both stores accept.
class Value {
 public:
  using Variant = std::variant<std::monostate, bool, std::int64_t, double, Decimal, std::string, Bytes>;

  Value() = default;  // NULL.
  template <std::integral Integer>
  Value(Integer value) {
    if constexpr (std::same_as<Integer, bool>) {
      variant_ = value;
    } else {
      variant_ = static_cast<std::int64_t>(value);
    }
  }
  Value(double value) : variant_{value} {}
  Value(Decimal value) : variant_{std::move(value)} {}
  Value(std::string value) : variant_{std::move(value)} {}
  Value(std::string_view value) : variant_{std::string{value}} {}
  Value(const char* value) : variant_{std::string{value}} {}
  Value(Bytes value) : variant_{std::move(value)} {}
  template <class T>
  Value(const std::optional<T>& value) : Value{value ? Value{*value} : Value{}} {}

  [[nodiscard]] bool is_null() const { return variant_.index() == 0; }
  // The value as a whole number (false is 0, true is 1), or 0 if it is none.
  [[nodiscard]] std::int64_t integer() const;
  // The value as a number, or 0 if it is none.
  [[nodiscard]] double real() const;
  // The value as text; empty for NULL.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] const Variant& variant() const { return variant_; }

  bool operator==(const Value&) const = default;

 private:
  Variant variant_;
};

using Values = std::vector<Value>;

// What a statement returned.
struct Table {
  std::vector<std::string> columns{};
  std::vector<Values> rows{};
  std::int64_t changed = 0;  // The rows that it inserted, updated or deleted.
};

}  // namespace pawl
