#include "sources/webhook/webhooks.hpp"

#include "io/system.hpp"
#include "state/shared_fence.hpp"

namespace pawl::detail {
namespace {

// What a batch knows of its rows.
struct Visits {
  std::vector<VisitPtr> owners{};
  std::vector<Visit*> by_row{};
};

const std::vector<Visit*>& visits_in(const Batch& batch) { return std::any_cast<const Visits&>(batch.position).by_row; }

class WebhookReader final : public Source {
 public:
  WebhookReader(Webhooks& webhooks, Doorway& doorway, const World& world)
      : webhooks_{webhooks},
        doorway_{doorway},
        shard_{doorway.rules().source.path + "#" + world.run},
        fence_{world.pipeline} {}

  Result<> prepare() override { return webhooks_.open(); }
  Result<> rewind(Tx& tx, bool /*take_over*/) override {
    doorway_.take_back();
    return fence_.take(tx);
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.records == 0) return Flow::idle;
    if (budget.closing) return Flow::end;
    Visits visits{.owners = doorway_.take(budget)};
    if (visits.owners.empty()) {
      PAWL_TRY(webhooks_.open());
      return Flow::idle;
    }
    batch.shards.push_back({.name = shard_});
    for (const VisitPtr& visit : visits.owners) {
      for (const auto& [value, headers] : visit->records) {
        batch.add({.raw = batch.arena.copy(value),
                   .headers = batch.arena.copy(headers),
                   .time = Cell{microseconds_of(visit->arrived)},
                   .offset = offset_++});
        visits.by_row.push_back(visit.get());
      }
    }
    batch.first_seq = seqs_.take(batch.size(), wall_clock().now());
    batch.position = std::move(visits);
    return Flow::batch;
  }

  Result<Hold> fence(Tx& tx, const Batch& batch, RowList& rows) override {
    const Hold hold = PAWL_TRY(fence_.hold(tx));
    if (hold == Hold::held) doorway_.hold(visits_in(batch), rows);
    return hold;
  }
  Result<> advance(Tx& /*tx*/, const Batch& /*batch*/, Rows /*rows*/) override { return {}; }
  void acknowledge(const Batch& batch, Rows rows) override { doorway_.acknowledge(visits_in(batch), rows); }
  void hinder(const char* reason) override {
    if (std::exchange(hindrance_, reason) != reason) doorway_.shut(reason);
  }
  [[nodiscard]] SourceTraits traits() const override {
    return {.one_sequence = true, .waits = true, .sharing = Sharing::divided};
  }

 private:
  Webhooks& webhooks_;
  Doorway& doorway_;
  std::string shard_;
  SharedFence fence_;
  ClockedSeqs seqs_;
  std::int64_t offset_ = 0;
  const char* hindrance_ = nullptr;
};

class ClosedWebhook final : public Source {
 public:
  Result<> rewind(Tx& /*tx*/, bool /*take_over*/) override { return {}; }
  Result<Flow> poll(Batch& /*batch*/, const Budget& /*budget*/) override { return Flow::end; }
  Result<Hold> fence(Tx& /*tx*/, const Batch& /*batch*/, RowList& /*rows*/) override { return Hold::lost; }
  Result<> advance(Tx& /*tx*/, const Batch& /*batch*/, Rows /*rows*/) override { return {}; }
  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override {}
  [[nodiscard]] SourceTraits traits() const override { return {.sharing = Sharing::divided}; }
};

}  // namespace

std::unique_ptr<Source> Webhooks::add(const WebhookRules& rules, const World& world) {
  return std::make_unique<WebhookReader>(*this, doorways_.try_emplace(rules.source.path, rules).first->second, world);
}

Result<> Webhooks::open() {
  if (listen_.address.empty()) return {};
  const std::scoped_lock lock{mutex_};
  if (!server_) server_ = PAWL_TRY(HttpServer::open(listen_, directory_, *this));
  const std::optional<Error> trouble = server_->trouble();
  return trouble ? Failure{*trouble} : Result<>{};
}

void Webhooks::close() {
  for (auto& [path, doorway] : doorways_) doorway.shut("it is stopping");
  const std::scoped_lock lock{mutex_};
  server_.reset();
}

std::expected<std::size_t, HttpResponse> Webhooks::admit(const HttpRequest& head) {
  const auto found = doorways_.find(head.path);
  if (found == doorways_.end()) return std::unexpected{HttpResponse::error(404, "there is no such webhook")};
  if (std::optional<HttpResponse> refusal = refuse_head(head, found->second.rules()))
    return std::unexpected{*std::move(refusal)};
  return found->second.rules().body_max;
}

void Webhooks::handle(HttpRequest request, Respond respond) {
  Doorway& doorway = doorways_.at(request.path);
  auto records = records_of(std::move(request), doorway.rules());
  if (!records) return respond(std::move(records).error());
  doorway.enter(*std::move(records), std::move(respond));
}

bool Webhooks::tick() {
  for (auto& [path, doorway] : doorways_) doorway.expire(steady_clock().now());
  return ready_();
}

std::unique_ptr<Source> make_closed_webhook() { return std::make_unique<ClosedWebhook>(); }

}  // namespace pawl::detail
