#include "views/boundaries.hpp"

#include <algorithm>

#include "core/json_text.hpp"

namespace pawl::detail {
namespace {

// Where a version stands in one site.
struct Footing {
  std::int64_t next = 0;
  std::vector<std::int64_t> dead{};  // The offsets of its dead letters, in order.

  [[nodiscard]] bool is_through_with(const Spell& spell) const {
    const auto letter = std::ranges::lower_bound(dead, spell.first);
    return spell.end <= next && (letter == dead.end() || *letter >= spell.end);
  }
};

// One for each boundary. It adds the sites that are not listed yet, and brings the aliases of the others up to date.
Result<std::vector<Footing>> footings_of(Tx& tx, const StoredView& view, const std::string& version,
                                         std::vector<Boundary>& boundaries) {
  const Positions positions = PAWL_TRY(load_positions(tx, version));
  const Table letters = PAWL_TRY(tx.query(
      "SELECT DISTINCT shard, record_offset FROM pawl_work WHERE pipeline = $1 AND class <> '' ORDER BY record_offset",
      {version}));
  std::map<std::string, std::vector<std::int64_t>> dead;
  for (const Values& row : letters.rows) dead[row[0].text()].push_back(row[1].integer());

  SiteIndex index;
  for (const Boundary& boundary : boundaries) index.add(boundary.site);
  std::vector<Footing> footings(boundaries.size());
  for (std::size_t i = 0; const std::optional<std::size_t> match : index.claim(sites_of(positions))) {
    const Position& position = positions[i++];
    if (!match) {
      boundaries.push_back({.site = position.site, .spells = {{.version = view.serving}}});
      footings.emplace_back();
    }
    const std::size_t at = match.value_or(boundaries.size() - 1);
    Site& site = boundaries[at].site;
    site.aliases.insert(position.site.aliases.begin(), position.site.aliases.end());
    if (site.name != position.site.name) site.aliases.insert(position.site.name);
    footings[at] = {.next = position.next, .dead = dead[position.shard]};
  }
  return footings;
}

Result<> save_boundaries(Tx& tx, const std::string& view, const std::vector<Boundary>& boundaries) {
  std::vector<Values> rows;
  for (const auto& [site, spells] : boundaries) {
    std::string aliases;
    for (const std::string& alias : site.aliases) pack_pair(aliases, alias, "");
    for (const auto& [version, first, end] : spells) {
      if (first < end)
        rows.push_back({view, site.name, Bytes{aliases}, version, first, end == INT64_MAX ? Value{} : end});
    }
  }
  PAWL_TRY(tx.execute("DELETE FROM pawl_boundaries WHERE view_name = $1", {view}));
  return tx.insert("pawl_boundaries (view_name, site, aliases, pipeline, first_offset, end_offset)", rows);
}

}  // namespace

bool Boundary::is_live(const std::string& version, std::int64_t offset) const {
  const auto spell = std::ranges::upper_bound(spells, offset, {}, &Spell::end);
  return spell != spells.end() && spell->first <= offset && spell->version == version;
}

Result<std::vector<Boundary>> load_boundaries(Tx& tx, const std::string& view) {
  const Table table = PAWL_TRY(tx.query(R"(
    SELECT site, aliases, pipeline, first_offset, end_offset FROM pawl_boundaries WHERE view_name = $1
    ORDER BY site, aliases, first_offset)",
                                        {view}));
  std::vector<Boundary> boundaries;
  for (const Values& row : table.rows) {
    if (boundaries.empty() || boundaries.back().spells.back().end == INT64_MAX) {
      Site& site = boundaries.emplace_back().site;
      site.name = row[0].text();
      for (const auto& [alias, nothing] : unpack_pairs(row[1].text())) site.aliases.insert(alias);
    }
    boundaries.back().spells.push_back(
        {.version = row[2].text(), .first = row[3].integer(), .end = row[4].is_null() ? INT64_MAX : row[4].integer()});
  }
  return boundaries;
}

Result<> hand_over(Tx& tx, const StoredView& view, const std::string& version) {
  std::vector<Boundary> boundaries = PAWL_TRY(load_boundaries(tx, view.name));
  std::vector<Footing> old = PAWL_TRY(footings_of(tx, view, view.serving, boundaries));
  const std::vector<Footing> next = PAWL_TRY(footings_of(tx, view, version, boundaries));
  old.resize(boundaries.size());
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    std::vector<Spell>& spells = boundaries[i].spells;
    const std::int64_t boundary = spells.back().end = std::max({old[i].next, next[i].next, spells.back().first});
    std::erase_if(spells, [&](const Spell& spell) {
      return (spell.version == view.serving && old[i].is_through_with(spell)) ||
             (spell.version == version && next[i].is_through_with(spell));
    });
    spells.push_back({.version = version, .first = boundary});
  }
  return save_boundaries(tx, view.name, boundaries);
}

Result<> spend_spells(Tx& tx, const StoredView& view, const std::string& version) {
  std::vector<Boundary> boundaries = PAWL_TRY(load_boundaries(tx, view.name));
  const std::vector<Footing> footings = PAWL_TRY(footings_of(tx, view, version, boundaries));
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    const auto& [next, dead] = footings[i];
    std::vector<Spell>& kept = boundaries[i].spells;
    for (Spell& spell : std::exchange(kept, {})) {
      if (spell.version == version) {
        for (auto at = std::ranges::lower_bound(dead, spell.first); at != dead.end() && *at < std::min(next, spell.end);
             ++at)
          kept.push_back({.version = version, .first = *at, .end = *at + 1});
        spell.first = std::max(spell.first, next);
      }
      kept.push_back(std::move(spell));
    }
  }
  return save_boundaries(tx, view.name, boundaries);
}

Result<Owed> owed_by(Tx& tx, const StoredView& view, const std::string& version) {
  std::vector<Boundary> boundaries = PAWL_TRY(load_boundaries(tx, view.name));
  const std::vector<Footing> footings = PAWL_TRY(footings_of(tx, view, version, boundaries));
  const Positions served = PAWL_TRY(load_positions(tx, view.serving));
  SiteIndex index;
  for (const Position& position : served) index.add(position.site);
  Owed owed;
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    const Boundary& boundary = boundaries[i];
    const auto& [next, dead] = footings[i];
    const std::optional<std::size_t> match = index.claim(boundary.site);
    Position target = match ? served[*match] : Position{.shard = boundary.site.name};
    owed.dead_letters += std::ranges::count_if(dead, [&](std::int64_t at) { return boundary.is_live(version, at); });
    for (const Spell& spell : boundary.spells) {
      target.next = spell.end;
      if (spell.version == version && next < spell.end)
        owed.unread.push_back({.target = target, .next = std::max(next, spell.first)});
    }
  }
  return owed;
}

}  // namespace pawl::detail
