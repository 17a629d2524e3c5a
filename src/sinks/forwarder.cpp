// A failed record is first a row of the work table, which commits with the checkpoint, and goes to its topic from
// there. So it is never passed unless it is stored, and one that its topic refuses simply stays in the store.

#include <fmt/core.h>

#include <algorithm>

#include "core/json_text.hpp"
#include "core/nullable.hpp"
#include "log/embedded/embedded.hpp"
#include "log/headers.hpp"
#include "sinks/topic_sinks.hpp"
#include "state/pipelines.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t rows_at_once = 500;
constexpr std::int64_t bytes_at_once = std::int64_t{4} << 20U;
constexpr Duration lease = 10s;
constexpr Duration forwarding_interval = 1s;
constexpr Duration reap_interval = 2ms;

class Forwarder final : public Chore {
 public:
  Forwarder(World world, ProducerOpener open) : world_{std::move(world)}, open_{std::move(open)} {}

  void stir() override {
    next_step_ = {};
    idle_ = false;
  }
  [[nodiscard]] Instant next_step() const override { return next_step_; }
  [[nodiscard]] bool idle() const override { return idle_; }

  Result<bool> step(Connection& connection, Instant now) override {
    if (ids_.empty()) {
      idle_ = PAWL_TRY(transact(connection, Access::read, [this](Tx& tx) {
                return tx.indexed("SELECT id FROM pawl_work WHERE pipeline = $1 AND forward_to IS NOT NULL LIMIT 1",
                                  {world_.pipeline});
              })).rows.empty();
      const Result<> taken =
          idle_ ? Result<>{} : transact(connection, Access::write, [this](Tx& tx) { return take(tx); });
      if (!taken) ids_.clear();
      PAWL_TRY(taken);
      next_step_ = ids_.empty() ? now + forwarding_interval : now;
      taken_at_ = now;
      if (ids_.empty()) return false;
    }
    if (open_) {
      if (!PAWL_TRY(publish(now))) return false;
      PAWL_TRY(transact(connection, Access::write, [this](Tx& tx) { return settle(tx); }));
    }
    ids_.clear();
    return true;
  }

 private:
  Result<> take(Tx& tx) {
    PAWL_TRY(lock_pipeline(tx, world_.pipeline));
    const Table rows = PAWL_TRY(tx.indexed(R"(
      SELECT id, forward_to, record_key, payload, headers, shard, part, record_offset, attempts, first_failed_at,
             last_failed_at, class, reason, consumer_group, record_time
      FROM (SELECT *, sum(length(payload)) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS ahead
            FROM (SELECT * FROM pawl_work WHERE pipeline = $1 AND forward_to IS NOT NULL AND coalesce(forward_at, 0) <= $2
                  ORDER BY id LIMIT $3) AS oldest) AS sized
      WHERE coalesce(ahead, 0) < $4 ORDER BY id)",
                                           {world_.pipeline, microseconds_of(tx.now()), rows_at_once, bytes_at_once}));
    arena_.clear();
    records_.clear();
    receipts_.clear();
    sent_ = 0;
    for (const Values& row : rows.rows) add(row);
    if (ids_.empty()) return {};
    if (open_) return change(tx, "UPDATE pawl_work SET forward_at = $2 WHERE id {listed}", ids_, tx.now() + lease);
    for (auto& fate : PAWL_TRY(append(tx, records_, false)))
      receipts_.push_back({.tag = receipts_.size(), .fate = std::move(fate)});
    return settle(tx);
  }

  void add(const Values& row) {
    Headers headers = unpack_pairs(row[4].text());
    stamp(headers, {.topic = std::string{topic_in(row[5].text())},
                    .partition = row[6].integer(),
                    .offset = row[7].integer(),
                    .attempts = row[8].integer(),
                    .first_failure = time_in(row[9]),
                    .last_failure = time_in(row[10]),
                    .failure_class = row[11].text().empty() ? "retry" : row[11].text(),
                    .reason = row[12].text(),
                    .group = row[13].text(),
                    .time = time_in(row[14])});
    ids_.push_back(row[0].integer());
    records_.push_back({.topic = arena_.copy(row[1].text()),
                        .key = kept_in(arena_, row[2]),
                        .value = kept_in(arena_, row[3]),
                        .headers = arena_.copy(pack_pairs(headers))});
  }

  // Returns whether each has its receipt.
  Result<bool> publish(Instant now) {
    if (!producer_) producer_ = PAWL_TRY(open_({}));
    while (sent_ < records_.size() && producer_->send(records_[sent_], sent_)) ++sent_;
    producer_->reap(receipts_, {});
    const auto is_unknown = [](const Receipt& one) {
      return !one.fate && one.fate.error().kind == PublishFailure::timeout;
    };
    // It may be in its topic, so it must not also wait in the store.
    if (const auto unknown = std::ranges::find_if(receipts_, is_unknown); unknown != receipts_.end()) {
      const std::string why = unknown->fate.error().message;
      receipts_.clear();
      producer_.reset();
      sent_ = 0;
      return unavailable("Kafka: " + why);
    }
    if (receipts_.size() == records_.size()) return true;
    if (now - taken_at_ >= lease) {
      return unavailable(fmt::format("Kafka: cannot write to {}: {}", records_.front().topic,
                                     producer_->trouble().value_or(Refusal{.message = "no answer"}).message));
    }
    next_step_ = now + reap_interval;
    return false;
  }

  Result<> settle(Tx& tx) {
    std::vector<std::int64_t> stored;
    std::optional<Refusal> refusal;
    for (const Receipt& receipt : receipts_) {
      if (receipt.fate) stored.push_back(ids_[receipt.tag]);
      if (!receipt.fate) refusal = receipt.fate.error();
    }
    if (refusal) {
      world_.warn({.message = fmt::format("{} of {} failed records stay in the store alone",
                                          ids_.size() - stored.size(), ids_.size()),
                   .reason = refusal->message});
    }
    PAWL_TRY(lock_pipeline(tx, world_.pipeline));
    PAWL_TRY(change(tx, "DELETE FROM pawl_work WHERE id {listed} AND state = 'forwarding'", stored));
    return change(tx, R"(
      UPDATE pawl_work SET forward_to = NULL, forward_at = NULL, state = CASE state WHEN 'forwarding' THEN 'timer' ELSE state END
      WHERE id {listed})",
                  ids_);
  }

  static Result<> change(Tx& tx, std::string_view sql, std::span<const std::int64_t> ids,
                         std::optional<Instant> time = {}) {
    Values parameters{id_list(tx.dialect(), ids)};
    if (time) parameters.emplace_back(microseconds_of(*time));
    PAWL_TRY(tx.indexed(work_sql(tx.dialect(), sql), parameters));
    return {};
  }

  const World world_;
  const ProducerOpener open_;
  std::unique_ptr<Producer> producer_;
  Instant next_step_{};
  bool idle_ = false;

  std::vector<std::int64_t> ids_;  // Those that are on their way.
  Arena arena_;
  std::vector<Outgoing> records_;
  std::vector<Receipt> receipts_;
  std::size_t sent_ = 0;
  Instant taken_at_{};
};

}  // namespace

std::unique_ptr<Chore> make_forwarder(const World& world, ProducerOpener open) {
  return std::make_unique<Forwarder>(world, std::move(open));
}

}  // namespace pawl::detail
