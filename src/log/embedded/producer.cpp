#include <fmt/core.h>

#include "core/text.hpp"
#include "log/embedded/batch_format.hpp"
#include "log/embedded/clients.hpp"
#include "log/embedded/embedded.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t queue_size_max = std::size_t{8} << 20U;  // It keeps a transaction to about 50 ms.

class EmbeddedProducer final : public Producer {
 public:
  EmbeddedProducer(std::unique_ptr<Connection> connection, std::function<void()> wake)
      : connection_{std::move(connection)}, wake_{std::move(wake)} {}

  bool send(const Outgoing& record, std::uint64_t tag) override {
    const std::size_t queued = arena_.size() + (queue_.size() * sizeof(Outgoing));
    if (queued > 0 && queued + size_of(record.key, record.value, record.headers) > queue_size_max) return false;
    const bool same_topic = !queue_.empty() && queue_.back().topic == record.topic;
    queue_.push_back({.topic = same_topic ? queue_.back().topic : arena_.copy(record.topic),
                      .key = kept_in(arena_, record.key),
                      .value = kept_in(arena_, record.value),
                      .headers = arena_.copy(record.headers),
                      .time = record.time,
                      .partition = record.partition});
    tags_.push_back(tag);
    if (queued == 0 && wake_) wake_();
    return true;
  }

  // No receipt can come by waiting.
  void reap(std::vector<Receipt>& receipts, Duration /*wait*/) override {
    if (queue_.empty()) return;
    auto fates = write();
    for (std::size_t i = 0; i < queue_.size(); ++i) {
      receipts.push_back(
          {.tag = tags_[i], .fate = fates ? std::move((*fates)[i]) : std::unexpected{about(queue_[i], fates.error())}});
    }
    trouble_ = fates ? std::nullopt : std::optional{fates.error()};
    queue_.clear();
    tags_.clear();
    arena_.clear();
  }

  [[nodiscard]] std::optional<Refusal> trouble() const override { return trouble_; }

 private:
  static Refusal about(const Outgoing& record, const Refusal& refusal) {
    return {.kind = refusal.kind,
            .message = fmt::format("topic \"{}\": {}", printable(record.topic, 300), refusal.message)};
  }

  std::expected<std::vector<std::expected<Stored, Refusal>>, Refusal> write() {
    const auto failed = [](const Error& error, PublishFailure if_unavailable) {
      const PublishFailure kind =
          error.outcome == Outcome::unavailable ? if_unavailable : PublishFailure::configuration;
      return std::unexpected{Refusal{.kind = kind, .message = error.message}};
    };
    Result<Tx> tx = Tx::begin(*connection_);
    if (!tx) return failed(tx.error(), PublishFailure::unavailable);
    auto fates = append(*tx, queue_, false);
    if (!fates) return failed(fates.error(), PublishFailure::unavailable);
    if (const Result<> committed = tx->commit(); !committed) return failed(committed.error(), PublishFailure::timeout);
    return *std::move(fates);
  }

  std::unique_ptr<Connection> connection_;
  std::function<void()> wake_;
  Arena arena_;
  std::vector<Outgoing> queue_;
  std::vector<std::uint64_t> tags_;
  std::optional<Refusal> trouble_;
};

}  // namespace

std::unique_ptr<Producer> make_embedded_producer(std::unique_ptr<Connection> connection, std::function<void()> wake) {
  return std::make_unique<EmbeddedProducer>(std::move(connection), std::move(wake));
}

}  // namespace pawl::detail
