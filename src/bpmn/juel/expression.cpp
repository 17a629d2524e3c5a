#include "bpmn/juel/expression.hpp"

#include <fmt/core.h>

#include "bpmn/juel/term.hpp"
#include "bpmn/limits.hpp"
#include "codec/times.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Result<JuelValue> evaluate_term(const JuelTerm& term, JuelScope& scope);

Result<JuelValue> evaluate_operand(const JuelTerm& term, JuelScope& scope) {
  Result<JuelValue> value = evaluate_term(term, scope);
  if (value && value->kind == JuelValue::Kind::spin) return value->unwrapped();
  return value;
}

Result<bool> evaluate_truth(const JuelTerm& term, JuelScope& scope) {
  return PAWL_TRY(evaluate_operand(term, scope)).to_boolean();
}

Result<JuelValue> evaluate_binary(const JuelTerm& term, JuelScope& scope) {
  if (term.operation == JuelOperator::either || term.operation == JuelOperator::both) {
    const bool left = PAWL_TRY(evaluate_truth(term.operands[0], scope));
    if (left == (term.operation == JuelOperator::either)) return JuelValue::of_boolean(left);
    return JuelValue::of_boolean(PAWL_TRY(evaluate_truth(term.operands[1], scope)));
  }
  const JuelValue left = PAWL_TRY(evaluate_operand(term.operands[0], scope));
  return apply_juel_operator(term.operation, left, PAWL_TRY(evaluate_operand(term.operands[1], scope)));
}

Result<JuelValue> evaluate_concatenation(const JuelTerm& term, JuelScope& scope) {
  std::string text;
  for (const JuelTerm& part : term.operands) {
    text += PAWL_TRY(evaluate_term(part, scope)).to_text();
    if (text.size() > bpmn_limits::text_bytes) return juel_text_too_long();
  }
  return JuelValue::of_text(std::move(text));
}

Result<JuelValue> evaluate_method(const JuelTerm& term, JuelScope& scope) {
  const JuelValue base = PAWL_TRY(evaluate_term(term.operands[0], scope));
  if (base.is_null()) return JuelValue{};
  std::vector<JuelValue> arguments;
  for (const JuelTerm& argument : std::span{term.operands}.subspan(1))
    arguments.push_back(PAWL_TRY(evaluate_operand(argument, scope)));
  return call_juel_method(base, term.name, arguments);
}

Result<JuelValue> evaluate_function(const JuelTerm& term, JuelScope& scope) {
  if (term.operands.empty()) return JuelValue::of_date(scope.now());
  const JuelValue given = PAWL_TRY(evaluate_term(term.operands[0], scope));
  if (given.tree) return JuelValue{.kind = JuelValue::Kind::spin, .tree = given.tree};
  Result<JsonTree> tree = JsonTree::parse(given.to_text());
  if (!tree) return retry(fmt::format("{}() was given something that is not JSON", term.name));
  return JuelValue::of_tree(std::move(*tree), JuelValue::Kind::spin);
}

Result<JuelValue> evaluate_execution_call(const JuelTerm& term, JuelScope& scope) {
  const std::string name = PAWL_TRY(evaluate_operand(term.operands[0], scope)).to_text();
  const bool local = term.name.ends_with("Local");
  if (term.name.starts_with("set")) {
    const JuelValue value = PAWL_TRY(evaluate_term(term.operands[1], scope));
    PAWL_TRY(scope.set(name, PAWL_TRY(value.to_variable()), local));
    return JuelValue{};
  }
  const Variable* variable = scope.find(name, local);
  if (term.name.starts_with("has")) return JuelValue::of_boolean(variable != nullptr);
  return variable != nullptr ? scope.value_of(*variable) : JuelValue{};
}

Result<JuelValue> evaluate_identifier(const JuelTerm& term, JuelScope& scope) {
  if (const Variable* variable = scope.find(term.name, false)) return scope.value_of(*variable);
  return retry(fmt::format("there is no variable \"{}\"", term.name));
}

Result<JuelValue> evaluate_member(const JuelTerm& term, JuelScope& scope) {
  const JuelValue base = PAWL_TRY(evaluate_operand(term.operands[0], scope));
  if (base.is_null()) return JuelValue{};
  return juel_member(base, PAWL_TRY(evaluate_operand(term.operands[1], scope)));
}

Result<JuelValue> evaluate_term(const JuelTerm& term, JuelScope& scope) {
  using enum JuelTerm::Kind;
  switch (term.kind) {
    case literal:
    case text: return term.literal;
    case concatenation: return evaluate_concatenation(term, scope);
    case identifier: return evaluate_identifier(term, scope);
    case unary: return apply_juel_operator(term.operation, PAWL_TRY(evaluate_operand(term.operands[0], scope)));
    case binary: return evaluate_binary(term, scope);
    case choice: return evaluate_term(term.operands[PAWL_TRY(evaluate_truth(term.operands[0], scope)) ? 1 : 2], scope);
    case member: return evaluate_member(term, scope);
    case method: return evaluate_method(term, scope);
    case function: return evaluate_function(term, scope);
    case execution: return evaluate_execution_call(term, scope);
    case fact: break;
  }
  std::string known = scope.fact(term.fact);
  return known.empty() ? JuelValue{} : JuelValue::of_text(std::move(known));
}

bool opens_expression(std::string_view text) { return text.starts_with("${") || text.starts_with("#{"); }

// Takes what comes before the next expression.
JuelTerm take_plain_text(std::string_view& rest) {
  std::string text;
  for (; !rest.empty() && !opens_expression(rest); rest.remove_prefix(1)) {
    if (rest.front() == '\\' && opens_expression(rest.substr(1))) rest.remove_prefix(1);
    text += rest.front();
  }
  return {.kind = JuelTerm::Kind::text, .literal = JuelValue::of_text(std::move(text))};
}

Failure failed_expression(const std::string& source, Error error) {
  error.message = fmt::format("{}: {}", printable(source, 200), error.message);
  return Failure{std::move(error)};
}

}  // namespace

Result<JuelValue> JuelScope::value_of(const Variable& variable) {
  JuelValue value;
  if (holds_json(variable)) {
    if (!parsed_ || parsed_text_ != variable.value.text) {
      Result<JsonTree> tree = JsonTree::parse(variable.value.text);
      if (!tree) return retry("a variable does not hold valid JSON");
      parsed_ = std::make_shared<const JsonTree>(std::move(*tree));
      parsed_text_ = variable.value.text;
    }
    value = {.kind = variable.type == "Json" ? JuelValue::Kind::spin : JuelValue::Kind::collection, .tree = parsed_};
    if (variable.type != "Json") value = value.unwrapped();
  } else if (value = JuelValue::of_scalar(variable.value); !value.is_null()) {
    if (variable.type == "Double") value = JuelValue::of_real(PAWL_TRY(value.to_real()));
    if (variable.type == "Date") value = JuelValue::of_date(time_spelled(value.text).value_or(Instant{}));
    if (variable.type == "Object" || variable.type == "Bytes") value.kind = JuelValue::Kind::opaque;
  }
  value.origin = &variable;
  return value;
}

Result<Expression> Expression::parse(std::string_view text) {
  Expression expression;
  expression.source_ = text;
  JuelTerm whole{.kind = JuelTerm::Kind::concatenation};
  do {
    if (!opens_expression(text)) {
      whole.operands.push_back(take_plain_text(text));
      continue;
    }
    text.remove_prefix(2);
    const Result<std::vector<JuelLexeme>> lexemes = take_juel_lexemes(text);
    Result<JuelTerm> term = lexemes ? parse_juel(*lexemes) : Failure{lexemes.error()};
    if (!term) return failed_expression(expression.source_, term.error());
    whole.operands.push_back(std::move(*term));
  } while (!text.empty());
  expression.root_ =
      std::make_shared<const JuelTerm>(std::move(whole.operands.size() == 1 ? whole.operands[0] : whole));
  return expression;
}

std::optional<std::string> Expression::constant() const {
  return root_ && root_->kind == JuelTerm::Kind::text ? std::optional{root_->literal.text} : std::nullopt;
}

std::optional<std::string> Expression::identifier() const {
  return root_ && root_->kind == JuelTerm::Kind::identifier ? std::optional{root_->name} : std::nullopt;
}

Result<JuelValue> Expression::value(JuelScope& scope) const {
  if (!root_) return JuelValue{};
  Result<JuelValue> result = evaluate_term(*root_, scope);
  if (!result) return failed_expression(source_, std::move(result).error());
  return result;
}

Result<std::string> Expression::text(JuelScope& scope) const { return PAWL_TRY(value(scope)).unwrapped().to_text(); }

Result<bool> Expression::holds(JuelScope& scope) const {
  const JuelValue result = PAWL_TRY(value(scope)).unwrapped();
  if (result.kind == JuelValue::Kind::boolean) return result.whole != 0;
  return failed_expression(source_, retry(fmt::format("it gives {}, not a Boolean", result.kind_name())).error());
}

}  // namespace pawl::detail
