#pragma once

// Where a webhook's requests wait for their commit. Any thread may call it.

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "core/ports.hpp"
#include "sources/webhook/webhook_request.hpp"

namespace pawl::detail {

// One request.
struct Visit {
  std::vector<WebhookRecord> records{};  // Only read, once it is in the doorway.
  std::size_t bytes = 0;
  Instant arrived{};

  // The rest is the doorway's.
  Respond respond{};  // None once it has been answered, after which no more of its records are committed.
  std::size_t committed = 0;
  bool taken = false;
  bool touched = false;  // Some of its records have been in a transaction.
};

using VisitPtr = std::shared_ptr<Visit>;

class Doorway {
 public:
  explicit Doorway(WebhookRules rules) : rules_{std::move(rules)} {}

  [[nodiscard]] const WebhookRules& rules() const { return rules_; }
  void enter(std::vector<WebhookRecord> records, Respond respond);
  // Answers those that have waited too long.
  void expire(Instant now);
  // With a reason, it answers all that are waiting or that come with 503. Null opens it again.
  void shut(const char* reason);

  // Waits for the first as long as the budget has patience.
  [[nodiscard]] std::vector<VisitPtr> take(const Budget& budget);
  // Each row has its visit. This removes the rows of those that have been answered.
  void hold(const std::vector<Visit*>& visits, RowList& rows);
  void acknowledge(const std::vector<Visit*>& visits, Rows rows);
  // All that was taken is void. What is sure to be unwritten is given again.
  void take_back();

 private:
  void answer(Visit& visit, HttpResponse response);
  void forget_answered();

  const WebhookRules rules_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<VisitPtr> visits_;  // The first `taken_` of them have been taken.
  std::size_t taken_ = 0;
  std::size_t bytes_ = 0;
  const char* shut_ = nullptr;
};

}  // namespace pawl::detail
