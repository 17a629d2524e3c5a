#include "runner/halving.hpp"

#include <algorithm>

namespace pawl::detail {
namespace {

// Rows yet to be applied, or one row that is known to fail once those before it are.
struct Piece {
  Rows rows;
  std::optional<Error> known{};
};

void split(Rows rows, RowError failure, std::vector<Piece>& stack) {
  const auto culprit = failure.row ? std::ranges::find(rows, *failure.row) : rows.end();
  if (culprit == rows.end() && rows.size() > 1) {
    stack.push_back({.rows = rows.subspan(rows.size() / 2)});
    stack.push_back({.rows = rows.first(rows.size() / 2)});
    return;
  }
  const std::size_t at = culprit == rows.end() ? 0 : culprit - rows.begin();
  stack.push_back({.rows = rows.subspan(at + 1)});
  stack.push_back({.rows = rows.subspan(at, 1), .known = std::move(failure.error)});
  stack.push_back({.rows = rows.first(at)});
}

}  // namespace

Result<> probe(Tx& tx, const std::function<RowResult<Exceptions>(Rows)>& attempt) {
  const RowResult<Exceptions> tried = tx.savepoint([&] { return attempt({}); }, true);
  if (tried) return {};
  const Error& error = tried.error().error;
  return error.outcome == Outcome::unavailable ? Failure{error} : fatal(error.text());  // There is no record to quote.
}

RowResult<Halved> halve(Tx& tx, Rows rows, const Halving& halving) {
  Halved halved;
  bool probed = false;
  for (std::vector<Piece> stack{{.rows = rows}}; !stack.empty() && !halved.cut;) {
    Piece piece = std::move(stack.back());
    stack.pop_back();
    if (piece.rows.empty()) continue;
    if (piece.known && halving.halts(*piece.known)) {
      halved.cut = piece.rows.front();
      halved.halt = std::move(piece.known);
    } else if (piece.known) {
      halved.exceptions.emplace(piece.rows.front(), *std::move(piece.known));
    } else if (halving.tired(piece.rows.data() - rows.data())) {
      halved.cut = piece.rows.front();
    } else if (RowResult<Exceptions> tried = tx.savepoint([&] { return halving.attempt(piece.rows); })) {
      halved.exceptions.insert(std::move_iterator{tried->begin()}, std::move_iterator{tried->end()});
    } else {
      const Outcome outcome = tried.error().error.outcome;
      if (outcome == Outcome::unavailable || outcome == Outcome::fatal || !tx.connection().in_transaction()) {
        return std::unexpected{std::move(tried).error()};
      }
      if (!tried.error().row && !std::exchange(probed, true)) PAWL_TRY(probe(tx, halving.attempt));
      split(piece.rows, std::move(tried).error(), stack);
    }
  }
  return halved;
}

}  // namespace pawl::detail
