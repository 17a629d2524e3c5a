// The checkpoint is a settled cursor, up to which nothing is read again, and a set of the rows past it that have been
// given. Each sweep reads all that is past the settled cursor and gives what is not in the set. Rows that are older
// than the lookback move the cursor, and the others join the set. So a first load remembers only its last rows, and the
// cursor passes a row only in a sweep that has looked for late ones before it.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/hash.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "log/headers.hpp"
#include "sources/sources.hpp"
#include "sources/table/cursor_table.hpp"
#include "state/checkpoints.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t first_page = 100;

// What committing a batch's rows changes.
struct Page {
  std::vector<std::string> settles{};  // For each row: its cursor, if that becomes the settled one,
  std::vector<Hash128> ids{};          // and else what joins the set.
  // These come with its last row.
  std::string settled{};
  std::vector<Hash128> forgotten{};
  std::int64_t next = 0;
};

class TableReader final : public Source {
 public:
  TableReader(TableOptions options, World world, Store& store)
      : options_{std::move(options)},
        world_{std::move(world)},
        other_{options_.database.address.empty() ? nullptr : open_store(options_.database)},
        connection_{(other_ ? *other_ : store).connect()},
        fence_{world_.pipeline} {}

  Result<> prepare() override {
    return use_table([this](Tx& tx) -> Result<> {
      table_ = PAWL_TRY(CursorTable::open(tx, options_.source));
      for (std::string& warning : PAWL_TRY(table_.warnings(tx))) world_.warn({.message = std::move(warning)});
      return {};
    });
  }

  Result<> rewind(Tx& tx, bool take_over) override {
    PAWL_TRY(fence_.take(tx, take_over));
    settled_.clear();
    count_ = 0;
    for (const Checkpoint& checkpoint : PAWL_TRY(load_checkpoints(tx, world_.pipeline))) {
      if (checkpoint.shard != options_.source.table) continue;
      const Headers notes = unpack_pairs(checkpoint.detail);
      if (const std::string columns = find_header(notes, "columns").value_or(""); columns != table_.cursor_names()) {
        return fatal(fmt::format(
            "its checkpoint is for the cursor {}; put that back, or read all again with `pawl pipeline reset {}`",
            columns, world_.pipeline));
      }
      settled_ = find_header(notes, "settled").value_or("");
      count_ = checkpoint.next;
    }
    stored_settled_ = settled_;
    given_.clear();
    for (const std::string& id :
         PAWL_TRY(tx.texts("SELECT id FROM pawl_recent_rows WHERE pipeline = $1", {world_.pipeline}))) {
      Hash128 hash{};
      id.copy(hash.data(), hash.size());
      given_.insert(hash);
    }
    sweep_.reset();
    next_sweep_ = {};
    return {};
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.records == 0) return Flow::idle;
    if (budget.closing) return Flow::end;
    if (!sweep_ && !budget.drain && world_.clock.now() < next_sweep_) return Flow::idle;
    while (true) {
      const Instant begun = world_.clock.now();
      const std::vector<CursorRow> rows = PAWL_TRY(use_table([&](Tx& tx) { return read_page(tx, budget); }));
      Page page = take(rows, batch);
      // A wide lookback must not keep the database busy.
      if (batch.size() == 0) idle_time_ += world_.clock.now() - begun;
      if (!sweep_)
        next_sweep_ = after(world_.clock.now(), std::max(options_.source.poll, 4 * std::exchange(idle_time_, {})));
      if (batch.size() > 0 || !page.settled.empty() || !page.forgotten.empty()) {
        batch.position = std::move(page);
        return Flow::batch;
      }
      if (!sweep_) return Flow::end;
    }
  }

  Result<Hold> fence(Tx& tx, const Batch& /*batch*/, RowList& /*rows*/) override { return fence_.hold(tx); }

  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    const auto& page = std::any_cast<const Page&>(batch.position);
    const bool whole = rows.empty() || rows.back() + 1 == batch.size();
    std::vector<Values> added;
    advanced_ = stored_settled_;
    for (const Row row : rows) {
      if (page.settles[row].empty()) added.push_back({world_.pipeline, Bytes{std::string{view(page.ids[row])}}});
      if (!page.settles[row].empty()) advanced_ = page.settles[row];
    }
    if (whole && !page.settled.empty()) advanced_ = page.settled;
    PAWL_TRY(tx.insert("pawl_recent_rows (pipeline, id)", added));
    if (whole) PAWL_TRY(forget(tx, page.forgotten));
    return save_checkpoint(tx, world_.pipeline,
                           {.shard = options_.source.table,
                            .next = whole ? page.next : batch.entries[rows.back()].next,
                            .detail = pack_pairs({{"columns", table_.cursor_names()}, {"settled", advanced_}})});
  }

  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override {
    fence_.committed();
    stored_settled_ = advanced_;
  }

  [[nodiscard]] SourceTraits traits() const override {
    return {.one_sequence = true, .refills = true, .sharing = Sharing::standby};
  }

 private:
  struct Sweep {
    Value horizon{};
    Cursor at{};
    std::set<Hash128> recent{};
    bool more = true;
  };

  template <class Work>
  std::invoke_result_t<Work, Tx&> use_table(const Work& work) {
    auto result = transact(*connection_, Access::read, work);
    if (result) return result;
    Error& error = result.error();
    if (error.outcome != Outcome::unavailable) error.outcome = Outcome::fatal;
    if (other_ && error.message.starts_with("the store")) {
      error.message.replace(0, std::size("the store") - 1, "`database`");
      error.kind = Error::Kind::other;
    }
    return result;
  }

  // One more row is read than is used, to see that the next page does not begin with a twin of this one's last.
  Result<std::vector<CursorRow>> read_page(Tx& tx, const Budget& budget) {
    if (!sweep_) sweep_ = Sweep{.horizon = PAWL_TRY(table_.horizon(tx)), .at = unpack_cursor(settled_)};
    const std::size_t limit = std::min(budget.records, page_size_);
    std::vector<CursorRow> rows;
    if (!sweep_->horizon.is_null()) rows = PAWL_TRY(table_.read(tx, sweep_->at, sweep_->horizon, limit + 1));
    if (std::ranges::adjacent_find(rows, {}, &CursorRow::cursor) != rows.end()) {
      return fatal(fmt::format(
          R"(two rows of "{}" have the same {}, so one could be missed; add a unique column to the `cursor`)",
          options_.source.table, table_.cursor_names()));
    }
    sweep_->more = rows.size() > limit;
    if (sweep_->more) rows.pop_back();
    std::size_t bytes = 1;
    for (const CursorRow& row : rows) bytes += row.json.size();
    if (!rows.empty())
      page_size_ = std::clamp<std::size_t>(rows.size() * budget.bytes / bytes, 1, 4 * std::max(limit, first_page));
    return rows;
  }

  Page take(const std::vector<CursorRow>& rows, Batch& batch) {
    Page page;
    Sweep& sweep = sweep_.value();
    batch.shards = {{.name = options_.source.table}};
    for (const CursorRow& row : rows) {
      const std::string cursor = pack_cursor(row.cursor);
      const Hash128 id = hash128(cursor);
      if (row.recent) sweep.recent.insert(id);
      if (!row.recent) settled_ = page.settled = cursor;
      if (row.recent ? !given_.insert(id).second : given_.contains(id)) continue;
      page.settles.push_back(row.recent ? "" : cursor);
      page.ids.push_back(id);
      const std::string event_id = uuid_of(fmt::format("{}/{}/{}", options_.source.table, cursor, row.json));
      batch.add({.raw = batch.arena.copy(row.json),
                 .key = options_.keyed ? kept_in(batch.arena, row.key) : Cell{},
                 .headers = batch.arena.copy(pack_pairs({{"event_id", event_id}})),
                 .offset = count_,
                 .next = count_ + 1});
      ++count_;
    }
    page.next = count_;
    if (!rows.empty()) sweep.at = rows.back().cursor;
    if (sweep.more) return page;
    std::ranges::set_difference(given_, sweep.recent, std::back_inserter(page.forgotten));
    given_ = std::move(sweep.recent);
    sweep_.reset();
    return page;
  }

  Result<> forget(Tx& tx, std::span<const Hash128> ids) const {
    constexpr std::size_t at_once = 500;
    for (; !ids.empty(); ids = ids.subspan(std::min(at_once, ids.size()))) {
      Values parameters{world_.pipeline};
      std::vector<std::string> marks;
      for (const Hash128& id : ids.first(std::min(at_once, ids.size()))) {
        parameters.emplace_back(Bytes{std::string{view(id)}});
        marks.push_back(fmt::format("${}", parameters.size()));
      }
      PAWL_TRY(tx.execute(fmt::format("DELETE FROM pawl_recent_rows WHERE pipeline = $1 AND id IN ({})", join(marks)),
                          parameters));
    }
    return {};
  }

  const TableOptions options_;
  const World world_;
  std::unique_ptr<Store> other_;
  std::unique_ptr<Connection> connection_;
  CursorTable table_;

  // These belong to the thread that commits,
  Fence fence_;
  std::string stored_settled_;
  std::string advanced_;

  // and these to the one that polls.
  std::string settled_;
  std::set<Hash128> given_;
  std::int64_t count_ = 0;
  std::optional<Sweep> sweep_;
  std::size_t page_size_ = first_page;
  Duration idle_time_{};
  Instant next_sweep_{};
};

}  // namespace

std::unique_ptr<Source> make_table_source(TableOptions options, const World& world, Store& store) {
  return std::make_unique<TableReader>(std::move(options), world, store);
}

}  // namespace pawl::detail
