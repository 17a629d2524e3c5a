#pragma once

// The part of a commit that depends on the records: the inbox, the sink and the dead letters.

#include <map>
#include <optional>
#include <string>

#include "core/world.hpp"
#include "runner/halving.hpp"
#include "runner/plan.hpp"
#include "state/inbox.hpp"
#include "state/key_history.hpp"
#include "state/setbacks.hpp"

namespace pawl::detail {

// What a transaction holds for some rows. None of it is true until that commits.
struct Written {
  RowList rows{};   // The beginning of those given.
  Counts counts{};  // A record that fans out counts as its first part does. The others count only if they are dead.
  Counts judged{};  // For `max_rejected`: every part, and no replay.
  RowList fanned_out{};
  std::map<Row, Error> dead{};
  std::vector<Setback> setbacks{};              // Those, and the rows that are parked.
  std::optional<std::pair<Row, Error>> halt{};  // The row after them, if it failed and has to be judged.
};

class Writing {
 public:
  Writing(const Plan& plan, const World& world, Inbox& inbox);

  // Applies the rows whose verdict is `done`. Once past `deadline` it may leave some for later.
  [[nodiscard]] RowResult<Written> apply(Tx& tx, Batch& batch, Rows rows, Instant deadline);
  // Stores the dead letters and the parked records.
  [[nodiscard]] Result<> settle(Tx& tx, const Batch& batch, const Written& written);
  // Takes back all that is stored of some files.
  [[nodiscard]] Result<> retract(Tx& tx, const Retraction& retraction);
  // Fails if the sink is wrong whatever the data.
  [[nodiscard]] Result<> check(Tx& tx);
  // Whether a failure of this row stops the pipeline instead of making a dead letter.
  [[nodiscard]] bool stops_at(const Batch& batch, Row row) const;
  [[nodiscard]] Result<> tidy(Tx& tx) { return history_.enabled() ? history_.tidy(tx) : Result<>{}; }

 private:
  [[nodiscard]] RowResult<Exceptions> attempt(Tx& tx, const Batch& batch, Rows rows);

  [[nodiscard]] Setback setback_of(const Batch& batch, Row row, const Error* failed_now);

  const Policy& policy_;
  Sink& sink_;
  Sequel* sequel_;
  const World& world_;
  Inbox& inbox_;
  KeyHistory history_;
  Backoff backoff_;
  RowList applied_;  // By the last `apply`.
};

}  // namespace pawl::detail
