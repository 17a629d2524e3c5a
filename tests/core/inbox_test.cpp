#include "state/inbox.hpp"

#include <map>
#include <random>

#include "state/migrations.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

ON_EVERY_STORE(Inboxes);

// The inboxes of two nodes with unequal memory, beside a map that says what they must answer.
class InboxTrial {
 public:
  InboxTrial(TestStore& db, std::uint64_t seed) : db_{db}, random_{seed} {
    for (const std::size_t memory : {std::size_t{1024} << (seed % 8), std::size_t{65536}})
      nodes_.emplace_back("p", Columns{{.name = "id", .type = Type::integer}}, memory);
    reset();
  }

  void step() {
    Inbox& node = nodes_[random_() % 2];
    db_.clock->advance(1s);
    if (one_in(50)) return reset();
    if (one_in(10)) node.fall_behind();
    while (node.needs_upkeep() && !one_in(4)) ASSERT_TRUE(node.keep_up(*db_.connection));

    Tx tx = must(Tx::begin(*db_.connection));
    Known known = known_;
    if (one_in(15)) {
      const Instant oldest = tx.now() - (random_() % 30 * 1s);
      ASSERT_TRUE(must(node.expire(tx, oldest)));
      std::erase_if(known, [&](const auto& one) { return one.second.at < oldest; });
    } else {
      for (auto batches = 1 + (random_() % 3); batches > 0; --batches) apply(node, tx, known);
    }
    if (one_in(4)) return;
    ASSERT_TRUE(tx.commit());
    known_ = std::move(known);
  }

  int repeats = 0;

 private:
  struct Seen {
    std::uint64_t content = 0;
    std::int64_t file = 0;
    Instant at{};
  };
  using Known = std::map<std::int64_t, Seen>;

  bool one_in(unsigned times) { return random_() % times == 0; }

  void reset() {
    db_.execute("DELETE FROM pawl_inbox; DELETE FROM pawl_inbox_pages");
    known_.clear();
  }

  void apply(Inbox& node, Tx& tx, Known& known) {
    const auto file = static_cast<std::int64_t>(random_() % 4);
    if (one_in(8)) {
      ASSERT_TRUE(node.forget_file(tx, file));
      std::erase_if(known, [&](const auto& one) { return one.second.file == file; });
    }
    Batch batch{.shards = {{.partition = file, .file = "in.jsonl"}}, .width = 1};
    Repeats expected;
    RowList fresh;
    for (auto count = 1 + (random_() % (one_in(3) ? 200 : 10)); count > 0; --count) {
      const auto id = static_cast<std::int64_t>(random_() % 2000);
      const std::uint64_t content = one_in(10) ? random_() : 0;
      const Row row = batch.add({.content = content});
      batch.cells.emplace_back(id);
      const auto [seen, is_new] = known.try_emplace(id, content, file, tx.now());
      (is_new ? fresh : seen->second.content == content ? expected.duplicates : expected.conflicts).push_back(row);
    }
    const Repeats found = must(node.look_up(tx, batch, batch.rows_in(Stage::fresh), Inbox::Scope::store_and_rows));
    ASSERT_EQ(found.duplicates, expected.duplicates);
    ASSERT_EQ(found.conflicts, expected.conflicts);
    ASSERT_TRUE(node.remember(tx, batch, fresh));
    repeats += static_cast<int>(found.duplicates.size());
  }

  TestStore& db_;
  std::mt19937_64 random_;
  std::vector<Inbox> nodes_;
  Known known_;
};

TEST_P(Inboxes, AreExactThroughRollbacksResetsExpiryAndSpills) {
  must(migrate(*db->connection));
  bool spilled = false;
  for (std::uint64_t seed = 0; seed < (GetParam() == Dialect::sqlite ? 8 : 2); ++seed) {
    InboxTrial trial{*db, seed};
    for (int step = 0; step < 150; ++step) {
      trial.step();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
      spilled = spilled || !query("SELECT 1 FROM pawl_inbox LIMIT 1").empty();
    }
    EXPECT_GT(trial.repeats, 100);
  }
  EXPECT_TRUE(spilled);
}

TEST(IdIndex, KeepsToItsMemoryAndMissesNothingWhileNumbersPassFourBillion) {
  constexpr std::size_t memory = 1U << 20U;
  constexpr std::int64_t held = memory / IdIndex::bytes_per_id;
  constexpr std::int64_t begin = (std::int64_t{1} << 32) - (5 * held / 2);
  constexpr std::int64_t end = begin + (3 * held);
  const auto id_of = [](std::int64_t number) { return hash128(std::to_string(number)); };
  IdIndex index{memory};
  for (std::int64_t number = begin; number < end; ++number) {
    index.cover(std::max(begin, number + 1 - held), number + 1);
    index.add(id_of(number), number);
  }
  EXPECT_LE(index.bytes(), memory + (memory / 20));  // Its parts are uneven when they are this small.

  std::vector<std::int64_t> expected;
  std::vector<std::int64_t> pages;
  for (std::int64_t number = end - held - 1000; number < end; ++number) {
    index.find(id_of(number), pages);
    if (number >= end - held) expected.push_back(number);
  }
  EXPECT_EQ(pages, expected);
}

}  // namespace
}  // namespace pawl::test
