#include "views/sums.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

__extension__ using Wide = __int128;

// SQLite's sum() fails past 64 bits, so the halves of the integers are summed apart.
constexpr std::string_view sqlite_parts = R"(
  sum(CASE typeof({0}) WHEN 'integer' THEN {0} >> 32 END) AS high{1},
  sum(CASE typeof({0}) WHEN 'integer' THEN {0} & 4294967295 END) AS low{1},
  sum(CASE WHEN typeof({0}) IN ('real', 'text') THEN {0} + 0.0 END) AS rest{1})";

Value number(Wide whole, double rest, bool exact) {
  // Digits past the fifteenth would only show the order of the additions.
  return exact ? Value{Decimal{fmt::format("{}", whole)}}
               : Value{Value{fmt::format("{:.15g}", static_cast<double>(whole) + rest)}.real()};
}

ColumnSum sum_of_parts(std::span<const Value> old, std::span<const Value> next) {
  const auto whole = [](std::span<const Value> parts) {
    return (Wide{parts[0].integer()} * (Wide{1} << 32U)) + parts[1].integer();
  };
  const bool exact = old[2].is_null() && next[2].is_null();
  ColumnSum sum{.old = number(whole(old), old[2].real(), exact), .next = number(whole(next), next[2].real(), exact)};
  if (exact) {
    sum.change = number(whole(next) - whole(old), 0, true);
  } else {
    const double size = std::max({std::abs(sum.old.real()), std::abs(sum.next.real()), 1e-300});
    const int decimals = std::clamp(14 - static_cast<int>(std::log10(std::min(size, 1e300))), 0, 320);
    sum.change = Value{fmt::format("{:.{}f}", sum.next.real() - sum.old.real(), decimals)}.real();
  }
  return sum;
}

}  // namespace

bool holds_numbers(const ColumnInfo& column, Dialect dialect) {
  const std::string type = lower(column.type);
  if (dialect == Dialect::sqlite) {
    return type.empty() || std::ranges::any_of(std::array{"int", "real", "floa", "doub", "num", "dec"},
                                               [&type](const char* part) { return type.contains(part); });
  }
  const std::array types{"smallint", "integer", "bigint", "real", "double precision", "numeric"};
  return !type.ends_with(']') && std::ranges::count(types, type.substr(0, type.find('('))) > 0;
}

Result<std::vector<ColumnSum>> sum_columns(Tx& tx, const std::array<std::string, 2>& tables,
                                           const std::vector<std::string>& columns) {
  std::vector<ColumnSum> sums;
  if (columns.empty()) return sums;
  const bool sqlite = tx.dialect() == Dialect::sqlite;
  std::vector<std::string> totals;
  std::vector<std::string> results;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    totals.push_back(fmt::format(fmt::runtime(sqlite ? sqlite_parts : "coalesce(sum(CAST({0} AS numeric)), 0) AS s{1}"),
                                 quote_stored_name(columns[i]), i));
    results.push_back(fmt::format(fmt::runtime(sqlite ? "o.high{0}, o.low{0}, o.rest{0}, n.high{0}, n.low{0}, n.rest{0}"
                                                      : "o.s{0}, n.s{0}, n.s{0} - o.s{0}"),
                                  i));
  }
  const Table table = PAWL_TRY(
      tx.query(fmt::format("SELECT {0} FROM (SELECT {1} FROM {2}) AS o, (SELECT {1} FROM {3}) AS n", join(results),
                           join(totals), quote_table(tables[0], tx.dialect()), quote_table(tables[1], tx.dialect()))));
  for (std::span<const Value> row = table.rows.at(0); const std::string& column : columns) {
    sums.push_back(sqlite ? sum_of_parts(row.first(3), row.subspan(3, 3))
                          : ColumnSum{.old = row[0], .next = row[1], .change = row[2]});
    sums.back().column = column;
    row = row.subspan(sqlite ? 6 : 3);
  }
  return sums;
}

}  // namespace pawl::detail
