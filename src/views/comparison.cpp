#include "views/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "store/sql_text.hpp"
#include "views/sums.hpp"

namespace pawl::detail {
namespace {

// A column that both tables have.
struct SharedColumn {
  std::string name;
  bool numeric = false;
  bool boolean = false;
  bool in_key = false;
};

class Comparer {
 public:
  Comparer(Tx& tx, const ComparisonTerms& terms) : tx_{tx}, terms_{terms} {}

  Result<Comparison> compare() {
    PAWL_TRY(find_columns());
    PAWL_TRY(count());
    std::vector<std::string> numbers;
    for (const SharedColumn& column : columns_) {
      if (column.numeric && (!column.in_key || whole_rows_)) numbers.push_back(column.name);
    }
    result_.sums = PAWL_TRY(sum_columns(tx_, {terms_.old_table, terms_.new_table}, numbers));
    if (terms_.samples > 0 && result_.only_old + result_.only_new + result_.changed > 0) PAWL_TRY(sample());
    return std::move(result_);
  }

 private:
  Result<> find_columns() {
    const ColumnInfos old = PAWL_TRY(tx_.columns_of(terms_.old_table));
    const ColumnInfos next = PAWL_TRY(tx_.columns_of(terms_.new_table));
    if (old.empty() || next.empty())
      return missing(fmt::format("table \"{}\"", old.empty() ? terms_.old_table : terms_.new_table));
    result_.columns = column_changes(old, next, tx_.dialect());
    std::vector<std::string> names;
    for (const ColumnInfo& column : old) {
      if (std::ranges::count(result_.columns.removed, column.name) > 0) continue;
      const ColumnInfo& twin = *find_column(next, column.name);
      const bool decimal = tx_.dialect() == Dialect::sqlite && is_among(terms_.decimals, column.name);
      names.push_back(column.name);
      columns_.push_back(
          {.name = column.name,
           .numeric = decimal || (holds_numbers(column, tx_.dialect()) && holds_numbers(twin, tx_.dialect())),
           .boolean = column.type == "boolean" && twin.type == "boolean"});
    }
    if (names.empty()) return fatal("the two tables have no column in common");
    return choose_key(names);
  }

  Result<> choose_key(const std::vector<std::string>& shared) {
    for (const std::string& name : terms_.key) {
      if (is_among(shared, name)) continue;
      return fatal(fmt::format(R"(the view's `key` names "{}", which is not a column of both tables{})",
                               printable(name), did_you_mean(name, shared)));
    }
    std::vector<std::string> key = terms_.key.empty() ? PAWL_TRY(tx_.primary_key_of(terms_.new_table)) : terms_.key;
    whole_rows_ =
        key.empty() || !std::ranges::all_of(key, [&](const std::string& name) { return is_among(shared, name); });
    for (SharedColumn& column : columns_) {
      column.in_key = whole_rows_ || is_among(key, column.name);
      (column.in_key ? result_.key : result_.others).push_back(column.name);
    }
    return {};
  }

  // Not all of PostgreSQL's types can be compared, but all have a text.
  [[nodiscard]] std::string comparable(const SharedColumn& column) const {
    const std::string name = quote_stored_name(column.name);
    if (tx_.dialect() == Dialect::sqlite) return name + " COLLATE BINARY";
    return column.numeric ? name : fmt::format(R"(CAST({} AS text) COLLATE "C")", name);
  }

  // Joins `pattern` for the key's columns or for the others, with each one's alias in it.
  [[nodiscard]] std::string each(bool of_key, std::string_view pattern = "{}") const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].in_key == of_key) parts.push_back(fmt::format(fmt::runtime(pattern), fmt::format("c{}", i)));
    }
    return join(parts);
  }

  // Each distinct row, with how often each table has it: `o` and `n`.
  [[nodiscard]] std::string tally() const {
    std::vector<std::string> values;
    std::vector<std::string> aliases;
    for (const SharedColumn& column : columns_) {
      aliases.push_back(fmt::format("c{}", aliases.size()));
      values.push_back(comparable(column) + " AS " + aliases.back());
    }
    return fmt::format(R"(
      SELECT {0}, count(*) - sum(side) AS o, sum(side) AS n
      FROM (SELECT 0 AS side, {1} FROM {2} UNION ALL SELECT 1, {1} FROM {3}) AS both_sides GROUP BY {0})",
                       join(aliases), join(values), quote_table(terms_.old_table, tx_.dialect()),
                       quote_table(terms_.new_table, tx_.dialect()));
  }

  Result<> count() {
    const Table totals = PAWL_TRY(tx_.query(fmt::format(R"(
      SELECT CAST(sum(o) AS bigint), CAST(sum(n) AS bigint), CAST(sum(same) AS bigint),
             CAST(sum(CASE WHEN o < n THEN o ELSE n END) AS bigint)
      FROM (SELECT sum(o) AS o, sum(n) AS n, sum(CASE WHEN o < n THEN o ELSE n END) AS same
            FROM ({}) AS tally GROUP BY {}) AS by_key)",
                                                        tally(), each(true))));
    const Values& row = totals.rows.at(0);
    const std::int64_t paired = row[3].integer();
    result_.only_old = row[0].integer() - paired;
    result_.only_new = row[1].integer() - paired;
    result_.same = row[2].integer();
    result_.changed = paired - result_.same;
    return {};
  }

  Result<> sample() {
    const std::string sides = result_.others.empty() ? ""
                                                     : ", " + each(false, "max(CASE WHEN o > n THEN {} END)") + ", " +
                                                           each(false, "max(CASE WHEN n > o THEN {} END)");
    const Table table = PAWL_TRY(tx_.query(fmt::format(R"(
      SELECT max(CASE WHEN o > n THEN 1 END), max(CASE WHEN n > o THEN 1 END), {0}{1}
      FROM ({2}) AS tally WHERE o <> n GROUP BY {0} ORDER BY {0} LIMIT {3})",
                                                       each(true), sides, tally(), terms_.samples)));
    for (const Values& row : table.rows) {
      auto value = row.begin() + 2;
      const auto take = [&](bool of_key) {
        Values values;
        for (const SharedColumn& column : columns_) {
          if (column.in_key != of_key) continue;
          const bool spelled = column.boolean && tx_.dialect() == Dialect::postgres && !value->is_null();
          values.push_back(spelled ? Value{value->text() == "true"} : *value);
          ++value;
        }
        return values;
      };
      RowChange& change =
          result_.samples.emplace_back(RowChange{.key = take(true), .old = take(false), .next = take(false)});
      if (row[0].is_null()) change.old.reset();
      if (row[1].is_null()) change.next.reset();
    }
    return {};
  }

  Tx& tx_;
  const ComparisonTerms& terms_;
  std::vector<SharedColumn> columns_;
  bool whole_rows_ = false;
  Comparison result_;
};

}  // namespace

Result<Comparison> compare_tables(Tx& tx, const ComparisonTerms& terms) { return Comparer{tx, terms}.compare(); }

}  // namespace pawl::detail
