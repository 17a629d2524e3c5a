#pragma once

// Which record last wrote each key of a keyed table, so that a replayed dead letter cannot undo a later record. Only
// what was written after a dead letter matters, so it is kept just while the pipeline has some.

#include <string>

#include "state/id_list.hpp"

namespace pawl::detail {

class KeyHistory {
 public:
  KeyHistory(std::string pipeline, Columns key) : pipeline_{std::move(pipeline)}, key_{std::move(key)} {}

  [[nodiscard]] bool enabled() const { return !key_.empty(); }
  // The rows whose key a later record has written.
  [[nodiscard]] Result<RowList> superseded(Tx& tx, const Batch& batch, Rows rows);
  // Call it after the transaction's dead letters are stored.
  [[nodiscard]] Result<> note(Tx& tx, const Batch& batch, Rows applied);
  // Empties it if there is no dead letter left.
  [[nodiscard]] Result<> tidy(Tx& tx);

 private:
  [[nodiscard]] Result<bool> needed(Tx& tx) const;

  std::string pipeline_;
  Columns key_;
  IdList list_;
};

}  // namespace pawl::detail
