#pragma once

// The SQL on a table that is read by a cursor.

#include <optional>
#include <string>
#include <vector>

#include <pawl/pipeline.hpp>

#include "store/tx.hpp"

namespace pawl::detail {

// A row's values of the cursor's columns, with every digit. PostgreSQL's are its own text.
using Cursor = Values;

[[nodiscard]] std::string pack_cursor(const Cursor& cursor);
[[nodiscard]] Cursor unpack_cursor(std::string_view packed);

struct CursorRow {
  Cursor cursor{};
  Value key{};  // Its primary key, as text.
  std::string json{};
  bool recent = false;  // It is within the lookback, so rows may yet appear before it.
};

class CursorTable {
 public:
  // The primary key's columns are added to the cursor's, which makes it unique.
  [[nodiscard]] static Result<CursorTable> open(Tx& tx, const TableSource& source);

  // What the cursor's first column must reach for a row to be `recent`. NULL if there are no rows.
  [[nodiscard]] Result<Value> horizon(Tx& tx) const;
  // In the cursor's order, from the first if `after` is empty. Rows with a NULL in it are left out.
  [[nodiscard]] Result<std::vector<CursorRow>> read(Tx& tx, const Cursor& after, const Value& horizon,
                                                    std::size_t limit) const;
  // What will make it slow, or miss rows.
  [[nodiscard]] Result<std::vector<std::string>> warnings(Tx& tx) const;

  [[nodiscard]] std::string cursor_names() const;

 private:
  [[nodiscard]] std::string parameter(std::size_t number, const ColumnInfo& column) const;
  [[nodiscard]] std::string json_of(std::span<const std::string> names, std::span<const Value> values) const;

  TableSource source_;
  bool sqlite_ = false;
  std::string table_;  // Quoted.
  std::vector<ColumnInfo> cursor_;
  std::vector<std::string> key_;
};

}  // namespace pawl::detail
