#include "verify/shrinking.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "support/stores.hpp"

namespace pawl::test {
namespace {

TEST(Shrinking, FindsJustTheRowsThatAFaultNeedsInFewTrials) {
  std::mt19937_64 random{5};
  for (int round = 0; round < 300; ++round) {
    RowList all(1 + (random() % 1000));
    std::iota(all.begin(), all.end(), 0);
    RowList culprits;
    std::ranges::sample(all, std::back_inserter(culprits), static_cast<int>(1 + (random() % 4)), random);
    RowList last_failing = all;
    std::size_t trials = 0;
    const RowList found = must(shrink(all, [&](const RowList& rows) -> Result<bool> {
      ++trials;
      const bool fails = std::ranges::includes(rows, culprits);
      if (fails) last_failing = rows;
      return fails;
    }));
    EXPECT_EQ(found, culprits);
    EXPECT_EQ(last_failing, found);
    EXPECT_LE(trials, 22 * culprits.size());
  }
}

}  // namespace
}  // namespace pawl::test
