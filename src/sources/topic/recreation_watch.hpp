#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "sources/topic/topic_position.hpp"

namespace pawl::detail {

// Notices that a Kafka topic was recreated while it is being read. librdkafka then fetches on at the same offsets, and
// says nothing if the new topic has grown past them. So before it vouches for a topic's records, at most once a second,
// it reads one of the earlier ones again, on a connection of its own.
class RecreationWatch {
 public:
  explicit RecreationWatch(const TopicOptions& options) : options_{options} {}

  // Before `runs` are used.
  [[nodiscard]] Result<> vouch(std::span<const LogRun> runs, Instant now);
  // Reading starts anew, and makes its own check.
  void forget() { anchors_.clear(); }

 private:
  struct Anchor {
    PartitionId partition{};
    RecordMark mark{};
    Instant due{};
  };

  [[nodiscard]] Result<> verify(const Anchor& anchor);

  const TopicOptions& options_;
  std::unique_ptr<TopicLog> log_;
  std::unique_ptr<LogReader> reader_;
  std::map<std::string, Anchor> anchors_;  // By topic.
};

}  // namespace pawl::detail
