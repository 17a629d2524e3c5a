#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <compare>

#include "bpmn/juel/term.hpp"
#include "core/check.hpp"

namespace pawl::detail {
namespace {

bool either_is(JuelValue::Kind kind, const JuelValue& left, const JuelValue& right) {
  return left.kind == kind || right.kind == kind;
}

bool computes_as_real(const JuelValue& value) {
  return value.kind == JuelValue::Kind::real ||
         (value.kind == JuelValue::Kind::text && value.text.find_first_of(".eE") != std::string::npos);
}

bool same_json(const JsonTree& left, const JsonTree& right) {
  if (left.kind != right.kind || left.text != right.text || left.children.size() != right.children.size()) return false;
  if (left.kind != JsonTree::Kind::object) return std::ranges::equal(left.children, right.children, same_json);
  return std::ranges::all_of(left.children, [&](const JsonTree& member) {
    const JsonTree* other = right.find(member.name);
    return other != nullptr && same_json(member, *other);
  });
}

// Neither is null. The first kind that either has decides what both are turned into.
Result<std::partial_ordering> juel_order(const JuelValue& left, const JuelValue& right) {
  using enum JuelValue::Kind;
  if (either_is(real, left, right)) return PAWL_TRY(left.to_real()) <=> PAWL_TRY(right.to_real());
  if (either_is(whole, left, right)) return PAWL_TRY(left.to_whole()) <=> PAWL_TRY(right.to_whole());
  if (either_is(text, left, right)) return left.to_text() <=> right.to_text();
  if (left.kind == right.kind && (left.kind == date || left.kind == boolean)) return left.whole <=> right.whole;
  return retry(fmt::format("{} cannot be compared with {}", left.kind_name(), right.kind_name()));
}

Result<bool> juel_equal(const JuelValue& left, const JuelValue& right) {
  using enum JuelValue::Kind;
  if (either_is(null, left, right)) return left.kind == right.kind;
  if (either_is(real, left, right) || either_is(whole, left, right))
    return std::is_eq(PAWL_TRY(juel_order(left, right)));
  if (either_is(boolean, left, right)) return PAWL_TRY(left.to_boolean()) == PAWL_TRY(right.to_boolean());
  if (either_is(text, left, right)) return left.to_text() == right.to_text();
  if (left.tree && right.tree) return same_json(*left.tree, *right.tree);
  return left.kind == right.kind && left.whole == right.whole && left.text == right.text;
}

Result<bool> juel_compare(JuelOperator operation, const JuelValue& left, const JuelValue& right) {
  using enum JuelOperator;
  if (operation == equal || operation == unequal) return PAWL_TRY(juel_equal(left, right)) == (operation == equal);
  const bool may_equal = operation == at_most || operation == at_least;
  if (left.is_null() || right.is_null()) return may_equal && left.kind == right.kind;
  const std::partial_ordering order = PAWL_TRY(juel_order(left, right));
  if (std::is_eq(order)) return may_equal;
  return operation == less || operation == at_most ? std::is_lt(order) : std::is_gt(order);
}

double real_arithmetic(JuelOperator operation, double left, double right) {
  switch (operation) {
    case JuelOperator::add: return left + right;
    case JuelOperator::subtract: return left - right;
    case JuelOperator::multiply: return left * right;
    case JuelOperator::divide: return left / right;
    default: return std::fmod(left, right);
  }
}

// It wraps around, as Java's does.
Result<std::int64_t> whole_arithmetic(JuelOperator operation, std::int64_t left, std::int64_t right) {
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  switch (operation) {
    case JuelOperator::add: return static_cast<std::int64_t>(a + b);
    case JuelOperator::subtract: return static_cast<std::int64_t>(a - b);
    case JuelOperator::multiply: return static_cast<std::int64_t>(a * b);
    default: break;
  }
  if (right == 0) return retry("it divides by zero");
  return right == -1 ? 0 : left % right;
}

}  // namespace

Result<JuelValue> apply_juel_operator(JuelOperator operation, const JuelValue& operand) {
  if (operation == JuelOperator::invert) return JuelValue::of_boolean(!PAWL_TRY(operand.to_boolean()));
  if (operation == JuelOperator::negate)
    return apply_juel_operator(JuelOperator::multiply, operand, JuelValue::of_long(-1));
  if (operand.tree) return JuelValue::of_boolean(operand.tree->children.empty());
  return JuelValue::of_boolean(operand.is_null() || (operand.kind == JuelValue::Kind::text && operand.text.empty()));
}

Result<JuelValue> apply_juel_operator(JuelOperator operation, const JuelValue& left, const JuelValue& right) {
  if (operation < JuelOperator::add) return JuelValue::of_boolean(PAWL_TRY(juel_compare(operation, left, right)));
  if (left.is_null() && right.is_null()) return JuelValue::of_long(0);
  if (operation == JuelOperator::divide || computes_as_real(left) || computes_as_real(right)) {
    const double first = PAWL_TRY(left.to_real());
    return JuelValue::of_real(real_arithmetic(operation, first, PAWL_TRY(right.to_real())));
  }
  const std::int64_t first = PAWL_TRY(left.to_whole());
  const std::int64_t second = PAWL_TRY(right.to_whole());
  return JuelValue::of_long(PAWL_TRY(whole_arithmetic(operation, first, second)));
}

}  // namespace pawl::detail
