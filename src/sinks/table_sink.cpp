#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/text.hpp"
#include "sinks/database_sink.hpp"
#include "sinks/keyed_writer.hpp"
#include "sinks/sinks.hpp"
#include "sinks/table_schema.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

Relation stored_columns(Relation relation, bool tag_files) {
  relation.name = "pawl_rows";
  std::erase_if(relation.columns, [](const Column& column) { return column.origin != Origin::field; });
  if (tag_files) relation.columns.push_back({.name = "_file", .origin = Origin::shard});
  return relation;
}

class TableWriter final : public DatabaseSink {
 public:
  TableWriter(TableSink options, const Relation& relation, Sql setup, bool tag_files)
      : DatabaseSink{std::move(setup)}, table_{options.table}, stored_{stored_columns(relation, tag_files)} {
    if (!options.key.empty()) keyed_.emplace(std::move(options), relation, stored_);
  }

  Result<> setup(Tx& tx) override {
    PAWL_TRY(DatabaseSink::setup(tx));
    shape_ = PAWL_TRY(ensure_table(tx, table_, stored_.columns, keyed_ ? keyed_->key() : Columns{}));
    return keyed_ ? keyed_->setup(tx, shape_) : Result<>{};
  }

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    PAWL_TRY(shape_.check(batch, rows));
    if (keyed_) return keyed_->write(tx, batch, rows);
    RowList tombstones;
    std::ranges::copy_if(rows, std::back_inserter(tombstones), [&](Row row) { return batch.entries[row].deleted; });
    PAWL_TRY(tx.connection().append(table_, stored_, batch, without(rows, tombstones)));
    return tombstones;  // With no key, they have nothing to delete.
  }

  Result<> retract(Tx& tx, const Retraction& files, std::int64_t applied) override {
    const std::string table = quote_table(table_, tx.dialect());
    for (const Shard& shard : files.shards)
      PAWL_TRY(tx.execute(fmt::format("DELETE FROM {} WHERE _file = $1", table), {shard.name}));
    if (!files.unmarked) return {};
    const std::int64_t removed = PAWL_TRY(tx.execute(fmt::format("DELETE FROM {} WHERE _file IS NULL", table)));
    if (removed <= applied) return {};
    return fatal(fmt::format(
        R"(the table "{}" has {} that name no file, but this pipeline wrote only {}, so it cannot tell its own; )"
        "set `_file` in the others to any text",
        table_, counted(removed, "row"), grouped(applied)));
  }

 private:
  std::string table_;
  Relation stored_;
  TableShape shape_;
  std::optional<KeyedWriter> keyed_;
};

}  // namespace

std::unique_ptr<Sink> make_table_sink(TableSink options, const Relation& relation, Sql setup, bool tag_files) {
  return std::make_unique<TableWriter>(std::move(options), relation, std::move(setup), tag_files);
}

}  // namespace pawl::detail
