#pragma once

#include <type_traits>

#include "store/tx.hpp"

namespace pawl::detail {

// Runs `work` in a transaction beside runners, which may hold its rows or win a deadlock against it; it is then run
// again. A commit is never repeated, since nobody knows whether one that failed went through.
template <class Work>
[[nodiscard]] std::invoke_result_t<Work, Tx&> persist(Connection& connection, Access access, const Work& work) {
  constexpr int tries_max = 4;
  for (int tries = 1;; ++tries) {
    Tx tx = PAWL_TRY(Tx::begin(connection, access));
    auto result = work(tx);
    if (result) PAWL_TRY(tx.commit());
    if (result || result.error().outcome != Outcome::unavailable || tries == tries_max) return result;
  }
}

}  // namespace pawl::detail
