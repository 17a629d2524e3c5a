#pragma once

#include "runner/halving.hpp"
#include "runner/plan.hpp"

namespace pawl::detail {

// The SQL that turns each record into the calls to make for it, or the events to publish.
class Transform {
 public:
  explicit Transform(const Policy& policy);

  [[nodiscard]] bool enabled() const { return !sql_.text.empty(); }
  // Gives the fresh records their parts. One that gets none is ignored.
  [[nodiscard]] Result<> apply(Tx& tx, Batch& batch) const;
  // Fails if the SQL is wrong whatever the data.
  [[nodiscard]] Result<> check(Tx& tx) const;

 private:
  struct Made {
    Row row = 0;
    std::optional<Value> key{};  // None keeps the record's own.
    Value payload{};
    Value topic{};
    Value headers{};
  };

  [[nodiscard]] RowResult<Exceptions> run(Tx& tx, const Batch& batch, Rows rows, std::vector<Made>& made) const;

  Relation relation_;
  Sql sql_;
  bool publishes_;
  TopicColumn topic_column_;
};

}  // namespace pawl::detail
