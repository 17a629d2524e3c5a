#include "store/sql_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr auto npos = std::string_view::npos;

std::size_t word_size(std::string_view text) { return std::ranges::find_if_not(text, is_word) - text.begin(); }

std::size_t through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == npos ? text.size() : at + closer.size();
}

std::size_t comment_size(std::string_view text, Dialect dialect) {
  if (text.starts_with("--")) return through(text, "\n", 2);
  if (!text.starts_with("/*")) return 0;
  std::size_t at = 2;
  for (std::size_t depth = 1; depth > 0 && at < text.size();) {
    const bool opens = dialect == Dialect::postgres && text.substr(at).starts_with("/*");
    const bool closes = text.substr(at).starts_with("*/");
    if (opens) ++depth;
    if (closes) --depth;
    at += opens || closes ? 2 : 1;
  }
  return at;
}

// A doubled quote simply makes two tokens.
std::size_t token_size(std::string_view text, Dialect dialect) {
  const char c = text.front();
  if (c == '\'' || c == '"') return through(text, text.substr(0, 1), 1);
  if (dialect == Dialect::sqlite) {
    if (c == '`' || c == '[') return through(text, c == '[' ? "]" : "`", 1);
  } else if (same_letters(text.substr(0, 2), "e'")) {
    std::size_t at = 2;
    while (at < text.size() && (text[at] != '\'' || text.substr(at).starts_with("''"))) {
      at += text[at] == '\\' || text[at] == '\'' ? 2 : 1;
    }
    return std::min(at + 1, text.size());
  } else if (c == '$') {
    const std::size_t tag = word_size(text.substr(1)) + 2;
    if (tag <= text.size() && text[tag - 1] == '$') return through(text, text.substr(0, tag), tag);
  }
  return text.starts_with("::") ? 2 : std::max<std::size_t>(1, word_size(text));
}

bool controls_transaction(std::string_view first_word) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{"abort", "begin", "commit", "end", "prepare",
                                                                     "release", "rollback", "savepoint", "start"},
                             [first_word](std::string_view word) { return same_letters(word, first_word); });
}

}  // namespace

std::string quote_name(std::string_view name, Dialect dialect) {
  const bool folds = dialect == Dialect::postgres && word_size(name) == name.size();
  return quote_stored_name(folds ? lower(name) : name);
}

std::string quote_stored_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string quote_table(std::string_view name, Dialect dialect) {
  const std::size_t dot = dialect == Dialect::postgres ? name.find('.') : npos;
  if (dot == npos) return quote_name(name, dialect);
  return quote_name(name.substr(0, dot), dialect) + "." + quote_name(name.substr(dot + 1), dialect);
}

std::string column_list(const Columns& columns, Dialect dialect) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(quote_name(column.name, dialect));
  return join(names);
}

std::string_view sql_type(const Column& column, Dialect dialect) {
  const bool sqlite = dialect == Dialect::sqlite;
  if (column.binary) return sqlite ? "blob" : "bytea";
  switch (column.type) {
    case Type::text: return "text";
    case Type::integer: return sqlite ? "int" : "bigint";
    case Type::real: return sqlite ? "real" : "double precision";
    case Type::decimal: return sqlite ? "text" : "numeric";
    case Type::boolean: return sqlite ? "int" : "boolean";
    case Type::timestamp: return sqlite ? "text" : "timestamp with time zone";
    case Type::date: return sqlite ? "text" : "date";
    case Type::json: return sqlite ? "text" : "jsonb";
  }
  std::unreachable();
}

std::string column_definitions(const Columns& columns, Dialect dialect) {
  std::vector<std::string> definitions;
  for (const Column& column : columns) {
    definitions.push_back(fmt::format("{} {}", quote_name(column.name, dialect), sql_type(column, dialect)));
  }
  return join(definitions);
}

bool mentions(std::string_view sql, std::string_view name) {
  const std::string text = " " + lower(sql) + " ";
  const std::string word = lower(name);
  for (std::size_t at = 1; (at = text.find(word, at)) != npos; ++at) {
    if (!is_word(text[at - 1]) && !is_word(text[at + word.size()])) return true;
  }
  return false;
}

Relation narrow(Relation relation, std::string name, std::string_view sql, bool keep_fields) {
  const Column first = relation.columns.front();
  relation.name = std::move(name);
  std::erase_if(relation.columns, [&](const Column& column) {
    return (!keep_fields || column.origin != Origin::field) && !mentions(sql, column.name);
  });
  if (relation.columns.empty()) relation.columns.push_back(first);
  return relation;
}

Sql surround(std::string_view before, Sql inner, std::string_view after) {
  inner.text = fmt::format("{}{}\n{}", before, inner.text, after);  // The line end closes a comment.
  return inner;
}

Failure locate(Error error, const Sql& sql, std::size_t offset) {
  if (!sql.file.empty() && error.outcome != Outcome::unavailable) {
    const auto line = sql.line + std::ranges::count(std::string_view{sql.text}.substr(0, offset), '\n');
    error.message = fmt::format("{}:{}: {}", sql.file, line, error.message);
  }
  return Failure{std::move(error)};
}

Failure read_only_refused() { return fatal("this can only read the store; change it with the database's own client"); }

Failure transaction_control_refused() {
  return fatal(
      "Pawl begins and ends the transaction itself; remove BEGIN, COMMIT, ROLLBACK and SAVEPOINT from the SQL");
}

Result<std::vector<Statement>> split_statements(const Sql& sql, Dialect dialect, const Relation* relation) {
  std::vector<Statement> statements;
  bool open = false;
  for (std::size_t at = 0, size = 0; at < sql.text.size(); at += size) {
    const std::string_view rest = std::string_view{sql.text}.substr(at);
    const std::size_t comment = comment_size(rest, dialect);
    size = comment > 0 ? comment : token_size(rest, dialect);
    const std::string_view token = rest.substr(0, size);
    if (token == ";") open = false;
    if (!open && (token == ";" || comment > 0 || is_space(token.front()))) continue;
    if (!std::exchange(open, true))
      statements.push_back({.offset = at, .controls_transaction = controls_transaction(token)});

    Statement& statement = statements.back();
    const bool parameter = relation != nullptr && token == ":" && rest.size() > 1 && !is_digit(rest[1]) &&
                           (is_word(rest[1]) || rest[1] == '"');
    const bool foreign = dialect == Dialect::sqlite ? token == "?" || token == "@" || token == "$" : token == "$";
    if (relation != nullptr && foreign)
      return locate(fatal("write a parameter as :name, with a field's name").error(), sql, at);
    if (!parameter) {
      statement.text += token;
      continue;
    }
    size = 1 + token_size(rest.substr(1), dialect);
    const bool quoted = size > 2 && rest[1] == '"' && rest[size - 1] == '"';
    const std::string_view name = quoted ? rest.substr(2, size - 3) : rest.substr(1, size - 1);
    const Column* column = relation->find(name);
    if (column == nullptr) {
      return locate(fatal(fmt::format("the parameter :{} is not one of the `fields`{}", name,
                                      did_you_mean(name, relation->names())))
                        .error(),
                    sql, at);
    }
    statement.parameters.push_back(*column);
    statement.text += fmt::format("${}", statement.parameters.size());
  }
  return statements;
}

}  // namespace pawl::detail
