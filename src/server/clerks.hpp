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
  // It calls `Respond` once, then or later, unless it throws.
  using Work = std::function<void(Desk&, const Respond&)>;

  Clerks(int count, const Settings& settings, const std::shared_ptr<Store>& store);
  Clerks(const Clerks&) = delete;
  Clerks& operator=(const Clerks&) = delete;
  ~Clerks() { dismiss(); }

  // Any thread may call it. If too much is waiting, the answer is 503. `bytes` are those that the work holds.
  void submit(Work work, Respond respond, std::size_t bytes = 0);
  // Breaks off what they are doing. All that was or will be submitted is answered.
  void dismiss();

 private:
  struct Request {
    Work work;
    Respond respond;
    std::size_t bytes;
  };

  void serve(Desk& desk);

  std::deque<Desk> desks_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Request> waiting_;
  std::size_t bytes_ = 0;
  bool dismissed_ = false;
};

}  // namespace pawl::detail
