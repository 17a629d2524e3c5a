#pragma once

#include <map>
#include <string>

#include "store/postgres/copy_data.hpp"
#include "store/postgres/session.hpp"

namespace pawl::detail {

// A Connection's `load` and `append`, by COPY.
class Copier {
 public:
  explicit Copier(Session& session) : session_{session} {}

  [[nodiscard]] RowResult<> load(const Relation& relation, const Batch& batch, Rows rows);
  [[nodiscard]] RowResult<> append(const std::string& table, const Relation& relation, const Batch& batch, Rows rows);

 private:
  [[nodiscard]] Result<PgResult> begin_copy(const std::string& sql, const CopyData& data);
  [[nodiscard]] RowResult<> copy(CopyData& data, const Batch& batch, Rows rows);

  Session& session_;
  std::map<std::string, bool> had_same_types_;  // For each table that was appended to.
};

}  // namespace pawl::detail
