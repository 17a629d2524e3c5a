#pragma once

// A parsed expression, and the parts that give it meaning.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bpmn/juel/expression.hpp"

namespace pawl::detail {

enum class JuelOperator : std::uint8_t {
  either,
  both,
  equal,
  unequal,
  less,
  greater,
  at_most,
  at_least,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  negate,
  invert,
  empty,
};

struct JuelTerm {
  enum class Kind : std::uint8_t {
    literal,
    text,  // Outside the braces.
    concatenation,
    identifier,
    unary,
    binary,
    choice,
    member,  // Of the first operand, by the second.
    method,  // Of the first operand.
    function,
    fact,       // A property of `execution`.
    execution,  // A method of `execution`.
  };

  Kind kind = Kind::literal;
  JuelOperator operation{};
  JuelScope::Fact fact{};
  int height = 1;
  std::string name{};
  JuelValue literal{};
  std::vector<JuelTerm> operands{};
};

struct JuelLexeme {
  enum class Kind : std::uint8_t { end, symbol, word, literal };

  Kind kind = Kind::end;
  std::string_view text{};
  JuelValue literal{};
};

// Takes from `rest`, which follows a "${", everything through the closing brace. The last lexeme is an `end`.
[[nodiscard]] Result<std::vector<JuelLexeme>> take_juel_lexemes(std::string_view& rest);
[[nodiscard]] Result<JuelTerm> parse_juel(std::span<const JuelLexeme> lexemes);

[[nodiscard]] Result<JuelValue> apply_juel_operator(JuelOperator operation, const JuelValue& operand);
// Not `either` or `both`, which may leave their right side alone.
[[nodiscard]] Result<JuelValue> apply_juel_operator(JuelOperator operation, const JuelValue& left,
                                                    const JuelValue& right);

[[nodiscard]] bool is_juel_method(std::string_view name, std::size_t arguments);
[[nodiscard]] Result<JuelValue> juel_member(const JuelValue& base, const JuelValue& key);
[[nodiscard]] Result<JuelValue> call_juel_method(const JuelValue& base, std::string_view name,
                                                 std::span<const JuelValue> arguments);
[[nodiscard]] Result<JuelValue> call_text_method(const std::string& text, std::string_view name,
                                                 std::span<const JuelValue> arguments);
[[nodiscard]] Failure no_juel_method(std::string_view kind, std::string_view name);
[[nodiscard]] Failure juel_text_too_long();

}  // namespace pawl::detail
