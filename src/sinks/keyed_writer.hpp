#pragma once

#include <string>

#include <pawl/pipeline.hpp>

#include "sinks/table_schema.hpp"

namespace pawl::detail {

// Upserts and deletes by key, to the effect that the records would have one by one.
class KeyedWriter {
 public:
  // `stored` holds the table's columns; `all` is the relation `batch`.
  KeyedWriter(TableSink options, const Relation& all, const Relation& stored);

  [[nodiscard]] const Columns& key() const { return key_; }
  [[nodiscard]] Result<> setup(Tx& tx, TableShape shape);
  // Returns the stale rows.
  [[nodiscard]] RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) const;

 private:
  struct Contest {
    RowList winners;  // For each key, the row whose effect lasts.
    RowList stale;
  };

  [[nodiscard]] bool remembers_deletions() const { return !newer_.empty() && !options_.delete_when.text.empty(); }
  // The SQL for columns of the relation `k`, in the types of `table`.
  [[nodiscard]] std::string value_for(const std::string& table, const Column& column, Dialect dialect) const;
  [[nodiscard]] std::string values_for(const std::string& table, const Columns& columns, Dialect dialect) const;
  [[nodiscard]] RowResult<RowList> write_at_once(Tx& tx, const Batch& batch, Rows rows) const;
  [[nodiscard]] RowResult<RowList> outdated(Tx& tx, const Batch& batch, Rows rows) const;
  [[nodiscard]] RowResult<RowList> older_than_stored(Tx& tx, const Batch& batch, Rows rows,
                                                     std::string_view test) const;
  [[nodiscard]] RowResult<Contest> contest(const Batch& batch, Rows rows) const;
  [[nodiscard]] RowResult<RowList> deletions(Tx& tx, const Batch& batch, Rows rows) const;
  [[nodiscard]] RowResult<> remove(Tx& tx, const Batch& batch, Rows rows) const;
  [[nodiscard]] Result<> upsert(Tx& tx, const std::string& table, const Relation& from, const Columns& columns) const;

  TableSink options_;
  TableShape shape_;
  Relation stored_;
  Columns key_;
  Columns newer_;     // None or one.
  Columns versions_;  // Both of those.
  Relation keys_;     // The same, and `_seq`.
  Relation tested_;   // What `delete_when` reads.
};

}  // namespace pawl::detail
