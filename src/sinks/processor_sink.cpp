#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "codec/field_reader.hpp"
#include "codec/json.hpp"
#include "core/user_code.hpp"
#include "sinks/batch_record.hpp"
#include "sinks/sinks.hpp"
#include "store/tx.hpp"

namespace pawl::detail {
namespace {

// After this long it lets the runner commit, and look for a request to stop.
constexpr Duration slice = std::chrono::milliseconds{50};

class ProcessorSink final : public Sink {
 public:
  ProcessorSink(Processor processor, std::unique_ptr<Sink> inner, Relation relation, const std::vector<Field>& fields,
                const Clock& clock)
      : processor_{std::move(processor)}, inner_{std::move(inner)}, relation_{std::move(relation)}, clock_{clock} {
    // A processor gives values as it gets them, not as the input spells them.
    for (const Field& field : fields) {
      readers_.emplace_back(Field{.name = field.name,
                                  .type = field.type,
                                  .required = field.required,
                                  .scale = field.type == Type::decimal ? field.scale : std::nullopt},
                            ".");
    }
  }

  Result<> setup(Tx& tx) override { return inner_->setup(tx); }
  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override { return inner_->write(tx, batch, rows); }
  [[nodiscard]] bool asynchronous() const override { return true; }

  void start(Batch& batch, Rows rows) override {
    for (const Row row : rows) {
      const Item item{.batch = &batch, .row = row};
      if (awaited_ == item) awaited_.reset();
      const auto seq = [](const Item& queued) { return queued.batch->entries[queued.row].seq; };
      queue_.insert(std::ranges::upper_bound(queue_, seq(item), {}, seq), item);
    }
  }

  Instant progress(Instant now) override {
    while (!queue_.empty() && !awaited_ && !winding_down_) {
      if (clock_.now() - now > slice) return now;
      const Item item = queue_.front();
      queue_.pop_front();
      if (Result<> processed = process(*item.batch, item.row)) {
        item.batch->finish(item.row, Outcome::done);
      } else {
        item.batch->fail(item.row, std::move(processed).error());
        if (item.batch->verdicts[item.row].stage == Stage::waiting) awaited_ = item;
      }
    }
    return never;
  }

  void give_up(const Batch& batch, Row row) override {
    const auto is_it = [&](const Item& item) { return item.batch == &batch && item.row == row; };
    if (awaited_ && is_it(*awaited_)) {
      awaited_.reset();
    } else {
      std::erase_if(queue_, is_it);
    }
  }

  void abandon() override {
    queue_.clear();
    awaited_.reset();
  }
  void wind_down() override { winding_down_ = true; }

 private:
  struct Item {
    Batch* batch;
    Row row;

    bool operator==(const Item&) const = default;
  };

  Result<> process(Batch& batch, Row row) {
    BatchRecord record{relation_, batch, row};
    PAWL_TRY(record.verdict(call_user_code([&] { return processor_(record); })));
    for (const auto& [field, value] : record.changes()) {
      const std::string_view text = batch.arena.copy(value.text());
      const std::string& name = relation_.columns[field].name;
      if (!is_utf8(text)) return reject(fmt::format("field \"{}\": the processor set bytes that are not UTF-8", name));
      const Token token{.kind = value.is_null() ? Token::Kind::null : Token::Kind::cell, .text = text};
      batch.cells_of(row)[field] = PAWL_TRY(readers_[field].read(token, batch.arena));
    }
    return {};
  }

  Processor processor_;
  std::unique_ptr<Sink> inner_;
  Relation relation_;
  const Clock& clock_;
  std::vector<FieldReader> readers_;
  std::deque<Item> queue_;
  std::optional<Item> awaited_;  // It failed, and those behind it wait for its next attempt.
  bool winding_down_ = false;
};

}  // namespace

std::unique_ptr<Sink> with_processor(Processor processor, std::unique_ptr<Sink> inner, const Relation& relation,
                                     const std::vector<Field>& fields, const Clock& clock) {
  return std::make_unique<ProcessorSink>(std::move(processor), std::move(inner), relation, fields, clock);
}

}  // namespace pawl::detail
