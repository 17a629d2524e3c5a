#pragma once

// Isolates the records that make a set-based statement fail.

#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/batch.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

// The rows that did not end as `done`, each with its outcome.
using Exceptions = std::vector<std::pair<Row, Error>>;

struct Halving {
  // Applies some rows, in order. Given none, it must fail just if it is wrong whatever the data.
  std::function<RowResult<Exceptions>(Rows)> attempt{};
  // Whether nothing more may be applied in this transaction once a row has failed so.
  std::function<bool(const Error&)> halts = [](const Error&) { return false; };
  // Whether to leave the rest for another transaction, after this many rows.
  std::function<bool(std::size_t)> tired = [](std::size_t) { return false; };
};

struct Halved {
  std::map<Row, Error> exceptions{};
  std::optional<Row> cut{};     // This row and the later ones were not applied,
  std::optional<Error> halt{};  // because it failed so, or else for lack of time.
};

// Tries all rows under a savepoint and, if their data fails, ever fewer, until the bad ones stand alone. It fails
// with `unavailable` or `fatal`, or with `reject` if the transaction is gone.
[[nodiscard]] RowResult<Halved> halve(Tx& tx, Rows rows, const Halving& halving);

// Runs `attempt` on no rows and undoes it. Any failure but an outage is `fatal`.
[[nodiscard]] Result<> probe(Tx& tx, const std::function<RowResult<Exceptions>(Rows)>& attempt);

}  // namespace pawl::detail
