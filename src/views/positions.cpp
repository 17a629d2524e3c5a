#include "views/positions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "sources/file/segments.hpp"

namespace pawl::detail {
namespace {

Position position_in(const FileMark& mark) {
  Position position{.shard = mark.shard,
                    .site = {.name = mark.site.empty() ? mark.shard : mark.site},
                    .next = std::max(mark.offset, mark.retired_at),
                    .path = mark.path,
                    .identity = mark.identity};
  if (mark.path.empty()) return position;
  const std::string first_record = mark.site.substr(0, mark.site.find('/'));
  // The inode sorts first, and so is tried first.
  position.site.aliases = {first_record + "/" + mark.identity, first_record + ":" + mark.path};
  return position;
}

}  // namespace

void SiteIndex::add(const Site& site) {
  by_name_.emplace(site.name, claimed_.size());
  for (const std::string& alias : site.aliases) by_name_.emplace(alias, claimed_.size());
  claimed_.push_back(false);
}

std::optional<std::size_t> SiteIndex::claim_by(const std::string& name) {
  for (auto [found, end] = by_name_.equal_range(name); found != end; ++found) {
    if (claimed_[found->second]) continue;
    claimed_[found->second] = true;
    return found->second;
  }
  return std::nullopt;
}

std::optional<std::size_t> SiteIndex::claim(const Site& site) { return claim(std::vector{&site}).front(); }

std::vector<std::optional<std::size_t>> SiteIndex::claim(const std::vector<const Site*>& sites) {
  std::vector<std::optional<std::size_t>> found;
  found.reserve(sites.size());
  for (const Site* site : sites) found.push_back(claim_by(site->name));
  for (std::size_t i = 0; i < sites.size(); ++i) {
    for (const std::string& alias : sites[i]->aliases) {
      if (!found[i]) found[i] = claim_by(alias);
    }
  }
  return found;
}

bool Position::is_gone(const std::filesystem::path& directory) const {
  return path && (path->empty() || !stat_file(directory / *path));
}

Result<Positions> load_positions(Tx& tx, const std::string& pipeline) {
  Positions positions;
  for (const Checkpoint& checkpoint : PAWL_TRY(load_checkpoints(tx, pipeline))) {
    positions.push_back(
        FileMark::is_in(checkpoint)
            ? position_in(FileMark::from(checkpoint))
            : Position{.shard = checkpoint.shard, .site = {.name = checkpoint.shard}, .next = checkpoint.next});
  }
  // A file that was only sought to its start has no first record to be known by.
  std::erase_if(positions, [](const Position& position) { return position.path && position.next == 0; });
  return positions;
}

Position start_of(const Batch& batch, const Shard& shard) {
  Position position{.shard = shard.name, .site = {.name = shard.name}};
  if (const auto* segments = std::any_cast<Segments>(&batch.position)) {
    const auto found = std::ranges::find_if(*segments, [&](const Segment& segment) {
      return segment.after.shard == shard.name && segment.after.offset > 0;
    });
    if (found != segments->end()) position = position_in(found->after);
  }
  position.next = 0;
  return position;
}

std::vector<const Site*> sites_of(const Positions& positions) {
  std::vector<const Site*> sites;
  sites.reserve(positions.size());
  for (const Position& position : positions) sites.push_back(&position.site);
  return sites;
}

Shortfalls shortfalls(const Positions& own, const Positions& other) {
  SiteIndex index;
  for (const Position& position : own) index.add(position.site);
  const Position none;
  Shortfalls found;
  for (std::size_t i = 0; const std::optional<std::size_t> match : index.claim(sites_of(other))) {
    const Position& target = other[i++];
    const Position& ours = match ? own[*match] : none;
    if (ours.next < target.next) found.push_back({.target = target, .shard = ours.shard, .next = ours.next});
  }
  return found;
}

std::string describe(const Shortfalls& shortfalls, const std::filesystem::path& directory) {
  constexpr std::size_t places_named = 3;
  std::int64_t total = 0;
  std::vector<std::string> places;
  for (const auto& [target, shard, next] : shortfalls) {
    total += target.next - next;
    if (places.size() == places_named) continue;
    places.push_back(fmt::format("{}{} is at {}, not {}", target.shard,
                                 target.is_gone(directory) ? ", which is gone," : "", next, target.next));
  }
  if (shortfalls.size() > places_named) places.push_back(fmt::format("and {} more", shortfalls.size() - places_named));
  return fmt::format("{} ({})", counted(total, shortfalls.front().target.path ? "byte" : "record"), join(places, "; "));
}

}  // namespace pawl::detail
