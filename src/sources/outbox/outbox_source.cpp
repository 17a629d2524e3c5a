#include <fmt/core.h>

#include <mutex>
#include <set>

#include "codec/json.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "log/headers.hpp"
#include "sources/outbox/outbox_table.hpp"
#include "sources/sources.hpp"
#include "state/checkpoints.hpp"
#include "state/migrations.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t batches_ahead = 2;  // Each read has to step over the rows that are in flight.

using Ids = std::vector<std::string>;

Ids ids_of(const Batch& batch, Rows rows) {
  Ids ids;
  for (const Row row : rows) ids.push_back(std::any_cast<const Ids&>(batch.position)[row]);
  return ids;
}

class Relay final : public Source {
 public:
  Relay(OutboxSource source, bool needs_topic, const std::string& pipeline, Store& store)
      : source_{std::move(source)},
        needs_topic_{needs_topic},
        pipeline_{pipeline},
        connection_{store.connect()},
        fence_{pipeline} {}

  Result<> rewind(Tx& tx, bool take_over) override {
    table_ = PAWL_TRY(OutboxTable::open(tx, source_, needs_topic_));
    store_id_ = PAWL_TRY(store_id(tx));
    taken_.clear();
    return fence_.take(tx, take_over);
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.closing) return Flow::end;
    const Ids taken = in_flight();
    if (budget.records == 0 || taken.size() >= batches_ahead * budget.records) return Flow::idle;
    const std::vector<OutboxRow> rows =
        PAWL_TRY(transact(*connection_, Access::read, [&](Tx& tx) -> Result<std::vector<OutboxRow>> {
          if (reuses_ids(tx)) {
            for (const Checkpoint& mark : PAWL_TRY(load_checkpoints(tx, pipeline_))) emptied_at_ = mark.next;
          }
          return table_.read(tx, taken, budget);
        }));
    if (rows.empty()) return Flow::end;
    Ids ids;
    for (const OutboxRow& row : rows) {
      add(batch, row);
      ids.push_back(json_value(row.id));
    }
    const std::scoped_lock lock{mutex_};
    taken_.insert(ids.begin(), ids.end());
    batch.position = std::move(ids);
    return Flow::batch;
  }

  Result<Hold> fence(Tx& tx, const Batch& /*batch*/, RowList& /*rows*/) override { return fence_.hold(tx); }

  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    PAWL_TRY(table_.remove(tx, ids_of(batch, rows)));
    if (!reuses_ids(tx) || !PAWL_TRY(table_.is_empty(tx))) return {};
    return save_checkpoint(tx, pipeline_, {.shard = source_.table, .next = microseconds_of(tx.now())});
  }

  void acknowledge(const Batch& batch, Rows rows) override {
    fence_.committed();
    const std::scoped_lock lock{mutex_};
    for (const std::string& id : ids_of(batch, rows)) taken_.erase(id);
  }

  [[nodiscard]] SourceTraits traits() const override {
    return {.one_sequence = true, .refills = true, .sharing = Sharing::standby};
  }

 private:
  Ids in_flight() {
    const std::scoped_lock lock{mutex_};
    return {taken_.begin(), taken_.end()};
  }

  // SQLite begins a table's ids anew once it is empty. So its checkpoint is when it last was, which stays the same for
  // as long as any row does.
  [[nodiscard]] bool reuses_ids(const Tx& tx) const {
    return tx.dialect() == Dialect::sqlite && table_.columns().event_id.empty();
  }

  [[nodiscard]] std::string event_id_of(const OutboxRow& row) const {
    if (std::string given = row.event_id.text(); !given.empty()) return given;
    return uuid_of(fmt::format("{}/{}/{}/{}/{}/{}/{}", store_id_, source_.table, emptied_at_, row.id.text(),
                               microseconds_of(row.time.value_or(Instant{})), row.key.text(), row.payload.text()));
  }

  void add(Batch& batch, const OutboxRow& row) const {
    const std::string given = row.headers.text();
    const bool sound = given.empty() || (trim(given).starts_with('{') && is_valid_json(given));
    Headers headers = !sound ? Headers{{"headers", given}} : given.empty() ? Headers{} : headers_from_json(given);
    set_header(headers, "event_id", event_id_of(row));
    // As Debezium's consumers expect it.
    if (same_letters(table_.columns().event_id, "id")) set_header(headers, "id", row.event_id.text());
    if (!row.event_type.is_null()) set_header(headers, "event_type", row.event_type.text());

    const std::string shard = (table_.columns().topic.empty() ? source_.table : row.topic.text()) + "[outbox]";
    if (batch.shards.empty() || batch.shards.back().name != shard) batch.shards.push_back({.name = shard});
    const Row added = batch.add({.raw = batch.arena.copy(row.payload.text()),
                                 .key = kept_in(batch.arena, row.key),
                                 .headers = batch.arena.copy(pack_pairs(headers)),
                                 .time = row.time ? Cell{microseconds_of(*row.time)} : Cell{},
                                 .offset = row.order.integer(),
                                 .shard = static_cast<std::uint32_t>(batch.shards.size() - 1),
                                 .deleted = row.payload.is_null()});
    if (!sound) batch.fail(added, reject("its `headers` are not a JSON object").error());
  }

  const OutboxSource source_;
  const bool needs_topic_;
  const std::string pipeline_;
  std::unique_ptr<Connection> connection_;
  Fence fence_;
  OutboxTable table_;
  std::string store_id_;
  std::int64_t emptied_at_ = 0;

  std::mutex mutex_;
  std::set<std::string> taken_;
};

}  // namespace

std::unique_ptr<Source> make_outbox_source(OutboxSource source, bool needs_topic, const std::string& pipeline,
                                           Store& store) {
  return std::make_unique<Relay>(std::move(source), needs_topic, pipeline, store);
}

}  // namespace pawl::detail
