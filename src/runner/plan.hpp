#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <pawl/pawl.hpp>

#include "core/ports.hpp"
#include "core/relation.hpp"
#include "state/leases.hpp"

namespace pawl::detail {

// How a runner claims its rows of the work table.
struct Queueing {
  bool jobs = false;
  Duration lease = std::chrono::seconds{30};
  PriorityRange priorities{};
  Duration ageing{};
  Rate rate{};                                                   // For a sink that keeps none itself.
  std::vector<std::pair<std::string, std::int64_t>> declared{};  // Every job type of the run, with its priority.
  std::optional<std::int64_t> only{};                            // The one job to run, whatever its state.
};

enum class TopicColumn : std::uint8_t { unused, optional, required };

// The settings of a pipeline or a job type that the runner acts on.
struct Policy {
  Relation relation{};
  std::size_t dedupe_memory = Pipeline{}.dedupe_memory;
  Sql where{};
  Sql transform{};
  TopicColumn topic_column = TopicColumn::unused;  // Of `transform`.
  Columns overwrite_key{};      // If the sink lets a record overwrite an earlier one: the fields that decide which.
  bool calls = false;           // The sink is a handler.
  bool writes = true;           // It runs SQL for a record that is done, which may yet fail.
  bool retries_errors = false;  // Data that fails the sink's SQL costs an attempt, and not the record.
  Batching batch{};
  Retry retry{};
  OnFailure on_failure = OnFailure::dead_letter;
  double max_rejected = 0.5;
  Sharing sharing = Sharing::race;
  std::string group{};  // With a topic source.
  // With a topic source: the topic that a record of `topic` goes to after so many failures, or else when it is dead.
  // Nothing if it only stays in the store.
  std::function<std::string(std::string_view topic, std::optional<int> failures)> forward_to{};
  Queueing queue{};
  Keep keep{};
  Duration shutdown_timeout = std::chrono::seconds{30};
  std::string logic{};  // A hash of its SQL.

  // Whether records may wait in the store, and so need no order but that of their keys.
  [[nodiscard]] bool parks() const { return calls || queue.jobs; }
};

// What a job is to the process that waits for it.
class Sequel {
 public:
  virtual ~Sequel() = default;
  // In the transaction of a claim: gives those of the rows that have a `wait` their payloads, or finds them obsolete.
  [[nodiscard]] virtual Result<> brief(Tx& tx, std::span<ClaimedRow> rows) = 0;
  // After the sink's `write`, and on its terms: has the processes go on.
  [[nodiscard]] virtual RowResult<> follow(Tx& tx, const Batch& batch, Rows rows) = 0;
};

// A pipeline or a job type, ready to run.
struct Plan {
  Policy policy{};
  std::unique_ptr<Source> source{};  // None for jobs.
  std::unique_ptr<Decoder> decoder{};
  // For the runner's own thread, while `decoder` works ahead on another. None for jobs that have no fields.
  std::unique_ptr<Decoder> spare_decoder{};
  std::unique_ptr<Sink> sink{};
  std::unique_ptr<Sequel> sequel{};  // Of jobs.
  std::unique_ptr<Chore> chore{};
  std::unique_ptr<Duty> duty{};               // If it could be a version of a view.
  std::function<Result<>()> create_topics{};  // At each start, outside any transaction.
};

}  // namespace pawl::detail
