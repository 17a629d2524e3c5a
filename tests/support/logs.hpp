#pragma once

#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "log/embedded/upkeep.hpp"
#include "log/log.hpp"
#include "support/stores.hpp"

namespace pawl::test {

// A record that owns its bytes.
struct Note {
  std::optional<std::string> key{};
  std::optional<std::string> value{};
  Headers headers{};
  std::optional<Instant> time{};
  std::optional<int> partition{};
  std::int64_t offset = 0;

  bool operator==(const Note&) const = default;
};

using Notes = std::vector<Note>;
using Fates = std::vector<std::expected<Stored, Refusal>>;

std::ostream& operator<<(std::ostream& out, const Note& note);
// As "offset:key=value", with "-" for what is missing.
Lines briefly(const Notes& notes);
void append_notes(const LogRun& run, Notes& notes);

enum class LogKind : std::uint8_t { sqlite, postgres, kafka };

// An empty log in a store, or the broker in PAWL_TEST_KAFKA.
class EveryLog : public ::testing::TestWithParam<LogKind> {
 protected:
  void SetUp() override;

  // Creates `topic`, under a name that no other test uses.
  void create(Topic settings);
  // In whole milliseconds.
  [[nodiscard]] Instant now() const;
  // Waits for all their receipts.
  Fates send(const Notes& notes);
  // Returns the notes with their partitions and offsets.
  Notes write(Notes notes);
  // Up to the partition's end, by default from its start.
  Notes read(int partition = 0, std::optional<std::int64_t> from = {}, ReadLimits limits = {1000, 1U << 20U, 50ms});
  OffsetRange range(int partition = 0);
  // Applies retention and compaction in a store. Kafka does so by itself, soon.
  void tidy();

  std::unique_ptr<TestStore> db;
  std::unique_ptr<TopicLog> log;
  std::unique_ptr<Producer> producer;
  std::string topic;
  Lines losses;
};

inline std::string log_name(const ::testing::TestParamInfo<LogKind>& test) {
  return test.param == LogKind::kafka ? "Kafka" : test.param == LogKind::sqlite ? "sqlite" : "postgres";
}

}  // namespace pawl::test
