#include <algorithm>
#include <atomic>
#include <mutex>

#include "sources/sources.hpp"

namespace pawl::detail {
namespace {

// A run's checkpoint is of use only to that run, and to an operator who wonders how far it got.
constexpr Duration checkpoints_kept = std::chrono::days{7};

// Lets nothing more through once it is shut.
class Valve final : public Stream {
 public:
  Valve(StreamPtr input, const bool& shut) : input_{std::move(input)}, shut_{shut} {}

  Result<std::size_t> read(std::span<char> out) override { return shut_ ? 0 : input_->read(out); }
  [[nodiscard]] Pause pause() const override { return input_->pause(); }

 private:
  StreamPtr input_;
  const bool& shut_;
};

// The bytes that were read and have not committed yet.
struct Tape {
  StreamPtr input;
  std::string kept{};
  std::int64_t start = 0;
  std::atomic<std::int64_t> committed = 0;
};

class TapeHead final : public Stream {
 public:
  TapeHead(Tape& tape, std::int64_t offset) : tape_{tape}, offset_{offset} {}

  Result<std::size_t> read(std::span<char> out) override {
    if (const auto spare = tape_.committed - tape_.start; spare > std::ssize(tape_.kept) / 2) {
      tape_.kept.erase(0, spare);
      tape_.start += spare;
    }
    std::size_t count = tape_.kept.copy(out.data(), out.size(), offset_ - tape_.start);
    if (count == 0) {
      count = PAWL_TRY(tape_.input->read(out));
      tape_.kept.append(out.data(), count);
    }
    offset_ += static_cast<std::int64_t>(count);
    return count;
  }
  [[nodiscard]] Pause pause() const override { return tape_.input->pause(); }

 private:
  Tape& tape_;
  std::int64_t offset_;
};

class Pipe final : public Source {
 public:
  Pipe(StreamPtr input, ReadOptions options, const World& world)
      : options_{std::move(options)},
        pipeline_{world.pipeline},
        fence_{pipeline_},
        tape_{.input =
                  narrowed(decompressed(std::make_unique<Valve>(std::move(input), shut_)), options_.decoding.encoding)},
        committed_{.shard = "-#" + world.run, .path = "-"} {}

  Result<> rewind(Tx& tx, bool take_over) override {
    PAWL_TRY(fence_.take(tx, take_over));
    for (const Checkpoint& checkpoint : PAWL_TRY(load_checkpoints(tx, pipeline_))) {
      if (checkpoint.shard == committed_.shard) {
        committed_ = FileMark::from(checkpoint);
      } else if (checkpoint.shard.starts_with("-#") && checkpoint.updated_at < tx.now() - checkpoints_kept) {
        PAWL_TRY(delete_checkpoint(tx, pipeline_, checkpoint.shard));
      }
    }
    failure_.reset();
    reader_ = std::make_unique<RecordReader>(std::make_unique<TapeHead>(tape_, committed_.offset), options_);
    return reader_->adopt(committed_);
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.records == 0) return Flow::idle;
    if (failure_) return Failure{*failure_};
    shut_ = budget.closing;
    const Result<Reading> reading = reader_->read(batch, budget, Ending::drain);
    if (!reading) failure_ = fatal(reading.error().message).error();
    if (batch.position.has_value()) return Flow::batch;
    if (failure_) return Failure{*failure_};
    if (reading == Reading::more || (reading == Reading::pending && !shut_)) return Flow::idle;
    const std::scoped_lock lock{mutex_};
    unfinished_ = reader_->unfinished();
    return Flow::closed;
  }

  Result<Hold> fence(Tx& tx, const Batch& /*batch*/, RowList& /*rows*/) override { return fence_.hold(tx); }

  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    advanced_ = marks_after(batch, rows).back();
    return save_checkpoint(tx, pipeline_, advanced_.checkpoint());
  }

  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override {
    fence_.committed();
    committed_ = advanced_;
    tape_.committed = committed_.offset;
  }

  [[nodiscard]] SourceStatus status() const override {
    const std::scoped_lock lock{mutex_};
    SourceStatus status{.bytes_read = tape_.committed};
    if (unfinished_) status.unfinished.push_back(*unfinished_);
    return status;
  }
  [[nodiscard]] SourceTraits traits() const override { return {.one_sequence = true, .rereadable = false}; }

 private:
  ReadOptions options_;
  std::string pipeline_;
  Fence fence_;
  bool shut_ = false;
  Tape tape_;
  FileMark committed_;
  FileMark advanced_;
  std::unique_ptr<RecordReader> reader_;
  std::optional<Error> failure_;

  mutable std::mutex mutex_;
  std::optional<std::string> unfinished_;
};

}  // namespace

std::unique_ptr<Source> make_pipe_source(StreamPtr input, ReadOptions options, const World& world) {
  return std::make_unique<Pipe>(std::move(input), std::move(options), world);
}

}  // namespace pawl::detail
