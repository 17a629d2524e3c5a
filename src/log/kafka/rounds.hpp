#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "log/producer.hpp"

namespace pawl::detail {

// With an allowance for its framing.
[[nodiscard]] inline std::size_t weight_of(const Outgoing& record) {
  return record.key.text().size() + record.value.text().size() + record.headers.size() + 32;
}

// A copy of a record that has to wait for its turn.
struct HeldRecord {
  HeldRecord(const Outgoing& record, std::uint64_t its_tag)
      : headers{record.headers}, time{record.time}, partition{record.partition}, tag{its_tag} {
    if (!record.key.is_null()) key = record.key.text();
    if (!record.value.is_null()) value = record.value.text();
  }

  [[nodiscard]] Outgoing to(std::string_view topic) const {
    return {.topic = topic,
            .key = key ? Cell{*key} : Cell{},
            .value = value ? Cell{*value} : Cell{},
            .headers = headers,
            .time = time,
            .partition = partition};
  }

  std::optional<std::string> key;
  std::optional<std::string> value;
  std::string headers;
  Cell time;
  std::optional<int> partition;
  std::uint64_t tag;
  std::chrono::steady_clock::time_point since = std::chrono::steady_clock::now();
};

// Decides when each record of one topic may be handed to librdkafka.
//
// A broker takes or refuses a batch as a whole, and librdkafka neither knows a topic's limits nor splits a batch. It
// has no call to end one either, so records that must not share one go in separate rounds: the next begins once all of
// the last have been answered. Most topics need none of this, and are one endless round.
//
// If the topic's settings are known, no batch outgrows them and a record that it will refuse goes alone. If not, a
// refused batch is sent again in ever smaller rounds, by when batches that were already behind it may have been
// written.
class Rounds {
 public:
  static constexpr std::size_t unlimited = SIZE_MAX;

  // Nothing goes before the first call.
  void set_limits(std::size_t batch_bytes, bool needs_key) {
    window_ = window_ == limit_ || limit_ == 0 ? batch_bytes : std::min(window_, batch_bytes);
    limit_ = batch_bytes;
    needs_key_ = needs_key;
  }

  // Whether it may go now, if no record is held before it.
  [[nodiscard]] bool has_room_for(const Outgoing& record) const {
    if (limit_ == 0 || !refused_.empty()) return false;
    return in_flight_ == 0 || (!alone_ && !goes_alone(record) && round_bytes_ + weight_of(record) <= window_);
  }

  void sent(const Outgoing& record) {
    ++in_flight_;
    round_bytes_ += weight_of(record);
    alone_ = goes_alone(record);
  }

  // `refused` are those among them that have to go again, because one of their batch was at fault.
  void answered(std::size_t records, std::vector<HeldRecord> refused) {
    std::size_t refused_bytes = 0;
    for (HeldRecord& record : refused) {
      refused_bytes += weight_of(record.to({}));
      refused_.push_back(std::move(record));
    }
    if (refused_bytes > 0) window_ = std::min(window_, refused_bytes / 2);
    in_flight_ -= records;
    if (in_flight_ == 0) end_round();
  }

  void hold(HeldRecord record) {
    held_bytes_ += weight_of(record.to({}));
    held_.push_back(std::move(record));
  }
  [[nodiscard]] const HeldRecord* first_held() const { return held_.empty() ? nullptr : &held_.front(); }
  void drop_first_held() {
    held_bytes_ -= weight_of(held_.front().to({}));
    held_.pop_front();
  }

  [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] bool idle() const { return in_flight_ == 0 && held_.empty(); }

 private:
  [[nodiscard]] bool goes_alone(const Outgoing& record) const { return needs_key_ && record.key.is_null(); }

  void end_round() {
    round_bytes_ = 0;
    if (refused_.empty()) window_ = held_.empty() || window_ > limit_ / 2 ? limit_ : window_ * 2;
    for (const HeldRecord& record : refused_) held_bytes_ += weight_of(record.to({}));
    held_.insert(held_.begin(), std::move_iterator{refused_.begin()}, std::move_iterator{refused_.end()});
    refused_.clear();
  }

  std::size_t limit_ = 0;
  bool needs_key_ = false;
  std::size_t window_ = 0;  // The most bytes in a round.
  std::size_t round_bytes_ = 0;
  std::size_t in_flight_ = 0;
  bool alone_ = false;
  std::vector<HeldRecord> refused_;
  std::deque<HeldRecord> held_;
  std::size_t held_bytes_ = 0;
};

}  // namespace pawl::detail
