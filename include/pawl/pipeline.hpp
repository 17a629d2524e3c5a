#pragma once

// A pipeline as plain data. Each member is the setting of that name in docs/settings.md.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/handler.hpp>
#include <pawl/record.hpp>
#include <pawl/schema.hpp>
#include <pawl/sink.hpp>
#include <pawl/source.hpp>
#include <pawl/topic.hpp>

namespace pawl {

// SQL text, and where it was written, so that an error can name the line.
struct Sql {
  Sql() = default;
  Sql(std::string sql) : text{std::move(sql)} {}
  Sql(const char* sql) : text{sql} {}

  std::string text;
  std::string file;
  int line = 0;
};

// What to do about a file that has changed in the part that was read.
enum class Rewritten : std::uint8_t { stop, reread, replace };

struct FileSource {
  std::string file{};
  Rewritten rewritten = Rewritten::stop;
  Duration settle{};
  std::string done_marker{};
  bool accept_gaps = false;
};

struct WebhookVerification {
  std::string hmac_sha256{};
  std::string header{};
  std::string prefix{};
  std::string bearer{};
};

struct WebhookSource {
  std::string path{};
  WebhookVerification verify{};
};

struct TableSource {
  std::string table{};
  std::vector<std::string> cursor{};
  std::variant<std::monostate, Duration, std::int64_t> lookback{};  // A number is in the cursor's own units.
  std::string database{};
  Duration poll = std::chrono::milliseconds{500};
};

struct TableSink {
  std::string table{};
  std::vector<std::string> key{};
  std::string newer{};
  Sql delete_when{};
};

struct SqlSink {
  Sql sql{};
};

struct EachSink {
  Sql each{};
};

struct HandlerSink {
  std::variant<std::monostate, Http, Exec, Function> call{};
  std::optional<Duration> timeout{};
  Sql on_result{};
};

struct FileSink {
  std::string file{};
  std::size_t rotate = 0;  // Never.
};

// Correlates to the process instance whose business key is the record's key.
struct MessageSink {
  std::string message{};
};

using AnySink = std::variant<std::monostate, TableSink, SqlSink, EachSink, HandlerSink, std::shared_ptr<Sink>,
                             TopicSink, FileSink, MessageSink>;

struct Decoding {
  Format format = Format::automatic;
  std::string encoding{};
  std::string decimal_mark{};
  Schema schema{};
};

struct Limits {
  std::size_t record_size = std::size_t{16} << 20U;
  int nesting = 128;
  int columns = 1000;
};

struct Batching {
  int size = 10'000;
  std::size_t bytes = std::size_t{4} << 20U;
  std::size_t queue = std::size_t{32} << 20U;
};

struct Retry {
  int attempts = 3;
  Duration delay = std::chrono::seconds{1};
  Duration max_delay = std::chrono::minutes{10};
  std::vector<Duration> gaps{};  // If given, these are the waits, with no jitter. The last one repeats.
  bool topics = false;           // A record waits in a topic for each of `gaps`, instead of being parked.
};

enum class OnFailure : std::uint8_t { dead_letter, stop };

struct Pipeline {
  std::string name{};
  std::variant<std::monostate, FileSource, std::shared_ptr<Source>, TopicSource, OutboxSource, WebhookSource,
               TableSource, Leases>
      source{};
  std::vector<Field> fields{};
  std::string key{};
  Sql where{};
  std::vector<std::string> dedupe{};
  std::size_t dedupe_memory = std::size_t{256} << 20U;
  Processor processor{};
  Sql transform{};
  Sql setup{};
  AnySink sink{};
  std::vector<std::string> owns{};
  int concurrency = 1;
  Rate rate{};
  Decoding decoding{};
  Limits limits{};
  Batching batch{};
  Retry retry{};
  OnFailure on_failure = OnFailure::dead_letter;
  double max_rejected = 0.5;
  std::optional<bool> dlq_topic{};  // By default, if there are retry topics.
  KafkaProperties kafka{};
};

}  // namespace pawl
