#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "log/log.hpp"

namespace pawl::detail {

struct Assignment {
  Partitions partitions{};
  bool settled = false;          // Otherwise the group is rebalancing, and these are what we had before.
  std::uint64_t evictions = 0;   // Rises when the group has gone on without us.
  bool shared_wrongly = false;   // Another member reads these topics for another pipeline or into another store.
  std::optional<Error> error{};  // Why it does not settle.
  bool broken = false;           // For good: only a new membership helps.
};

struct GroupOffset {
  std::int64_t next = 0;
  std::string store{};  // The one whose checkpoint this is a copy of, unless another kind of consumer committed it.
};

// A place in a consumer group. It stays there on a thread of its own, whatever the pipeline does, and only decides who
// reads what: the store's fences keep that safe. Any thread may call it. Destroying it leaves the group, within a
// limit.
class Membership {
 public:
  virtual ~Membership() = default;
  [[nodiscard]] virtual Assignment assignment() const = 0;
  [[nodiscard]] virtual Result<std::vector<std::optional<GroupOffset>>> offsets(
      std::span<const PartitionId> partitions) = 0;
  // Has a checkpoint copied to the group soon, for Kafka's own tools.
  virtual void mirror(const PartitionId& partition, std::int64_t next) = 0;
};

struct GroupOptions {
  std::string group{};
  std::vector<std::string> topics{};
  std::string store{};   // Its id.
  std::string reader{};  // The same for just those members that share their checkpoints.
};

using GroupJoiner = std::function<Result<std::unique_ptr<Membership>>(const GroupOptions&)>;

[[nodiscard]] Result<std::unique_ptr<Membership>> join_kafka_group(const KafkaProperties& properties,
                                                                   const GroupOptions& options);

}  // namespace pawl::detail
