#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "io/http_server.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

// Threads that answer the requests which may have to wait, each at a desk of its own.
class Clerks {
 public:
  using Work = std::function<HttpResponse(Desk&)>;

  Clerks(int count, const Settings& settings, const std::shared_ptr<Store>& store);
  Clerks(const Clerks&) = delete;
  Clerks& operator=(const Clerks&) = delete;
  ~Clerks() { dismiss(); }

  // Any thread may call it. If too much is waiting, the answer is 503.
  void submit(Work work, Respond respond);
  // Breaks off what they are doing. All that was or will be submitted is answered.
  void dismiss();

 private:
  void serve(Desk& desk);

  std::deque<Desk> desks_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Work, Respond>> waiting_;
  bool dismissed_ = false;
};

}  // namespace pawl::detail
