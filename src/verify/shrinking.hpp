#pragma once

#include <algorithm>
#include <functional>

#include "core/batch.hpp"
#include "core/check.hpp"

namespace pawl::detail {

// Of `rows`, which fail, some that still do and of which no one can be left out. The last call that answered true was
// for those.
//
// It finds the shortest beginning that fails. That one's last row is needed, and the search goes on before it. So each
// needed row costs a binary search, which starts at the front, where most faults show.
[[nodiscard]] inline Result<RowList> shrink(RowList rows, const std::function<Result<bool>(const RowList&)>& fails) {
  RowList needed;
  const auto fails_with = [&](std::size_t count) -> Result<bool> {
    RowList tried{rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(count)};
    tried.insert(tried.end(), needed.begin(), needed.end());
    return tried.empty() ? false : fails(tried);
  };
  while (!rows.empty()) {
    std::size_t low = 0;             // Fewer than this many pass,
    std::size_t high = rows.size();  // and this many fail.
    while (low < high) {
      const std::size_t count = std::min(2 * low - std::min<std::size_t>(low, 1), (low + high) / 2);
      if (PAWL_TRY(fails_with(count))) {
        high = count;
      } else {
        low = count + 1;
      }
    }
    if (high == 0) break;
    needed.insert(needed.begin(), rows[high - 1]);
    rows.resize(high - 1);
  }
  return needed;
}

}  // namespace pawl::detail
