#include "sources/webhook/doorway.hpp"

#include <fmt/core.h>

#include "io/system.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_queue_wait = 8s;  // Senders commonly give up after 10 s.
constexpr Duration longest_commit_wait = 30s;
constexpr std::size_t bytes_per_record = 200;

}  // namespace

void Doorway::enter(std::vector<WebhookRecord> records, Respond respond) {
  auto visit = std::make_shared<Visit>(
      Visit{.records = std::move(records), .arrived = steady_clock().now(), .respond = std::move(respond)});
  for (const auto& [value, headers] : visit->records) visit->bytes += value.size() + headers.size() + bytes_per_record;
  std::unique_lock lock{mutex_};
  const bool full = bytes_ > 0 && bytes_ + visit->bytes > rules_.queue_bytes;
  if (shut_ != nullptr || full)
    return visit->respond(HttpResponse::error(503, shut_ != nullptr ? shut_ : "the queue is full"));
  if (visit->records.empty()) return visit->respond({.body = R"({"received":0})"});
  bytes_ += visit->bytes;
  visits_.push_back(std::move(visit));
  const bool wanted = taken_ == 0 || !rules_.gathers;
  lock.unlock();
  if (wanted) changed_.notify_one();
}

void Doorway::answer(Visit& visit, HttpResponse response) {
  if (!visit.respond) return;
  std::exchange(visit.respond, nullptr)(std::move(response));
  bytes_ -= visit.bytes;
  if (visit.taken) --taken_;
}

void Doorway::forget_answered() {
  if (std::erase_if(visits_, [](const VisitPtr& visit) { return !visit->respond; }) > 0) changed_.notify_one();
}

void Doorway::expire(Instant now) {
  const std::scoped_lock lock{mutex_};
  for (const VisitPtr& visit : visits_) {
    if (now - visit->arrived > (visit->touched ? longest_commit_wait : longest_queue_wait))
      answer(*visit, HttpResponse::error(503, "it was not committed in time"));
  }
  forget_answered();
}

void Doorway::shut(const char* reason) {
  const std::scoped_lock lock{mutex_};
  shut_ = reason;
  if (reason == nullptr) return;
  for (const VisitPtr& visit : visits_) answer(*visit, HttpResponse::error(503, reason));
  forget_answered();
}

std::vector<VisitPtr> Doorway::take(const Budget& budget) {
  std::unique_lock lock{mutex_};
  std::vector<VisitPtr> taken;
  const auto has_some = [this] { return visits_.size() > taken_ && (taken_ == 0 || !rules_.gathers); };
  if (!changed_.wait_for(lock, budget.patience, has_some)) return taken;
  std::size_t records = 0;
  std::size_t bytes = 0;
  for (; taken_ < visits_.size() && records < budget.records && bytes < budget.bytes; ++taken_) {
    Visit& visit = *taken.emplace_back(visits_[taken_]);
    visit.taken = true;
    records += visit.records.size();
    bytes += visit.bytes;
  }
  return taken;
}

void Doorway::hold(const std::vector<Visit*>& visits, RowList& rows) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(rows, [&](Row row) { return !visits[row]->respond; });
  for (const Row row : rows) visits[row]->touched = true;
}

void Doorway::acknowledge(const std::vector<Visit*>& visits, Rows rows) {
  const std::scoped_lock lock{mutex_};
  for (const Row row : rows) {
    Visit& visit = *visits[row];
    if (++visit.committed == visit.records.size())
      answer(visit, {.body = fmt::format(R"({{"received":{}}})", visit.committed)});
  }
  forget_answered();
}

void Doorway::take_back() {
  const std::scoped_lock lock{mutex_};
  for (const VisitPtr& visit : visits_) {
    if (visit->touched) answer(*visit, HttpResponse::error(503, "its commit was interrupted"));
    visit->taken = false;
  }
  taken_ = 0;
  forget_answered();
}

}  // namespace pawl::detail
