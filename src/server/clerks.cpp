#include "server/clerks.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t waiting_max = 1000;
constexpr std::size_t waiting_bytes_max = std::size_t{128} << 20U;

HttpResponse stopping_answer() { return HttpResponse::error(503, "it is stopping"); }

void attempt(const Clerks::Work& work, Desk& desk, const Respond& respond) {
  try {
    work(desk, respond);
  } catch (const std::exception& exception) {
    respond(HttpResponse::error(500, exception.what()));
  }
}

}  // namespace

Clerks::Clerks(int count, const Settings& settings, const std::shared_ptr<Store>& store) {
  for (int i = 0; i < count; ++i)
    threads_.emplace_back([this, &desk = desks_.emplace_back(settings, store)] { serve(desk); });
}

void Clerks::submit(Work work, Respond respond, std::size_t bytes) {
  const std::scoped_lock lock{mutex_};
  if (dismissed_) return respond(stopping_answer());
  if (waiting_.size() >= waiting_max || bytes_ > waiting_bytes_max)
    return respond(HttpResponse::error(503, "too many requests are waiting"));
  waiting_.push_back({std::move(work), std::move(respond), bytes});
  bytes_ += bytes;
  changed_.notify_one();
}

void Clerks::serve(Desk& desk) {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return dismissed_ || !waiting_.empty(); });
    if (dismissed_) return;
    const Request request = std::move(waiting_.front());
    waiting_.pop_front();
    bytes_ -= request.bytes;
    lock.unlock();
    attempt(request.work, desk, request.respond);
    lock.lock();
  }
}

void Clerks::dismiss() {
  {
    const std::scoped_lock lock{mutex_};
    dismissed_ = true;
    for (const Request& request : std::exchange(waiting_, {})) request.respond(stopping_answer());
  }
  changed_.notify_all();
  for (Desk& desk : desks_) desk.connection().interrupt();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
}

}  // namespace pawl::detail
