#include "state/turns.hpp"

#include <fmt/core.h>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view lock_name = "turns";

// BETWEEN keeps PostgreSQL's planner on the index of blocked rows.
constexpr std::string_view first_blocked = R"(
  FROM pawl_work WHERE state = 'blocked' AND exclusive_key BETWEEN k AND k
  ORDER BY exclusive_key, precedence DESC, id LIMIT 1)";

// Runs `sql`, in which {keys} is a table of the keys as the column k, and $1 is taken.
Result<Table> for_keys(Tx& tx, const Keys& keys, std::string_view sql, const Values& others) {
  const bool sqlite = tx.dialect() == Dialect::sqlite;
  const std::string text = fmt::format(
      fmt::runtime(sql), fmt::arg("keys", sqlite ? "(SELECT $1 AS k) AS keys" : "unnest(CAST($1 AS text[])) AS k"),
      fmt::arg("among", sqlite ? "IN (" : "= ANY (ARRAY("), fmt::arg("end", sqlite ? ")" : "))"),
      fmt::arg("first_blocked", first_blocked));
  Values parameters(1);
  parameters.insert(parameters.end(), others.begin(), others.end());
  Table all;
  if (sqlite) {  // It has no round trips to save, and its keys may be any bytes.
    for (const std::string& key : keys) {
      parameters[0] = key;
      for (Values& row : PAWL_TRY(tx.indexed(text, parameters)).rows) all.rows.push_back(std::move(row));
    }
    return all;
  }
  std::string array;
  for (const std::string& key : keys) {
    array += array.empty() ? "{\"" : ",\"";
    for (const char c : key) array.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
    array += '"';
  }
  parameters[0] = array + "}";
  return keys.empty() ? all : tx.indexed(text, parameters);
}

}  // namespace

Result<> lock_turns(Tx& tx) { return tx.lock(lock_name); }
Result<bool> try_lock_turns(Tx& tx) { return tx.try_lock(lock_name); }

Result<bool> try_share_turns(Tx& tx) { return tx.try_share(lock_name); }

Keys keys_in(const Table& table) {
  Keys keys;
  for (const Values& row : table.rows) {
    if (!row[0].is_null()) keys.insert(row[0].text());
  }
  return keys;
}

Result<> pass_turns(Tx& tx, const Keys& keys, std::string_view own_queue) {
  // A job that is only ready yields to one that should go before it.
  PAWL_TRY(for_keys(tx, keys, R"(
    UPDATE pawl_work SET state = 'blocked', head = 0 WHERE id {among}
      SELECT (SELECT id FROM pawl_work AS holder WHERE head = 1 AND exclusive_key = k AND state || '' = 'ready' AND job = 1
              AND (SELECT precedence > holder.precedence OR (precedence = holder.precedence AND id < holder.id)
                   {first_blocked}))
      FROM {keys}{end} AND state || '' = 'ready')",
                    {}));
  const Table promoted = PAWL_TRY(for_keys(tx, keys, R"(
    UPDATE pawl_work SET head = 1, state = CASE WHEN job = 0 AND run_at > $2 THEN 'timer' ELSE 'ready' END
    WHERE id {among}
      SELECT (SELECT id {first_blocked}) FROM {keys}
      WHERE (SELECT id FROM pawl_work WHERE head = 1 AND exclusive_key = k) IS NULL{end}
    RETURNING pipeline)",
                                           {microseconds_of(tx.now())}));
  for (const std::string& queue : keys_in(promoted)) {
    if (queue != own_queue) PAWL_TRY(tx.announce(queue));
  }
  return {};
}

Result<Keys> held_turns(Tx& tx, const Keys& keys) {
  return keys_in(PAWL_TRY(for_keys(
      tx, keys,
      "SELECT k FROM {keys} WHERE (SELECT id FROM pawl_work WHERE head = 1 AND exclusive_key = k) IS NOT NULL", {})));
}

Result<Keys> vacant_turns(Tx& tx, const Keys& keys) {
  return keys_in(PAWL_TRY(for_keys(tx, keys, R"(
    SELECT k FROM {keys}
    WHERE (SELECT id FROM pawl_work WHERE head = 1 AND exclusive_key = k) IS NULL AND (SELECT id {first_blocked}) IS NULL)",
                                   {})));
}

std::string turn_of(std::string_view pipeline, std::string_view lane) {
  return hex(view(hash128(fmt::format("{}:{}", pipeline, lane))));
}

}  // namespace pawl::detail
