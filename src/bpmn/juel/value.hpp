#pragma once

// What an expression computes with, and JUEL's rules for turning one kind into another. No failure quotes a value.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

#include "bpmn/variables.hpp"

namespace pawl::detail {

struct JuelValue {
  enum class Kind : std::uint8_t {
    null,
    boolean,
    whole,
    real,
    text,
    date,
    collection,  // A Java list or map.
    spin,        // A node of Spin's, which may be a scalar.
    spin_list,   // A list of such nodes.
    opaque,      // Bytes, or an Object that is not serialised as JSON. It can only be handed on.
  };

  Kind kind = Kind::null;
  bool is_long = false;
  std::int64_t whole = 0;  // Also a boolean, and a date in microseconds.
  double real = 0;
  std::string text{};
  std::shared_ptr<const JsonTree> tree{};
  const Variable* origin = nullptr;  // The variable that it is, unchanged, so that it keeps its type when handed on.

  [[nodiscard]] static JuelValue of_boolean(bool truth) { return {.kind = Kind::boolean, .whole = truth ? 1 : 0}; }
  [[nodiscard]] static JuelValue of_integer(std::int64_t number) { return {.kind = Kind::whole, .whole = number}; }
  [[nodiscard]] static JuelValue of_long(std::int64_t number) {
    return {.kind = Kind::whole, .is_long = true, .whole = number};
  }
  [[nodiscard]] static JuelValue of_real(double number) { return {.kind = Kind::real, .real = number}; }
  [[nodiscard]] static JuelValue of_text(std::string text) { return {.kind = Kind::text, .text = std::move(text)}; }
  [[nodiscard]] static JuelValue of_date(Instant instant);
  [[nodiscard]] static JuelValue of_scalar(const JsonTree& scalar);
  [[nodiscard]] static JuelValue of_tree(JsonTree tree, Kind kind);

  [[nodiscard]] bool is_null() const { return kind == Kind::null; }
  [[nodiscard]] bool is_list() const { return tree && tree->kind == JsonTree::Kind::array; }
  [[nodiscard]] bool is_map() const { return tree && tree->kind == JsonTree::Kind::object; }
  // A member or an element of its `tree`.
  [[nodiscard]] JuelValue part(const JsonTree& child) const;
  // Itself, unless it is a scalar node of Spin's.
  [[nodiscard]] JuelValue unwrapped() const;
  // "a number", "text".
  [[nodiscard]] std::string_view kind_name() const;

  [[nodiscard]] Result<bool> to_boolean() const;
  [[nodiscard]] Result<std::int64_t> to_whole() const;
  [[nodiscard]] Result<double> to_real() const;
  [[nodiscard]] std::string to_text() const;
  [[nodiscard]] Result<JsonTree> to_json() const;
  [[nodiscard]] Result<Variable> to_variable() const;
};

}  // namespace pawl::detail
