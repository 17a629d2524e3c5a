// What comes from a log, a webhook or a handler.

#include <zstd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "core/json_text.hpp"
#include "core/json_tree.hpp"
#include "core/text.hpp"
#include "fuzz/fuzz.hpp"
#include "handlers/exec_lines.hpp"
#include "handlers/header_text.hpp"
#include "log/embedded/batch_format.hpp"
#include "log/failure_headers.hpp"
#include "sources/webhook/webhook_request.hpp"

namespace pawl::detail::fuzz {
namespace {

// Lines of "name:value", up to an empty one.
Headers take_headers(Input& input) {
  Headers headers;
  for (Input line{input.until('\n')}; !line.rest.empty(); line = {input.until('\n')}) {
    const std::string_view name = line.until(':');
    headers.emplace_back(name, line.rest);
  }
  return headers;
}

bool same_record(const LogRecord& a, const LogRecord& b) {
  const auto parts = [](const LogRecord& record) {
    return std::tuple{record.offset,       record.key.is_null(), record.key.text(),    record.value.is_null(),
                      record.value.text(), record.headers,       record.time.integer()};
  };
  return parts(a) == parts(b);
}

// The input is what the frame holds, since no random frame passes its checksum.
void log_batch(Input input) {
  constexpr std::array<std::int64_t, 6> counts{0, 1, 2, 3, -1, INT64_MAX};
  constexpr std::array<std::int64_t, 3> firsts{0, 1000, INT64_MAX - 1001};
  PackedBatch batch{.records = input.pick(counts)};
  batch.first = input.pick(firsts);
  batch.last = batch.first + 1000;
  batch.size = std::ssize(input.rest);
  static Arena arena;
  arena.clear();
  std::vector<LogRecord> records;
  batch.data = input.rest;
  static_cast<void>(unpack(batch, {}, 0, arena, records));

  static const Owned<ZSTD_CCtx, ZSTD_freeCCtx> context{ZSTD_createCCtx()};
  batch.data.assign(1 + ZSTD_compressBound(input.rest.size()), '\1');
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  batch.data.resize(1 + ZSTD_compressCCtx(context.get(), &batch.data[1], batch.data.size() - 1, input.rest.data(),
                                          input.rest.size(), 1));
  records.clear();
  if (!unpack(batch, {}, 0, arena, records)) return;
  PAWL_CHECK(std::ssize(records) == batch.records);
  std::int64_t previous = batch.first - 1;
  for (const LogRecord& record : records) {
    PAWL_CHECK(record.offset > previous && record.offset <= batch.last);
    previous = record.offset;
  }
  std::vector<LogRecord> again;
  for (const PackedBatch& packed : pack(records, batch.first, batch.last))
    PAWL_CHECK(unpack(packed, {}, 0, arena, again).has_value());
  PAWL_CHECK(std::ranges::equal(records, again, same_record));
}

void headers(Input input) {
  Headers own = take_headers(input);
  PAWL_CHECK(is_traceparent(find_header(caused_by(own, "cause", "event"), "traceparent").value()));

  const auto parts = [](const Provenance& told) {
    return std::tie(told.topic, told.partition, told.offset, told.attempts, told.first_failure, told.last_failure,
                    told.failure_class, told.group, told.time);
  };
  const Provenance told = take_failure_headers(own);
  remove_provenance(own);
  Headers stamped = own;
  stamp(stamped, told);
  const Provenance again = take_failure_headers(stamped);
  PAWL_CHECK(parts(again) == parts(told) && stamped == own);
}

void webhook(Input input) {
  HttpRequest request{.method = "POST", .headers = take_headers(input), .body = std::string{input.rest}};
  const bool structured =
      lower(find_header(request.headers, "Content-Type").value_or("")).starts_with("application/cloudevents");
  const auto records = records_of(request, {.splits_json = true});
  if (!records) return PAWL_CHECK(records.error().status / 100 == 4 && is_valid_json(records.error().body));
  for (const WebhookRecord& record : *records) {
    const Headers kept = unpack_pairs(record.headers);
    PAWL_CHECK(std::ranges::none_of(kept, is_credential, &Headers::value_type::first));
    PAWL_CHECK(structured ? find_header(kept, "event_id").has_value() : request.body.contains(record.value));
  }
  // No element of an array is lost.
  const Result<JsonTree> tree = JsonTree::parse(request.body);
  if (!request.headers.empty() || !tree || !is_valid_json(request.body) || tree->kind != JsonTree::Kind::array) return;
  const bool of_objects = !tree->children.empty() && tree->children[0].kind == JsonTree::Kind::object;
  PAWL_CHECK(records->size() == (of_objects ? tree->children.size() : 1));
}

void exec_lines(Input input) {
  static AnswerReader reader{true};
  if (const Result<Reply> reply = reader.read(input.rest)) {
    PAWL_CHECK(is_valid_json(input.rest) && reply->error.after.value_or(Duration{}) >= Duration{});
    PAWL_CHECK(reply->error.outcome != Outcome::snooze || reply->error.after);
  } else {
    PAWL_CHECK(reply.error().outcome == Outcome::retry);
  }

  Call call;
  call.id = input.rest.substr(0, 8);
  call.payload = input.rest;
  const Result<std::string> line = call_line(call);
  PAWL_CHECK(line.has_value() == is_utf8(input.rest));
  if (line) PAWL_CHECK(line->find_first_of("\r\n") == line->size() - 1 && is_valid_json(*line));
}

const std::array message_targets{Target{"log_batch", log_batch}, Target{"headers", headers}, Target{"webhook", webhook},
                                 Target{"exec_lines", exec_lines}};

}  // namespace
}  // namespace pawl::detail::fuzz
