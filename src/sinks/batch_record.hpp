#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <pawl/record.hpp>

#include "core/relation.hpp"

namespace pawl::detail {

// One row of a batch, as the library's user sees it.
class BatchRecord final : public Record {
 public:
  using Changes = std::vector<std::pair<std::size_t, Value>>;  // By the field's index.

  BatchRecord(const Relation& relation, const Batch& batch, Row row) : relation_{relation}, batch_{batch}, row_{row} {}

  [[nodiscard]] Value operator[](std::string_view name) const override;
  void set(std::string_view name, const Value& value) override;
  [[nodiscard]] int attempt() const override { return batch_.verdicts[row_].failures + 1; }

  [[nodiscard]] const Changes& changes() const { return changes_; }
  // What the user's code answered, unless it asked for a field that there is not.
  [[nodiscard]] Result<> verdict(Result<> answer) const;

 private:
  [[nodiscard]] const Column* find(std::string_view name, bool only_fields) const;

  const Relation& relation_;
  const Batch& batch_;
  Row row_;
  Changes changes_;
  mutable std::optional<Error> misuse_;
};

}  // namespace pawl::detail
