#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bpmn/juel/term.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

struct OperatorSpelling {
  std::string_view symbol;
  std::string_view word;
  JuelOperator operation;
  int strength;
};

constexpr int prefix_strength = 6;
constexpr std::array<OperatorSpelling, 16> operator_spellings{{
    {"||", "or", JuelOperator::either, 0},
    {"&&", "and", JuelOperator::both, 1},
    {"==", "eq", JuelOperator::equal, 2},
    {"!=", "ne", JuelOperator::unequal, 2},
    {"<", "lt", JuelOperator::less, 3},
    {">", "gt", JuelOperator::greater, 3},
    {"<=", "le", JuelOperator::at_most, 3},
    {">=", "ge", JuelOperator::at_least, 3},
    {"+", "+", JuelOperator::add, 4},
    {"-", "-", JuelOperator::subtract, 4},
    {"*", "*", JuelOperator::multiply, 5},
    {"/", "div", JuelOperator::divide, 5},
    {"%", "mod", JuelOperator::remainder, 5},
    {"-", "-", JuelOperator::negate, prefix_strength},
    {"!", "not", JuelOperator::invert, prefix_strength},
    {"empty", "empty", JuelOperator::empty, prefix_strength},
}};

constexpr std::array<std::pair<std::string_view, JuelScope::Fact>, 8> execution_facts{{
    {"businessKey", JuelScope::Fact::business_key},
    {"processBusinessKey", JuelScope::Fact::business_key},
    {"processInstance.businessKey", JuelScope::Fact::business_key},
    {"processInstanceId", JuelScope::Fact::instance},
    {"processInstance.id", JuelScope::Fact::instance},
    {"processDefinitionId", JuelScope::Fact::definition},
    {"currentActivityId", JuelScope::Fact::activity},
    {"currentActivityName", JuelScope::Fact::activity_name},
}};

Failure juel_nested_too_deeply() { return reject("it is nested too deeply; compute it in a task"); }

class JuelParser {
 public:
  explicit JuelParser(std::span<const JuelLexeme> lexemes) : rest_{lexemes} {}

  Result<JuelTerm> whole() {
    JuelTerm term = PAWL_TRY(choice());
    if (next().kind != JuelLexeme::Kind::end) return out_of_place();
    return term;
  }

 private:
  using Kind = JuelTerm::Kind;

  [[nodiscard]] const JuelLexeme& next() const { return rest_.front(); }
  const JuelLexeme& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }
  bool take(std::string_view symbol) { return next().text == symbol && !take().text.empty(); }
  [[nodiscard]] Failure out_of_place() const {
    return reject(fmt::format("\"{}\" is out of place", printable(next().text, 60)));
  }
  Result<> expect(std::string_view symbol) { return take(symbol) ? Result<>{} : out_of_place(); }
  Result<std::string> word() {
    if (next().kind != JuelLexeme::Kind::word) return out_of_place();
    return std::string{take().text};
  }
  [[nodiscard]] const OperatorSpelling* next_operator(bool prefix) const {
    for (const OperatorSpelling& spelling : operator_spellings) {
      if ((spelling.strength == prefix_strength) == prefix &&
          (next().text == spelling.symbol || next().text == spelling.word))
        return &spelling;
    }
    return nullptr;
  }

  static Result<> attach(JuelTerm& term, JuelTerm operand) {
    term.height = std::max(term.height, operand.height + 1);
    term.operands.push_back(std::move(operand));
    return term.height > bpmn_limits::expression_height ? juel_nested_too_deeply() : Result<>{};
  }
  // Makes `term` the first operand of `outer`, which takes its place.
  static Result<> wrap(JuelTerm& term, JuelTerm outer) { return attach(term, std::exchange(term, std::move(outer))); }

  Result<JuelTerm> choice() {
    if (++depth_ > bpmn_limits::expression_nesting) return juel_nested_too_deeply();
    JuelTerm term = PAWL_TRY(binary(0));
    if (take("?")) {
      PAWL_TRY(wrap(term, {.kind = Kind::choice}));
      PAWL_TRY(attach(term, PAWL_TRY(choice())));
      PAWL_TRY(expect(":"));
      PAWL_TRY(attach(term, PAWL_TRY(choice())));
    }
    --depth_;
    return term;
  }

  Result<JuelTerm> binary(int strength) {
    JuelTerm term = PAWL_TRY(unary());
    for (const auto* found = next_operator(false); found != nullptr && found->strength >= strength;
         found = next_operator(false)) {
      take();
      PAWL_TRY(wrap(term, {.kind = Kind::binary, .operation = found->operation}));
      PAWL_TRY(attach(term, PAWL_TRY(binary(found->strength + 1))));
    }
    return term;
  }

  Result<JuelTerm> unary() {
    std::vector<JuelOperator> prefixes;
    for (; next_operator(true) != nullptr; take()) prefixes.push_back(next_operator(true)->operation);
    JuelTerm term = PAWL_TRY(primary());
    while (next().text == "." || next().text == "[") PAWL_TRY(suffix(term));
    for (; !prefixes.empty(); prefixes.pop_back())
      PAWL_TRY(wrap(term, {.kind = Kind::unary, .operation = prefixes.back()}));
    return term;
  }

  Result<> suffix(JuelTerm& term) {
    if (take().text == "[") {
      PAWL_TRY(wrap(term, {.kind = Kind::member}));
      PAWL_TRY(attach(term, PAWL_TRY(choice())));
      return expect("]");
    }
    const std::string name = PAWL_TRY(word());
    if (!take("(")) {
      PAWL_TRY(wrap(term, {.kind = Kind::member}));
      return attach(term, {.literal = JuelValue::of_text(name)});
    }
    const auto needs_java = [&] {
      return reject(fmt::format(
          "{}() is a call into Java; do that work in an external task or a delegate, or read a JSON member as a.b",
          name));
    };
    if (next().text == "execution" && rest_[1].text != ".") return needs_java();
    PAWL_TRY(wrap(term, {.kind = Kind::method, .name = name}));
    PAWL_TRY(arguments(term));
    return is_juel_method(name, term.operands.size() - 1) ? Result<>{} : needs_java();
  }

  Result<> arguments(JuelTerm& call) {
    if (take(")")) return {};
    do {
      PAWL_TRY(attach(call, PAWL_TRY(choice())));
    } while (take(","));
    return expect(")");
  }

  Result<JuelTerm> primary() {
    if (next().kind == JuelLexeme::Kind::literal) return JuelTerm{.literal = take().literal};
    if (take("(")) {
      JuelTerm inner = PAWL_TRY(choice());
      PAWL_TRY(expect(")"));
      return inner;
    }
    if (next_operator(false) != nullptr) return out_of_place();
    JuelTerm term{.kind = Kind::identifier, .name = PAWL_TRY(word())};
    if (term.name == "execution") return execution();
    if (!take("(")) return term;
    term.kind = Kind::function;
    PAWL_TRY(arguments(term));
    if ((term.name == "now" || term.name == "dateTime") && term.operands.empty()) return term;
    if ((term.name == "S" || term.name == "JSON") && term.operands.size() == 1) return term;
    return reject(
        fmt::format("the function {}() is not supported; there are now(), dateTime(), S(x) and JSON(x)", term.name));
  }

  // `execution` is no value: what is asked of it is known here.
  Result<JuelTerm> execution() {
    std::string path;
    while ((path.empty() || path == "processInstance") && take(".")) {
      JuelTerm call{.kind = Kind::execution, .name = PAWL_TRY(word())};
      std::string name = call.name;
      if (take("(")) {
        PAWL_TRY(arguments(call));
        const std::string_view stem = std::string_view{name}.substr(0, name.size() - (name.ends_with("Local") ? 5 : 0));
        const std::size_t count = call.operands.size();
        if (path.empty() && (stem == "getVariable" || stem == "hasVariable") && count == 1) return call;
        if (path.empty() && stem == "setVariable" && count == 2) return call;
        const bool is_getter = count == 0 && name.starts_with("get") && name.size() > 3;
        name = is_getter ? lower(name.substr(3, 1)).append(name.substr(4)) : fmt::format("{}()", name);
      }
      path.append(path.empty() ? "" : ".").append(name);
    }
    for (const auto& [name, fact] : execution_facts) {
      if (name == path) return JuelTerm{.kind = Kind::fact, .fact = fact};
    }
    return reject(
        fmt::format("execution{}{} is not supported; there are getVariable, hasVariable, setVariable, "
                    "processBusinessKey and processInstanceId",
                    path.empty() ? " by itself" : ".", path));
  }

  std::span<const JuelLexeme> rest_;  // Never empty: its `end` is not taken.
  int depth_ = 0;
};

}  // namespace

Result<JuelTerm> parse_juel(std::span<const JuelLexeme> lexemes) { return JuelParser{lexemes}.whole(); }

}  // namespace pawl::detail
