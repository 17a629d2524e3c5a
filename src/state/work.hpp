#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/tx.hpp"

// What all SQL on the work table shares. Each row belongs to a queue, which is a pipeline or a job type, and is:
//
//   timer      not due yet
//   blocked    waiting for the turn of its key
//   ready      free to be claimed
//   leased     with a runner, which renews `lease_end` and must show `token`
//   suspended  held back by an operator
//   forwarding on its way to a retry topic
//   dead       a dead letter or an incident
//   done       a finished job, while `keep.jobs` lasts
//
// Of the rows of one key, one at most is its `head`, and if any is blocked then one is. A job holds that turn only
// while it is ready or leased; a parked record also while it is a timer.
//
// Locks are taken in this order: the queue's (`lock_pipeline`), then leased rows, then process instances, then
// `lock_turns`. So whoever has the turns passes over the rows that others have locked, or is ready to lose a deadlock.
namespace pawl::detail {

inline constexpr std::string_view job_prefix = "job:";  // No pipeline's name has a colon.

[[nodiscard]] inline std::string queue_of(std::string_view type) { return std::string{job_prefix}.append(type); }
[[nodiscard]] inline std::string type_of(std::string_view queue) {
  return std::string{queue.substr(job_prefix.size())};
}

// The job type of processes' timers and async continuations, and what precedes the topic in that of an external task.
inline constexpr std::string_view bpmn_type = "bpmn";
inline constexpr std::string_view external_prefix = "external:";

inline constexpr std::string_view lease_lost = "its lease ran out: its process was killed, frozen or cut off";

// Fills in what the stores spell differently:
//   id {listed}              among the ids of the parameter $1, as `id_list` makes it
//   id {among}SELECT ...{}   among those selected, passing over rows that others have locked
//   {locking}                after a SELECT, keeps its rows as they are
//   {place}                  the state of a row that comes back into line and holds no turn, with $2 as the time
//   {history}                `history`, cut to its latest part
[[nodiscard]] std::string work_sql(Dialect dialect, std::string_view sql);

[[nodiscard]] std::string id_list(Dialect dialect, std::span<const std::int64_t> ids);

// Lists are read a queue at a time, from indexes that end in (pipeline, id), and merged. The first of these steps from
// queue to queue in the index that `test` selects.
[[nodiscard]] Result<std::vector<std::string>> queues_where(Tx& tx, std::string_view test);
[[nodiscard]] std::string after_in_queue(Dialect dialect, std::string_view queue, std::string_view id);
inline constexpr std::string_view queue_order = "pipeline, id";

// The text of a WHERE clause, and its parameters.
struct Condition {
  std::string sql = "true";
  Values parameters{};

  // Adds a test, in which {} stands for the value.
  void add(std::string_view test, Value value);
  // These three add nothing if given nothing. In the first, {} stands for a list.
  void add_any(std::string_view test, std::span<const std::string> texts);
  void add_ids(std::span<const std::int64_t> ids);
  void add_reason(const std::string& part, Dialect dialect);
};

}  // namespace pawl::detail
