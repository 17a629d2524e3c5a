#include <gtest/gtest.h>

#include "bpmn/juel/expression.hpp"
#include "support/bpmn_driver.hpp"

namespace pawl::detail {
namespace {

class SampleScope final : public JuelScope {
 public:
  SampleScope() : JuelScope{std::chrono::sys_days{std::chrono::year{2024} / 1 / 31}} {}

  const Variable* find(const std::string& name, bool /*local*/) override {
    return variables_.contains(name) ? &variables_[name] : nullptr;
  }
  std::string fact(Fact fact) override { return fact == Fact::business_key ? "case-7" : ""; }

 private:
  Variables variables_ = plain_variables(R"({"n": 3, "word": "Grüße", "yes": true, "nothing": null, "list": [1, "b"],
      "order": {"total": 2.5, "tags": [], "buyer": {"name": "Ann"}}, "raw": "{\"a\": [true]}"})");
};

// "TYPE VALUE", or the failure.
std::string juel_result(const std::string& text) {
  const Result<Expression> expression = Expression::parse(text);
  if (!expression) return "refused: " + expression.error().message;
  SampleScope scope;
  const Result<JuelValue> value = expression->value(scope);
  const Result<Variable> variable = value ? value->to_variable() : Failure{value.error()};
  return variable ? variable->type + " " + variable->value.text : "failed: " + variable.error().message;
}

void expect_juel(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [text, expected] : cases) EXPECT_EQ(juel_result(text), expected) << text;
}

void expect_all_true(std::initializer_list<const char*> conditions) {
  for (const std::string condition : conditions)
    EXPECT_EQ(juel_result("${" + condition + "}"), "Boolean true") << condition;
}

TEST(Juel, AnExpressionAloneKeepsItsTypeAndATemplateIsText) {
  expect_juel({{"${n}", "Integer 3"},
               {"#{n + 1}", "Long 4"},
               {"${n} of ${nothing}${order.total}", "String 3 of 2.5"},
               {"${list}", R"(Json [1,"b"])"},
               {R"(\${n} ${'}'})", "String ${n} }"},
               {"${nothing}", "Null "},
               {"", "String "}});
}

TEST(Juel, ArithmeticIsJavas) {
  expect_juel({{"${1 + 2 * 3 - -4}", "Long 11"},
               {"${10 - 3 - 2}", "Long 5"},
               {"${6 div 3}", "Double 2.0"},
               {"${-7 mod 4}", "Long -3"},
               {"${'1.5' + n}", "Double 4.5"},
               {"${nothing + 1}", "Long 1"},
               {"${1e3 * 12345}", "Double 1.2345E7"},
               {"${9223372036854775807 + 1}", "Long -9223372036854775808"},
               {"${1 % 0}", "failed: ${1 % 0}: it divides by zero"},
               {"${1 / 0}", "failed: the result is not a finite number"}});
}

TEST(Juel, ComparisonsCoerceAsJuelDoes) {
  expect_all_true({"n == '3'", "n eq 3.0", "'10' gt 9", "'10' lt '9'", "yes == 'TRUE'", "nothing ne 0",
                   "!(nothing < 1)", "nothing <= null", "not nothing", "n ge 3 and n le 3 or missing",
                   "n > 5 ? false : n > 2 ? true : false",
                   "empty nothing && empty '' && empty order.tags && !empty list && !empty 0", "empty order.no.such"});
}

TEST(Juel, ItReadsJsonByMemberIndexAndMethod) {
  expect_all_true({"order.buyer.name == 'Ann'", "order['total'] > 2", "list[1] == 'b' && list[2] == null",
                   "list.contains(1) && !list.contains('1')", "list.size() == 2", "order.containsKey('tags')",
                   "order.get('buyer').keySet()[0] == 'name'", "S(raw).prop('a').elements().get(0).boolValue()",
                   "order.prop('total').numberValue() == 2.5", "!order.hasProp('x')", "JSON(raw).prop('a').isArray()",
                   "order.prop('buyer').prop('name').stringValue().equals('Ann')"});
}

TEST(Juel, TextMethodsCountCharactersNotBytes) {
  expect_all_true({"word.length() == 5", "word.substring(2, 4) == 'üß'", "word.indexOf('e') == 4",
                   "word.startsWith('Gr')", "' a '.trim().toUpperCase().concat('b') == 'Ab'",
                   "'a.b.'.split('\\\\.').size() == 2", "'aXa'.replace('a', 'bb').equalsIgnoreCase('bbxbb')"});
}

TEST(Juel, DatesMoveByTheCalendar) {
  expect_juel({{"${dateTime().plusMonths(1).minusHours(1).toDate()}", "Date 2024-02-28T23:00:00.000+0000"},
               {"${now().before(dateTime().plusSeconds(1))}", "Boolean true"}});
  EXPECT_TRUE(juel_result("${dateTime().plusYears(9223372036854775807)}").starts_with("failed"));
}

TEST(Juel, AnUnknownVariableFailsUnlessTheExecutionIsAsked) {
  expect_juel({{"${empty missing}", R"(failed: ${empty missing}: there is no variable "missing")"}});
  expect_all_true({"execution.getVariable('missing') == null", "execution.hasVariable('nothing')",
                   "execution.processBusinessKey == execution.getProcessInstance().getBusinessKey()"});
}

TEST(Juel, AFailureQuotesNoValue) {
  expect_juel({{"${word + 1}", "failed: ${word + 1}: text cannot be read as a number"}});
}

TEST(Juel, WhatNeedsJavaOrIsMalformedIsRefusedWhenParsed) {
  for (const char* text : {"${mailer.send(n)}", "${list.contains(execution)}", "${execution}", "${execution.tenantId}",
                           "${currentUser()}", "${n = 1}", "${n", "${}", "${'a}", "${n n}", "${(n}", "${n ? 1}",
                           "${list[}", "${n.}", "${and}", "${word.substring()}", "${99999999999999999999}"}) {
    EXPECT_TRUE(juel_result(text).starts_with("refused")) << text << " gives " << juel_result(text);
  }
}

TEST(Juel, HugeExpressionsAreRefused) {
  std::string chain = "1";
  for (int i = 0; i < 3000; ++i) chain += "+1";
  for (const std::string& inside :
       {chain, std::string(4000, '('), std::string(8000, '!') + "n", "'" + std::string(9000, 'a') + "'"})
    EXPECT_TRUE(juel_result("${" + inside + "}").starts_with("refused"));
}

std::string through_rest(const std::string& typed) {
  const Result<Variable> variable = variable_from_rest(JsonTree::parse(typed).value());
  return variable ? variable->type + " " + variable->value.json() : variable.error().message;
}

TEST(ProcessVariables, TheyAreReadAsTheStockClientsWriteThem) {
  EXPECT_EQ(through_rest(R"({"type": "integer", "value": "3"})"), "Integer 3");
  EXPECT_EQ(through_rest(R"({"type": null, "value": 3000000000})"), "Long 3000000000");
  EXPECT_EQ(through_rest(R"({"value": {"a": 1}})"), R"(Json "{\"a\":1}")");
  EXPECT_EQ(through_rest(R"({"type": "date", "value": "2026-03-01T09:30:00.000+0200"})"),
            R"(Date "2026-03-01T07:30:00.000+0000")");
  EXPECT_EQ(through_rest(R"({"type": "Integer", "value": 3000000000})"), "the value is not of the type Integer");
  EXPECT_EQ(through_rest(R"({"type": "Json", "value": "{"})"), "the value is not valid JSON");
}

}  // namespace
}  // namespace pawl::detail
