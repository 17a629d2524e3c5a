#include "views/duty.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "views/approach.hpp"
#include "views/boundaries.hpp"
#include "views/database_view.hpp"
#include "views/precedence.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration meeting_poll = 10ms;

class VersionDuty final : public Duty {
 public:
  VersionDuty(DutyOptions options, World world)
      : options_{std::move(options)},
        world_{std::move(world)},
        approach_{options_.source, options_.directory},
        throttle_{options_.rate},
        backlog_{options_.batch} {}

  Result<> set_up(Tx& tx) override {
    if (!options_.declared) return {};
    const StoredView view = PAWL_TRY(enrol(tx, *options_.declared));
    const std::string& table = options_.declared->find(world_.pipeline)->table;
    if (PAWL_TRY(tx.columns_of(table)).empty()) {
      return fatal(fmt::format(R"(the view "{}" needs the table "{}" of this version; create it in the sink's `setup`)",
                               view.name, table));
    }
    if (std::ranges::count(options_.versions, view.serving) == 0) {
      world_.warn({.message = fmt::format(R"("{0}" serves the view "{1}", but is not among its `versions`; see `pawl )"
                                          "view switch {1} {2}`",
                                          view.serving, view.name, world_.pipeline)});
    }
    return publish_if_possible(tx, view);
  }

  Result<> prepare(Connection& connection) override {
    if (!options_.require_whole_log) return {};
    const Positions positions =
        PAWL_TRY(transact(connection, Access::read, [this](Tx& tx) { return load_positions(tx, world_.pipeline); }));
    return positions.empty() ? options_.require_whole_log(connection) : Result<>{};
  }

  Result<> resume(Tx& tx) override {
    const std::optional<StoredView> view = PAWL_TRY(read_view_of(tx, world_.pipeline));
    serving_ = !view || view->serving == world_.pipeline;
    boundaries_.clear();
    by_shard_.clear();
    index_ = {};
    if (view) boundaries_ = PAWL_TRY(load_boundaries(tx, view->name));
    if (boundaries_.empty()) return {};
    for (const Boundary& boundary : boundaries_) index_.add(boundary.site);
    const Positions positions = PAWL_TRY(load_positions(tx, world_.pipeline));
    for (std::size_t i = 0; const std::optional<std::size_t> match : index_.claim(sites_of(positions)))
      by_shard_[positions[i++].shard] = match;
    return {};
  }

  Result<> heed(Tx& tx) override {
    const StoredView view = PAWL_TRY(read_view_of(tx, world_.pipeline)).value_or(StoredView{});
    const StoredVersion* own = view.find(world_.pipeline);
    const StoredVersion* serving = view.find(view.serving);
    meets_ = own != nullptr ? own->meets : "";
    throttle_.yield(serving != nullptr && tx.now() - serving->behind_at < backlog_memory);
    tells_backlog_ = backlog_.take() && serving_ && view.versions.size() > 1;
    return {};
  }

  void mark(Batch& batch, Instant now) override {
    approach_.note(batch, now);
    if (serving_ && boundaries_.empty()) return;
    std::vector<const Boundary*> boundaries;
    for (const Shard& shard : batch.shards) {
      const auto [known, is_new] = by_shard_.try_emplace(shard.name);
      if (is_new) known->second = index_.claim(start_of(batch, shard).site);
      const std::optional<std::size_t> at = known->second;
      boundaries.push_back(at ? &boundaries_[*at] : nullptr);
    }
    for (Entry& entry : batch.entries) {
      const Boundary* boundary = boundaries[entry.shard];
      entry.live = boundary != nullptr ? boundary->is_live(world_.pipeline, entry.offset) : serving_;
    }
  }

  Result<std::optional<Instant>> admit(Connection& connection, const Batch& batch, RowList& rows, std::size_t limit,
                                       Instant now) override {
    if (batch.claimed || rows.empty()) return std::nullopt;
    if (std::exchange(tells_backlog_, false))
      PAWL_TRY(transact(connection, Access::write, [this](Tx& tx) { return note_backlog(tx, world_.pipeline); }));
    if (!meets_.empty()) {
      RowList needed = PAWL_TRY(transact(connection, Access::read, [&](Tx& tx) -> Result<RowList> {
        PAWL_TRY(heed(tx));
        return meets_.empty() ? rows : approach_.rows_to_reach(tx, {world_.pipeline, meets_}, batch, rows, now);
      }));
      if (needed.empty()) return now + meeting_poll;
      if (limit != SIZE_MAX) rows = std::move(needed);
    }
    if (serving_) {
      backlog_.note(batch, limit);
      return std::nullopt;
    }
    if (now < throttle_.next()) return throttle_.next();
    if (limit != SIZE_MAX) rows.resize(std::min({rows.size(), limit, throttle_.portion()}));
    throttle_.spend(rows.size(), now, meets_.empty());
    return std::nullopt;
  }

 private:
  DutyOptions options_;
  World world_;
  Approach approach_;
  Throttle throttle_;
  Backlog backlog_;

  bool serving_ = true;
  std::vector<Boundary> boundaries_;
  SiteIndex index_;
  std::map<std::string, std::optional<std::size_t>> by_shard_;
  std::string meets_;
  bool tells_backlog_ = false;
};

}  // namespace

std::unique_ptr<Duty> make_duty(DutyOptions options, const World& world) {
  return std::make_unique<VersionDuty>(std::move(options), world);
}

}  // namespace pawl::detail
