#include "store/postgres/wire.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

// Fixed in PostgreSQL's catalog pg_type.
enum TypeOid : std::uint16_t {
  bool_oid = 16,
  bytea_oid = 17,
  int8_oid = 20,
  int2_oid = 21,
  int4_oid = 23,
  text_oid = 25,
  float4_oid = 700,
  float8_oid = 701,
  date_oid = 1082,
  timestamptz_oid = 1184,
  numeric_oid = 1700,
  jsonb_oid = 3802
};

std::string field_of(const PgResult& result, int code) {
  const char* text = PQresultErrorField(result.get(), code);
  return text != nullptr ? text : "";
}

bool starts_with_any(std::string_view state, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [state](std::string_view prefix) { return state.starts_with(prefix); });
}

std::string one_line(std::string_view text) {
  std::string line;
  for (const char c : trim(text)) {
    if (!is_space(c) || !line.ends_with(' ')) line += is_space(c) ? ' ' : c;
  }
  return line;
}

Value value_at(const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) return {};
  const char* text = PQgetvalue(result, row, column);
  switch (PQftype(result, column)) {
    case bool_oid: return *text == 't';
    case int2_oid:
    case int4_oid:
    case int8_oid: return std::strtoll(text, nullptr, 10);
    case float4_oid:
    case float8_oid: return Value{text}.real();
    case numeric_oid: return Decimal{text};
    case bytea_oid: {
      std::size_t size = 0;
      const Owned<unsigned char, PQfreemem> bytes{PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size)};
      return Bytes{{bytes.get(), bytes.get() + size}};
    }
    default: return text;
  }
}

bool escapes_nul(std::string_view json) {
  for (std::size_t at = 0; (at = json.find('\\', at)) != std::string_view::npos; at += 2) {
    if (json.substr(at).starts_with("\\u0000")) return true;
  }
  return false;
}

}  // namespace

Result<> check_storable(const Column& column, std::string_view text) {
  if (!text.contains('\0') && (column.type != Type::json || !escapes_nul(text))) return {};
  return reject(fmt::format("field \"{}\": PostgreSQL cannot store the character NUL", column.name));
}

bool succeeded(const PgResult& result) {
  const ExecStatusType status = PQresultStatus(result.get());
  return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY;
}

Error postgres_error(PGconn* connection, const PgResult& result) {
  const std::string state = field_of(result, PG_DIAG_SQLSTATE);
  const std::string message = field_of(result, PG_DIAG_MESSAGE_PRIMARY);
  if (state.empty() || PQstatus(connection) != CONNECTION_OK) {
    return store_down(one_line(PQerrorMessage(connection))).error();
  }
  if (state == "55P03" || state == "40P01") return lock_conflict("the store: " + message).error();
  // Connection, read-only, idle too long, refused, deadlock, full, locked, shutting down, I/O.
  if (starts_with_any(state, {"08", "25006", "25P03", "28", "40", "53", "55006", "57", "58"})) {
    return store_down(message).error();
  }
  // A broken constraint's message names no value. Its detail does, as may the message of any other data error.
  if (state.starts_with("23")) return reject(message, field_of(result, PG_DIAG_MESSAGE_DETAIL)).error();
  // PostgreSQL leaves most later classes, and P0, to errors that users raise. A text search query that does
  // not parse is a value, although its code says syntax.
  const bool users_own = state.front() >= 'I'
                             ? !state.starts_with("XX")
                             : state.front() >= '6' && state.front() <= '9' && !state.starts_with("72");
  if (starts_with_any(state, {"21", "22", "27", "38", "44", "45", "54"}) || users_own ||
      message.starts_with("syntax error in ts")) {
    return reject("the SQL failed on the data with SQLSTATE " + state, message).error();
  }
  if (state == "0A000" && message.contains("transaction commands")) return transaction_control_refused().error();
  const std::string hint = field_of(result, PG_DIAG_MESSAGE_HINT);
  return fatal(hint.empty() ? message : message + ". " + hint).error();
}

std::size_t error_offset(const PgResult& result, std::string_view sql) {
  const bool inner = field_of(result, PG_DIAG_INTERNAL_QUERY) == sql;
  // It counts characters, from 1.
  std::int64_t left = Value{field_of(result, inner ? PG_DIAG_INTERNAL_POSITION : PG_DIAG_STATEMENT_POSITION)}.integer();
  std::size_t offset = 0;
  for (; offset < sql.size(); ++offset) {
    if ((static_cast<unsigned char>(sql[offset]) & 0xC0U) != 0x80U && --left <= 0) break;
  }
  return offset;
}

Table to_table(const PgResult& result) {
  Table table;
  if (!std::string_view{PQcmdStatus(result.get())}.starts_with("SELECT"))
    table.changed = Value{PQcmdTuples(result.get())}.integer();
  const int columns = PQnfields(result.get());
  for (int column = 0; column < columns; ++column) table.columns.emplace_back(PQfname(result.get(), column));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    Values& values = table.rows.emplace_back();
    values.reserve(columns);
    for (int column = 0; column < columns; ++column) values.push_back(value_at(result.get(), row, column));
  }
  return table;
}

std::optional<std::vector<std::string>> await_notifications(PGconn* connection) {
  pollfd socket{.fd = PQsocket(connection), .events = POLLIN, .revents = 0};
  poll(&socket, 1, 1000);
  if (PQconsumeInput(connection) == 0) return std::nullopt;
  std::vector<std::string> payloads;
  while (const Owned<PGnotify, PQfreemem> notification{PQnotifies(connection)})
    payloads.emplace_back(notification->extra);
  return payloads;
}

Oid type_oid(Type type) {
  constexpr std::array oids{text_oid, int8_oid,        float8_oid, numeric_oid,
                            bool_oid, timestamptz_oid, date_oid,   jsonb_oid};
  return oids.at(std::to_underlying(type));
}

Result<> PgParameters::assign(const Values& values) {
  texts_.resize(values.size());
  pointers_.clear();
  for (const Value& value : values) {
    const auto* bytes = std::get_if<Bytes>(&value.variant());
    const std::string& text = texts_[pointers_.size()] = bytes != nullptr ? "\\x" + hex(bytes->data) : value.text();
    if (text.contains('\0')) return check_storable({.name = fmt::format("${}", pointers_.size() + 1)}, text);
    pointers_.push_back(value.is_null() ? nullptr : text.c_str());
  }
  return {};
}

Result<> PgParameters::assign(const Columns& columns, const Relation& relation, const Batch& batch, Row row) {
  texts_.resize(std::max(texts_.size(), columns.size()));
  pointers_.clear();
  for (const Column& column : columns) {
    const Cell cell = relation.at(batch, row, column, scratch_);
    std::string& text = texts_[pointers_.size()];
    text.clear();
    if (!cell.is_null()) append_text(text, cell, column.type);
    PAWL_TRY(check_storable(column, text));
    pointers_.push_back(cell.is_null() ? nullptr : text.c_str());
  }
  return {};
}

}  // namespace pawl::detail
