#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "bpmn/stored/external_tasks.hpp"
#include "server/engine_rest/rest.hpp"

namespace pawl::detail {

struct TaskPoll {
  HttpRequest head{};
  TaskFetch fetch{};
  Instant deadline{};  // By the steady clock.
  Respond respond{};
};

// The fetches that wait for tasks. One thread serves them all, in the order in which they came. Any thread may call it.
class TaskPolls {
 public:
  TaskPolls(const Settings& settings, const std::shared_ptr<Store>& store)
      : desk_{settings, store}, news_{store->connect()} {}
  TaskPolls(const TaskPolls&) = delete;
  TaskPolls& operator=(const TaskPolls&) = delete;
  ~TaskPolls() { dismiss(); }

  [[nodiscard]] static bool takes(const HttpRequest& head) {
    return head.method == "POST" && rest_path(head) == "/external-task/fetchAndLock";
  }
  // Answers at once through `desk` if there are tasks, or if it does not want to wait.
  void fetch(HttpRequest request, Desk& desk, Respond respond);
  // Answers those whose time is up, or whose worker has gone.
  void expire();
  // Answers all, now and later.
  void dismiss();

 private:
  void serve();
  void offer(std::list<TaskPoll>& polls);

  Desk desk_;
  std::unique_ptr<Connection> news_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<TaskPoll> waiting_;
  std::uint64_t rounds_ = 0;
  bool dismissed_ = false;
  std::thread thread_;
};

}  // namespace pawl::detail
