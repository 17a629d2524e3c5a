#include <fmt/core.h>

#include <deque>

#include "core/json_text.hpp"
#include "core/user_code.hpp"
#include "sources/sources.hpp"

namespace pawl {
namespace detail {
namespace {

constexpr const char* shard_name = "source";

class UserSource final : public Source {
 public:
  UserSource(std::shared_ptr<pawl::Source> source, const std::string& pipeline)
      : source_{std::move(source)}, pipeline_{pipeline}, fence_{pipeline} {}

  Result<> rewind(Tx& tx, bool take_over) override {
    PAWL_TRY(fence_.take(tx, take_over));
    position_ = 0;
    unread_.clear();
    for (const Checkpoint& checkpoint : PAWL_TRY(load_checkpoints(tx, pipeline_))) {
      if (checkpoint.shard == shard_name) position_ = checkpoint.next;
    }
    return {};
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.records == 0) return Flow::idle;
    if (budget.closing) return Flow::end;
    if (unread_.empty()) PAWL_TRY(read(budget.records));
    if (unread_.empty()) return Flow::end;
    batch.shards.push_back({.name = shard_name});
    for (; !unread_.empty() && batch.size() < budget.records && batch.arena.size() < budget.bytes;
         unread_.pop_front()) {
      const Message& message = unread_.front();
      batch.add({.raw = batch.arena.copy(message.value ? std::string_view{*message.value} : ""),
                 .key = message.key ? Cell{batch.arena.copy(*message.key)} : Cell{},
                 .headers = batch.arena.copy(pack_pairs(message.headers)),
                 .time = message.time ? Cell{microseconds_of(*message.time)} : Cell{},
                 .offset = message.offset,
                 .next = message.offset + 1,
                 .deleted = !message.value});
    }
    return Flow::batch;
  }

  Result<Hold> fence(Tx& tx, const Batch& /*batch*/, RowList& /*rows*/) override { return fence_.hold(tx); }
  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    return save_checkpoint(tx, pipeline_, {.shard = shard_name, .next = batch.entries[rows.back()].next});
  }
  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override { fence_.committed(); }
  [[nodiscard]] SourceTraits traits() const override { return {.one_sequence = true}; }

 private:
  Result<> read(std::size_t limit) {
    Result<Messages> messages = call_user_code([&] { return source_->read(position_, limit); });
    if (!messages) {
      const bool passing =
          messages.error().outcome == Outcome::unavailable || messages.error().outcome == Outcome::retry;
      return failure(passing ? Outcome::unavailable : Outcome::fatal, "the source: " + messages.error().text());
    }
    std::int64_t position = position_;
    for (const Message& message : *messages) {
      if (message.offset < position || message.offset == INT64_MAX) {
        return fatal(fmt::format("the source gave the offset {} where {} or more was due; offsets must rise",
                                 message.offset, position));
      }
      position = message.offset + 1;
    }
    position_ = position;
    unread_.assign(std::move_iterator{messages->begin()}, std::move_iterator{messages->end()});
    return {};
  }

  std::shared_ptr<pawl::Source> source_;
  std::string pipeline_;
  Fence fence_;
  std::int64_t position_ = 0;
  std::deque<Message> unread_;  // What did not fit into the last batch.
};

class FunctionSource final : public pawl::Source {
 public:
  explicit FunctionSource(std::function<Result<Messages>(std::int64_t, std::size_t)> read) : read_{std::move(read)} {}
  Result<Messages> read(std::int64_t position, std::size_t limit) override { return read_(position, limit); }

 private:
  std::function<Result<Messages>(std::int64_t, std::size_t)> read_;
};

}  // namespace

std::unique_ptr<Source> adapt_source(std::shared_ptr<pawl::Source> source, const std::string& pipeline) {
  return std::make_unique<UserSource>(std::move(source), pipeline);
}

}  // namespace detail

std::shared_ptr<Source> make_source(std::function<Result<Messages>(std::int64_t, std::size_t)> read) {
  return std::make_shared<detail::FunctionSource>(std::move(read));
}

}  // namespace pawl
