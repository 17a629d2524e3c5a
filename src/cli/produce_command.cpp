#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "cli/topic_choice.hpp"
#include "core/text.hpp"
#include "engine/logs.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"
#include "log/kafka/properties.hpp"
#include "log/scan.hpp"
#include "ops/topics/line_input.hpp"
#include "ops/topics/line_publisher.hpp"
#include "ops/topics/topics.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t complaints_max = 10;  // Of each class.

Result<LineOptions> options_of(const Invocation& invocation) {
  const TopicArguments& given = invocation.topics;
  LineOptions options{.topic = invocation.topic,
                      .key = given.key,
                      .id = given.id,
                      .partition = invocation.partition,
                      .tombstones = given.tombstones};
  options.headers = PAWL_TRY(pairs_in("--header", given.headers));
  options.patience = PAWL_TRY(duration_in("--wait", invocation.wait));
  if (!given.id.empty() && find_header(options.headers, "event_id"))
    return fatal("--id and --header both give an event_id");
  if (!given.rejects.empty() && stat_file(given.rejects))
    return fatal(fmt::format("{} exists; --rejects takes a new file", printable(given.rejects)));
  return options;
}

Result<KafkaProperties> properties_of(const Invocation& invocation, const Settings& settings) {
  KafkaProperties own;
  for (const auto& [name, value] : PAWL_TRY(pairs_in("--kafka", invocation.topics.properties))) {
    PAWL_TRY(check_property(name, value));
    own[name] = value;
  }
  if (uses_kafka(settings)) PAWL_TRY(check_properties(overlaid(settings.kafka, own)));
  return own;
}

// Tells what became of the lines, and keeps those that were not published.
class LineCounts {
 public:
  explicit LineCounts(const Invocation& invocation)
      : invocation_{invocation},
        path_{invocation.topics.rejects.empty() ? fmt::format("{:.200}-{}.rejects", invocation.topic, new_run_id())
                                                : invocation.topics.rejects} {}

  void take(const LineFate& line) {
    last_line = line.line;
    if (!line.fate) return refuse(line);
    ++published;
    if (!invocation_.topics.receipts) return;
    const auto& [partition, offset] = *line.fate;
    if (invocation_.json) {
      print_json(JsonObject{}
                     .add("line", line.line)
                     .add("partition", partition)
                     .add("offset", offset)
                     .add("event_id", line.event_id));
    } else {
      fmt::print("line {}: {}[{}]@{} {}\n", line.line, invocation_.topic, partition,
                 offset ? std::to_string(*offset) : "?", printable(line.event_id));
    }
  }

  void conclude() {
    JsonObject classes;
    for (const auto& [kind, count] : failures_) classes.add(to_string(kind), count);
    const bool kept = file_ && trouble_.empty();
    if (invocation_.json) {
      print_json(JsonObject{}
                     .add("published", published)
                     .add("failed", failed)
                     .add_json("failures", classes.text())
                     .add("rejects", kept ? path_ : Value{}));
    } else {
      fmt::print("Published {} to {}.\n", counted(published, "record"), invocation_.topic);
    }
    if (failed > 0)
      fmt::print(stderr, "pawl: {} failed{}\n", counted(failed, "line"), kept ? "; see " + printable(path_) : "");
    if (!trouble_.empty()) fmt::print(stderr, "pawl: cannot keep them in {}: {}\n", printable(path_), trouble_);
  }

  // Reading on would then lose the lines that fail.
  [[nodiscard]] bool cannot_keep() const { return !trouble_.empty(); }

  std::int64_t published = 0;
  std::int64_t failed = 0;
  std::int64_t last_line = 0;

 private:
  void refuse(const LineFate& line) {
    const Refusal& refusal = line.fate.error();
    ++failed;
    const bool own_fault = refusal.kind == PublishFailure::serialization || refusal.kind == PublishFailure::too_large;
    if (++failures_[refusal.kind] <= (own_fault ? complaints_max : 1)) {
      fmt::print(stderr, "{}:{}: {}: {}\n", printable(invocation_.topics.input), line.line, to_string(refusal.kind),
                 printable(refusal.message));
    }
    if (!line.raw || cannot_keep()) return;
    if (!file_) file_.reset(std::fopen(path_.c_str(), "wxe"));
    const std::string text = std::string{*line.raw} + '\n';
    if (!file_ || std::fwrite(text.data(), 1, text.size(), file_.get()) != text.size() || std::fflush(file_.get()) != 0)
      note_trouble();
  }

  void note_trouble() { trouble_ = std::generic_category().message(errno); }

  const Invocation& invocation_;
  std::string path_;
  Owned<std::FILE, std::fclose> file_;
  std::string trouble_;
  std::map<PublishFailure, std::int64_t> failures_;
};

// Returns whether it got to the end.
Result<bool> pump(LineInput& input, LinePublisher& publisher, const LineCounts& tally) {
  while (!publisher.halted() && !tally.cannot_keep() && !interrupted()) {
    auto lines = std::make_unique<Batch>();
    const Result<bool> more = input.read(*lines, 20ms);
    publisher.publish(std::move(lines));
    if (!PAWL_TRY(more)) return true;
    publisher.progress();
    static_cast<void>(std::fflush(stdout));
  }
  return false;
}

}  // namespace

Result<Exit> topic_produce_command(const Invocation& invocation) {
  LineOptions options = PAWL_TRY(options_of(invocation));
  const std::unique_ptr<LineInput> input = PAWL_TRY(LineInput::open(invocation.topics.input, invocation.encoding));
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::unique_ptr<TopicLog> log = PAWL_TRY(log_for(desk, PAWL_TRY(properties_of(invocation, desk.settings()))));
  PAWL_TRY(partition_of(*log, invocation.topic, invocation.partition.value_or(0)));
  if (!invocation.topics.schema.empty() || invocation.topics.latest_schema) {
    options.packer = std::make_shared<Packer>(PAWL_TRY(packing_chosen_by(invocation, desk.settings())));
    PAWL_TRY(options.packer->prepare(invocation.topic));
  }
  const std::unique_ptr<Producer> producer = PAWL_TRY(log->producer({}));

  catch_interrupts();
  LineCounts tally{invocation};
  LinePublisher publisher{*producer, std::move(options), [&tally](const LineFate& line) { tally.take(line); }};
  const Result<bool> finished = pump(*input, publisher, tally);
  publisher.flush();
  tally.conclude();
  if (!finished.value_or(false) && tally.last_line > 0)
    fmt::print(stderr, "pawl: stopped; whatever follows line {} was left alone\n", tally.last_line);
  if (tally.published > 0) {
    const Deed deed{
        .action = "topic produce", .target = invocation.topic, .detail = fmt::format("{} published", tally.published)};
    // The records are out, and a failure here must not make anyone send them again.
    if (const Result<> noted = audit_afterwards(desk, deed); !noted)
      fmt::print(stderr, "warning: the audit trail lacks this: {}\n", printable(noted.error().text()));
  }
  if (!finished) return Failure{finished.error()};
  return tally.failed > 0 ? Exit::failed : Exit::fine;
}

}  // namespace pawl::detail
