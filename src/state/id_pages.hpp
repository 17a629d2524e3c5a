#pragma once

// A pipeline's newest ids. The store keeps them in pages, in the order of their commits, which costs no index write for
// each. An index in memory says which pages to read.
//
// The store alone is the truth. The index only has to know at least every page there is, which `catch_up` sees to after
// rollbacks, resets, restores and other nodes' commits. Writers hold `lock_pipeline`.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "state/id_index.hpp"
#include "state/id_list.hpp"

namespace pawl::detail {

inline constexpr std::int64_t no_file = -1;

struct KnownId {
  Hash128 id{};
  std::uint64_t content = 0;
  std::int64_t part = no_file;
};

class IdPages {
 public:
  IdPages(std::string pipeline, std::size_t memory_max);

  // Learns of the pages that are new to it. It must come first in each transaction that finds, adds or forgets.
  [[nodiscard]] Result<> catch_up(Tx& tx);
  // The same for a bounded number, and for none while it is `overfull`. Returns whether that was all.
  [[nodiscard]] Result<bool> catch_up_a_little(Tx& tx);

  // Shows `seen` the ids of some pages, among them every one of `wanted` that is in a page.
  [[nodiscard]] Result<> find(Tx& tx, std::span<const HashedRow> wanted,
                              const std::function<void(const KnownId&)>& seen);
  [[nodiscard]] Result<> add(Tx& tx, std::span<const KnownId> ids);
  [[nodiscard]] Result<> forget(Tx& tx, std::int64_t part);

  // These two are as of the last call. Whether there are more ids than the memory is for:
  [[nodiscard]] bool overfull() const { return end_ - first_ > capacity_; }
  // and whether any are in pawl_inbox, where each has a row.
  [[nodiscard]] bool has_spilled() const { return has_spilled_; }

  // These two need a transaction of their own. Moves some of the oldest ids to pawl_inbox if it is overfull:
  [[nodiscard]] Result<> spill(Tx& tx);
  // and removes some of the pages from before `oldest`, returning whether that was all of them.
  [[nodiscard]] Result<bool> expire(Tx& tx, Instant oldest) const;

 private:
  // A page's stamp is a hash of it and of the stamp before it, so one that is still there vouches for all before it.
  struct Mark {
    std::int64_t number = 0;
    std::int64_t stamp = 0;
    bool operator==(const Mark&) const = default;
  };

  // Returns the last page.
  [[nodiscard]] Result<std::optional<Mark>> survey(Tx& tx);
  [[nodiscard]] Result<bool> load_after(Tx& tx, std::optional<Mark>& last);
  [[nodiscard]] Result<bool> load(Tx& tx, bool all);
  void index(std::int64_t number, std::span<const KnownId> ids);
  [[nodiscard]] Values next_page(const Tx& tx, std::span<const KnownId> ids, std::int64_t part);
  void forget_all();

  std::string pipeline_;
  std::int64_t capacity_;
  IdIndex index_;
  std::optional<Mark> tip_;        // The last page in the index.
  std::optional<Mark> committed_;  // The last of those that are known to have committed.
  std::uint64_t changed_in_ = 0;   // The transaction that last added or forgot any.
  std::int64_t first_ = 0;         // The number of the first page in the store,
  std::int64_t end_ = 0;           // and that of the next.
  bool has_spilled_ = false;
};

}  // namespace pawl::detail
