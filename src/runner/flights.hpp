#pragma once

// The records between their source and their commit.

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/hash.hpp"
#include "core/world.hpp"
#include "runner/plan.hpp"
#include "runner/sparing_log.hpp"

namespace pawl::detail {

struct Flight {
  BatchPtr batch;
  Source* source = nullptr;
  std::vector<Hash128> ids{};                 // Those that it holds in `Flights::ids_`.
  std::set<std::string_view> parked_lanes{};  // Of its records that are to be parked, or have been.
  Row first_open = 0;
  bool committed = false;  // In part, at least. A batch with no records needs that once too.
};

// Finished records with nothing unfinished before them in their shards: all that may ever be committed.
struct Prefix {
  Flight* flight = nullptr;
  RowList rows{};
};

// A record that holds up the pipeline.
struct Obstacle {
  Error error{};
  std::string position{};  // Empty if no one record is at fault.
  std::string origin{};

  Obstacle(Error cause) : error{std::move(cause)} {}
  explicit Obstacle(const Outage& outage) : error{outage.error}, position{outage.position}, origin{outage.origin} {}
  Obstacle(Error cause, const Batch& batch, Row row)
      : error{std::move(cause)}, position{batch.position_of(row)}, origin{batch.origin(row)} {}
};

template <class T = void>
using Progress = std::expected<T, Obstacle>;

class Flights {
 public:
  Flights(const Plan& plan, const World& world, std::optional<Duration> drain, std::function<void(BatchPtr)> recycle);
  Flights(const Flights&) = delete;
  Flights& operator=(const Flights&) = delete;
  ~Flights() = default;

  [[nodiscard]] bool empty() const { return flights_.empty(); }
  // Takes on a batch, and starts its fresh records.
  void add(BatchPtr batch, Source& source);
  // Starts the records whose retry is due, lets the sink work, and judges its failures. Returns when the sink wants
  // to be called again, or else why a record cannot go on: `unavailable` or `fatal`.
  [[nodiscard]] Progress<Instant> progress(Instant now);
  // When the next record's wait is over.
  [[nodiscard]] Instant next_retry() const { return waiting_.empty() ? never : waiting_.begin()->first; }
  [[nodiscard]] std::optional<Obstacle> waiting_record() const;
  // It parks the records that would hold up others for long.
  [[nodiscard]] std::optional<Prefix> prefix();
  // Once the sink is closed: judges its last failures and, so that no call is made again, parks what is unfinished
  // before a record that is finished, or else `all` that is.
  void park_the_rest(Instant now, bool all);
  // After that: lets go of the claimed records, and parks all that come from now on.
  void park_all();
  [[nodiscard]] bool parks_all() const { return parks_all_; }
  // Hands back the batches whose records are all closed.
  void retire();
  // Lets go of some records, wherever they are.
  void revoke(const std::function<bool(const Batch&, Row)>& lost);
  void abandon();

 private:
  void start(Batch& batch, Rows rows);
  [[nodiscard]] RowList hold_back_twins(Flight& flight, Rows rows);
  void judge(Batch& batch, Row row, Instant now, std::optional<Obstacle>& worst);
  void wait(Batch& batch, Row row, Instant due);
  void follow_parked(Flight& flight);
  [[nodiscard]] bool park_if_slow(Batch& batch, Row row);
  void park(Batch& batch, Row row);
  void mark_parked(Batch& batch, Row row);
  [[nodiscard]] bool may_park(const Batch& batch) const;
  [[nodiscard]] static RowList finished_claims(const Flight& flight);

  const Policy& policy_;
  Sink& sink_;

  std::function<void(BatchPtr)> recycle_;
  Duration park_after_;
  Backoff backoff_;
  SparingLog log_;
  std::uint64_t serial_ = 0;
  std::list<Flight> flights_;
  std::multimap<Instant, Place> waiting_;
  std::map<Hash128, std::uint64_t> ids_;  // Of the records that were started, with their content.
  bool parks_all_ = false;
};

}  // namespace pawl::detail
