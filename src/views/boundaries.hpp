#pragma once

// Which version has each record's effects, which is what `_live` says.
//
// Each site's offsets are divided into spells, of which the last has no end and is the serving version's. A site that
// is not listed is all that version's. No offset is ever in two spells, and none that a version has applied goes to
// another or comes to it again.

#include <cstdint>
#include <string>
#include <vector>

#include "views/catalog.hpp"
#include "views/positions.hpp"

namespace pawl::detail {

struct Spell {
  std::string version{};
  std::int64_t first = 0;
  std::int64_t end = INT64_MAX;
};

struct Boundary {
  Site site{};
  std::vector<Spell> spells{};  // In order.

  [[nodiscard]] bool is_live(const std::string& version, std::int64_t offset) const;
};

[[nodiscard]] Result<std::vector<Boundary>> load_boundaries(Tx& tx, const std::string& view);

// These two need the locks of the views and of the versions, whose runners must then start over.
//
// Gives `version` all from the further of its position and the serving one's, and drops the spells that they are
// through with.
[[nodiscard]] Result<> hand_over(Tx& tx, const StoredView& view, const std::string& version);
// Before a version's checkpoints move or go: takes away what it has read, except for its dead letters.
[[nodiscard]] Result<> spend_spells(Tx& tx, const StoredView& view, const std::string& version);

// What is live in a version that does not serve, and has not been applied.
struct Owed {
  Shortfalls unread{};
  std::int64_t dead_letters = 0;

  [[nodiscard]] bool any() const { return !unread.empty() || dead_letters > 0; }
};

[[nodiscard]] Result<Owed> owed_by(Tx& tx, const StoredView& view, const std::string& version);

}  // namespace pawl::detail
