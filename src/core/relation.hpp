#pragma once

// A batch seen as a table.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/record.hpp>

#include "core/batch.hpp"

namespace pawl::detail {

// Where a column's values come from. `shard` is never offered to the user's SQL.
enum class Origin : std::uint8_t {
  field,
  seq,
  topic,
  partition,
  offset,
  file,
  line,
  key,
  time,
  headers,
  raw,
  deleted,
  live,
  id,
  result,
  shard
};

struct Column {
  std::string name{};
  Type type = Type::text;
  Origin origin = Origin::field;
  std::size_t field = 0;
  bool binary = false;  // Text that is any bytes.
};

using Columns = std::vector<Column>;

struct Relation {
  std::string name{};
  Columns columns{};
  Columns id{};  // The `dedupe` fields, which `_id` is made of.

  [[nodiscard]] const Column* find(std::string_view column) const;
  [[nodiscard]] std::vector<std::string> names() const;
  // The columns of these names, all of which exist.
  [[nodiscard]] Columns pick(std::span<const std::string> names) const;

  // The result may borrow `scratch`.
  [[nodiscard]] Cell at(const Batch& batch, Row row, const Column& column, std::string& scratch) const {
    return column.origin == Origin::field ? batch.cell(row, column.field) : derived(batch, row, column, scratch);
  }

 private:
  [[nodiscard]] Cell derived(const Batch& batch, Row row, const Column& column, std::string& scratch) const;
};

// `_seq`, `_partition` and the others that every batch has.
[[nodiscard]] const Columns& system_columns();
// The relation `batch`, with the fields and every system column.
[[nodiscard]] Relation batch_relation(std::span<const Field> fields, std::span<const std::string> dedupe);

// Adds a column, unless a field has taken its name.
void offer(Relation& relation, Column column);

// Replaces `out` with bytes that are equal just when the values of `fields` are.
void identify(const Batch& batch, Row row, const Columns& fields, std::string& out);

}  // namespace pawl::detail
