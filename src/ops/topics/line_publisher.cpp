#include "ops/topics/line_publisher.hpp"

#include <fmt/core.h>

#include <array>

#include <pawl/envelope.hpp>
#include <pawl/pipeline.hpp>

#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batches_max = 16;
constexpr int nesting_max = 1000;
constexpr Duration moment = 20ms;

std::vector<JsonReader::Wanted> wanted_by(const LineOptions& options) {
  std::vector<JsonReader::Wanted> wanted;
  if (!options.key.empty()) wanted.push_back({.path = options.key, .slot = 0});
  if (!options.id.empty()) wanted.push_back({.path = options.id, .slot = 1});
  return wanted;
}

std::unexpected<Refusal> unfit(std::string why, PublishFailure kind = PublishFailure::serialization) {
  return std::unexpected{Refusal{.kind = kind, .message = std::move(why)}};
}

// A number is taken as it is spelled.
std::expected<std::string_view, Refusal> text_of(const Token& token, std::string_view option,
                                                 std::string_view pointer) {
  if (token.kind == Token::Kind::missing || token.kind == Token::Kind::null)
    return unfit(fmt::format("it has no value at {} {}", option, printable(pointer)));
  if (token.kind == Token::Kind::container)
    return unfit(fmt::format("it has an object or an array at {} {}", option, printable(pointer)));
  return token.text;
}

}  // namespace

LinePublisher::LinePublisher(Producer& producer, LineOptions options, Reporter report)
    : producer_{producer},
      options_{std::move(options)},
      report_{std::move(report)},
      json_{wanted_by(options_), nesting_max, false},
      shared_headers_{pack_pairs(options_.headers)},
      shared_id_{find_header(options_.headers, "event_id")} {}

std::expected<Outgoing, Refusal> LinePublisher::record_for(Batch& batch, Row row, Pending& pending) {
  const Entry& entry = batch.entries[row];
  if (entry.cut_short) return unfit("it is over " + size_text(Limits{}.record_size), PublishFailure::too_large);
  if (batch.faults.contains(row)) return unfit(batch.faults[row].error.message);
  std::array<Token, 2> tokens{};
  if (!options_.key.empty() || !options_.id.empty()) {
    if (const Result<std::uint64_t> read = json_.read(entry.text, tokens, batch.arena); !read)
      return unfit(is_utf8(entry.text) ? read.error().message : "it is not UTF-8; say what it is with --encoding");
  }
  Outgoing record{.topic = options_.topic, .partition = options_.partition};
  if (!options_.tombstones) record.value = Cell{entry.text};
  if (!options_.tombstones && options_.packer) {
    const Result<std::string_view> packed = options_.packer->pack(options_.topic, entry.text);
    if (!packed) return unfit(packed.error().text());
    record.value = Cell{*packed};
  }
  if (!options_.key.empty()) {
    record.key = Cell{PAWL_TRY(text_of(tokens[0], "--key", options_.key))};
  } else if (options_.tombstones) {
    record.key = Cell{entry.text};
  }
  if (!options_.id.empty()) {
    pending.event_id = PAWL_TRY(text_of(tokens[1], "--id", options_.id));
    if (pending.event_id.empty()) return unfit("its event_id is empty");
  } else {
    pending.event_id = shared_id_ ? std::string_view{*shared_id_} : batch.arena.copy(new_event_id());
  }
  headers_.clear();
  if (!shared_id_) pack_pair(headers_, "event_id", pending.event_id);
  record.headers = headers_.append(shared_headers_);
  return record;
}

void LinePublisher::publish(BatchPtr lines) {
  if (lines->size() == 0) return;
  while (batches_.size() >= batches_max) reap(moment);
  Batch& batch = *batches_.emplace_back(std::move(lines));
  for (Row row = 0; row < batch.size(); ++row) {
    if (pending_.empty()) waiting_since_ = steady_clock().now();
    Pending pending{.entry = &batch.entries[row]};
    const std::expected<Outgoing, Refusal> record = record_for(batch, row, pending);
    while (record && !halted_ && !producer_.send(*record, first_tag_ + pending_.size())) reap(moment);
    if (!record) {
      pending.fate = std::unexpected{record.error()};
    } else if (halted_) {
      pending.fate = unfit("it was not sent, after the failure before it", PublishFailure::unavailable);
    }
    pending_.push_back(std::move(pending));
  }
  report_settled();
}

void LinePublisher::flush() {
  while (!pending_.empty()) reap(moment);
}

void LinePublisher::reap(Duration wait) {
  receipts_.clear();
  if (!given_up_) producer_.reap(receipts_, wait);
  for (Receipt& receipt : receipts_) {
    const bool own_fault = receipt.fate || receipt.fate.error().kind == PublishFailure::too_large ||
                           receipt.fate.error().kind == PublishFailure::serialization;
    halted_ = halted_ || !own_fault;
    pending_.at(receipt.tag - first_tag_).fate = std::move(receipt.fate);
  }
  report_settled();
  if (!pending_.empty() && steady_clock().now() - waiting_since_ > options_.patience) give_up();
}

void LinePublisher::give_up() {
  const std::optional<Refusal> trouble = producer_.trouble();
  const Refusal unknown{
      .kind = PublishFailure::timeout,
      .message = fmt::format("no acknowledgement within {}, so it may or may not have been written{}",
                             duration_text(options_.patience), trouble ? ": " + trouble->message : "")};
  halted_ = given_up_ = true;
  for (Pending& pending : pending_) {
    if (!pending.fate) pending.fate = std::unexpected{unknown};
  }
  report_settled();
}

void LinePublisher::report_settled() {
  const std::uint64_t before = first_tag_;
  for (; !pending_.empty() && pending_.front().fate; pending_.pop_front(), ++first_tag_) {
    Pending& pending = pending_.front();
    const Entry& entry = *pending.entry;
    report_({.line = entry.line,
             .raw = entry.cut_short ? std::nullopt : std::optional{entry.raw},
             .event_id = pending.event_id,
             .fate = *std::move(pending.fate)});
    if (&entry == &batches_.front()->entries.back()) batches_.pop_front();
  }
  if (first_tag_ != before) waiting_since_ = steady_clock().now();
}

}  // namespace pawl::detail
