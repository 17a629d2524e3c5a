#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <pawl/pipeline.hpp>

#include "codec/layout.hpp"
#include "core/ports.hpp"
#include "core/relation.hpp"

namespace pawl::detail {

// Each takes the pipeline's relation `batch`, and the SQL to run at each start.

// With `tag_files`, each row names its file in the column `_file`, so that a corrected file can replace it.
[[nodiscard]] std::unique_ptr<Sink> make_table_sink(TableSink options, const Relation& relation, Sql setup,
                                                    bool tag_files);
[[nodiscard]] std::unique_ptr<Sink> make_sql_sink(SqlSink options, const Relation& relation, Sql setup);
[[nodiscard]] std::unique_ptr<Sink> make_each_sink(EachSink options, const Relation& relation, Sql setup);
[[nodiscard]] std::unique_ptr<Sink> adapt_sink(std::shared_ptr<pawl::Sink> sink, const Relation& relation, Sql setup);

// Shows each record to `processor`, in order and outside the transaction, before `inner` may write it.
[[nodiscard]] std::unique_ptr<Sink> with_processor(Processor processor, std::unique_ptr<Sink> inner,
                                                   const Relation& relation, const std::vector<Field>& fields,
                                                   const Clock& clock);

// Where a keyed table with `newer` remembers the versions of its deleted rows.
[[nodiscard]] std::string tombstone_table(const std::string& table);

struct FileSinkOptions {
  std::string pipeline{};
  FileSink sink{};
  Relation relation{};
  ReadOptions read{};
  Sql setup{};
  std::filesystem::path directory{};
};
[[nodiscard]] std::unique_ptr<Sink> make_file_sink(FileSinkOptions options);

}  // namespace pawl::detail
