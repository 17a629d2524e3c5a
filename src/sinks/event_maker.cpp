#include "sinks/event_maker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codec/json.hpp"
#include "core/hash.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "handlers/header_text.hpp"
#include "log/headers.hpp"
#include "log/log.hpp"
#include "state/migrations.hpp"

namespace pawl::detail {

namespace {

bool keeps_bytes(const TopicSink& sink) { return sink.format == Format::automatic || sink.format == Format::raw; }

}  // namespace

EventMaker::EventMaker(EventOptions options)
    : options_{std::move(options)}, calls_{options_.relation, options_.read, false} {
  if (options_.packing) packer_.emplace(*options_.packing);
}

Result<> EventMaker::prepare() {
  const TopicSink& sink = options_.sink;
  const bool known =
      !sink.topic.contains(topic_mark) || !sink.schema.subject.empty() || sink.schema.naming == SubjectNaming::record;
  return packer_ && known ? packer_->prepare(sink.topic) : Result<>{};
}

Result<Cell> EventMaker::packed(std::string_view topic, Cell value, Arena& arena) {
  if (value.is_null()) return value;
  if (packer_) return Cell{arena.copy(PAWL_TRY(packer_->pack(topic, value.text())))};
  const Format format = options_.sink.format;
  if ((format == Format::json || format == Format::jsonl) && !is_valid_json(value.text()))
    return reject("what is to be published is not valid JSON");
  if (format == Format::text && !is_utf8(value.text())) return reject("what is to be published is not UTF-8");
  return value;
}

Result<> EventMaker::setup(Tx& tx) {
  store_id_ = PAWL_TRY(store_id(tx));
  return {};
}

Result<std::string_view> EventMaker::topic_for(std::string_view given, Arena& arena) const {
  const std::string& pattern = options_.sink.topic;
  if (!pattern.contains(topic_mark)) return pattern;
  const std::string topic = with_topic(pattern, given);
  if (given.empty() || !is_topic_name(topic)) {
    return reject("its topic is not 1 to 249 letters, digits, dots, underscores or dashes",
                  "\"" + printable(given, 300) + "\"");
  }
  return arena.copy(topic);
}

// For a record that has no `event_id`. A position alone means other records in other stores and after a reset.
std::string EventMaker::id_of(const Batch& batch, Row row) const {
  std::string id;
  if (!options_.relation.id.empty() && !batch.entries[row].deleted)
    return std::string{options_.relation.at(batch, row, *options_.relation.find("_id"), id).text()};
  return uuid_of(
      fmt::format("{}/{}/{}/{}", store_id_, options_.pipeline, batch.position_of(row), hash64(batch.entries[row].raw)));
}

std::string_view EventMaker::passed_headers(const Batch& batch, Row row, Arena& arena) {
  const Headers& own = options_.sink.headers;
  packed_.clear();
  bool has_id = false;
  for (std::string_view rest = batch.entries[row].headers; !rest.empty();) {
    const auto pair = take_pair(rest);
    if (is_credential(pair.first) || find_header(own, pair.first)) continue;
    if (pair.first == value_schema_header && (packer_ || !keeps_bytes(options_.sink))) continue;
    has_id |= same_letters(pair.first, "event_id");
    pack_pair(packed_, pair.first, pair.second);
  }
  if (!has_id) pack_pair(packed_, "event_id", id_of(batch, row));
  for (const auto& [name, value] : own) pack_pair(packed_, name, value);
  return arena.copy(packed_);
}

Result<> EventMaker::make(const Batch& batch, Row row, Arena& arena, std::vector<Outgoing>& events) {
  const Entry& entry = batch.entries[row];
  const std::string_view own_topic = topic_in(batch.shard_of(row).home());
  const Cell time = batch.is_replay(row) ? Cell{} : entry.time;  // With its old one, it might expire on arrival.
  const std::span<const Part> parts = batch.parts_of(row);
  if (parts.empty()) {
    const bool as_it_came = entry.text.empty() || (entry.unpacked && !packer_ && keeps_bytes(options_.sink));
    Cell value = entry.deleted ? Cell{} : Cell{as_it_came ? entry.raw : entry.text};
    if (!batch.shard_of(row).header.empty()) value = kept_in(arena, PAWL_TRY(calls_.make(batch, row)).payload);
    const std::string_view topic = PAWL_TRY(topic_for(own_topic, arena));
    value = PAWL_TRY(packed(topic, value, arena));
    events.push_back(
        {.topic = topic, .key = entry.key, .value = value, .headers = passed_headers(batch, row, arena), .time = time});
    return {};
  }
  const Headers cause = unpack_pairs(entry.headers);
  const std::optional<std::string> given_id = find_header(cause, "event_id");
  const std::string cause_id = given_id ? *given_id : id_of(batch, row);
  for (int number = 0; const Part& part : parts) {
    Headers headers =
        caused_by(cause, cause_id, uuid_of(fmt::format("{}/{}/{}", options_.pipeline, cause_id, ++number)));
    for (const auto& [name, value] : options_.sink.headers) set_header(headers, name, value);
    if (!part.headers.is_null()) {
      if (!trim(part.headers.text()).starts_with('{') || !is_valid_json(part.headers.text()))
        return reject("the `headers` that `transform` gave are not a JSON object");
      for (auto& [name, value] : headers_from_json(part.headers.text())) set_header(headers, name, std::move(value));
    }
    const std::string_view topic = PAWL_TRY(topic_for(part.topic.is_null() ? own_topic : part.topic.text(), arena));
    const Cell value = PAWL_TRY(packed(topic, part.payload, arena));
    events.push_back(
        {.topic = topic, .key = part.key, .value = value, .headers = arena.copy(pack_pairs(headers)), .time = time});
  }
  return {};
}

Error verdict_on(const Refusal& refusal, const TopicSink& sink) {
  const PublishFailure kind = refusal.kind;
  const bool its_own = kind == PublishFailure::serialization || kind == PublishFailure::too_large ||
                       (kind == PublishFailure::unknown_topic && sink.topic.contains(topic_mark));
  return {.outcome = its_own                                 ? Outcome::reject
                     : kind == PublishFailure::configuration ? Outcome::fatal
                                                             : Outcome::unavailable,
          .message = fmt::format("{}: {}", to_string(kind), refusal.message)};
}

}  // namespace pawl::detail
