#include <fmt/core.h>

#include <array>
#include <charconv>

#include "bpmn/juel/term.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

// The longer ones come first.
constexpr std::array<std::string_view, 22> juel_symbols{"&&", "||", "==", "!=", "<=", ">=", "<", ">", "!", "+", "-",
                                                        "*",  "/",  "%",  "?",  ":",  ".",  ",", "(", ")", "[", "]"};

JuelLexeme cut_lexeme(std::string_view& rest, std::size_t size, JuelLexeme::Kind kind, JuelValue literal = {}) {
  JuelLexeme lexeme{.kind = kind, .text = rest.substr(0, size), .literal = std::move(literal)};
  rest.remove_prefix(size);
  return lexeme;
}

Result<JuelLexeme> take_quoted_lexeme(std::string_view& rest) {
  std::string text;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == rest.front()) return cut_lexeme(rest, at + 1, JuelLexeme::Kind::literal, JuelValue::of_text(text));
    if (rest[at] == '\\' && at + 1 < rest.size()) {
      ++at;
      if (!std::string_view{"\\'\""}.contains(rest[at]))
        return reject("only a quote or a backslash may follow a backslash");
    }
    text += rest[at];
  }
  return reject("a quote is not closed");
}

Result<JuelLexeme> take_number_lexeme(std::string_view& rest) {
  double real = 0;
  const auto as_real = std::from_chars(rest.data(), rest.data() + rest.size(), real);
  std::int64_t whole = 0;
  const auto as_whole = std::from_chars(rest.data(), rest.data() + rest.size(), whole);
  const bool is_whole = as_whole.ptr == as_real.ptr;
  if ((is_whole ? as_whole.ec : as_real.ec) != std::errc{}) return reject("a number is too large");
  return cut_lexeme(rest, as_real.ptr - rest.data(), JuelLexeme::Kind::literal,
                    is_whole ? JuelValue::of_long(whole) : JuelValue::of_real(real));
}

Result<JuelLexeme> take_lexeme(std::string_view& rest) {
  const char first = rest.front();
  if (first == '}') return cut_lexeme(rest, 1, JuelLexeme::Kind::end);
  if (first == '"' || first == '\'') return take_quoted_lexeme(rest);
  if (is_digit(first) || (first == '.' && rest.size() > 1 && is_digit(rest[1]))) return take_number_lexeme(rest);
  std::size_t size = 0;
  while (size < rest.size() && (is_word(rest[size]) || rest[size] == '$')) ++size;
  const std::string_view word = rest.substr(0, size);
  if (word == "null") return cut_lexeme(rest, size, JuelLexeme::Kind::literal);
  if (word == "true" || word == "false")
    return cut_lexeme(rest, size, JuelLexeme::Kind::literal, JuelValue::of_boolean(word == "true"));
  if (size > 0) return cut_lexeme(rest, size, JuelLexeme::Kind::word);
  for (const std::string_view symbol : juel_symbols) {
    if (rest.starts_with(symbol)) return cut_lexeme(rest, symbol.size(), JuelLexeme::Kind::symbol);
  }
  return reject(
      fmt::format("\"{}\" is out of place{}", printable(rest.substr(0, 1)), first == '=' ? "; compare with ==" : ""));
}

}  // namespace

Result<std::vector<JuelLexeme>> take_juel_lexemes(std::string_view& rest) {
  const std::size_t size_before = rest.size();
  std::vector<JuelLexeme> lexemes;
  while (lexemes.empty() || lexemes.back().kind != JuelLexeme::Kind::end) {
    while (!rest.empty() && is_space(rest.front())) rest.remove_prefix(1);
    if (rest.empty()) return reject("the closing brace is missing");
    lexemes.push_back(PAWL_TRY(take_lexeme(rest)));
    if (size_before - rest.size() > bpmn_limits::expression_bytes)
      return reject(fmt::format("it is longer than {} bytes; compute it in a task", bpmn_limits::expression_bytes));
  }
  return lexemes;
}

}  // namespace pawl::detail
