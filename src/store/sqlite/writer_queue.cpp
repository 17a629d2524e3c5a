#include "store/sqlite/writer_queue.hpp"

#include <fcntl.h>

#include <map>
#include <optional>
#include <thread>

#include "io/file.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto gap = 105ms;
constexpr auto work_between_gaps = 250ms;

// In WAL mode each open connection keeps a read lock on these bytes of the database file.
constexpr off_t shared_lock_start = 0x40000002;
constexpr off_t shared_lock_size = 510;

bool open_in_another_process(const std::string& path) {
  const std::optional<FileStat> stat = stat_file(path);
  if (!stat) return false;
  // Closing any descriptor of a file drops all of this process's locks on it, SQLite's too. So these stay open.
  static std::mutex mutex;
  static std::map<std::string, int> descriptors;
  const std::scoped_lock guard{mutex};
  const auto [entry, added] = descriptors.try_emplace(stat->identity);
  if (added) entry->second = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  flock probe{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = shared_lock_start, .l_len = shared_lock_size, .l_pid = 0};
  return fcntl(entry->second, F_GETLK, &probe) != 0 || probe.l_type != F_UNLCK;
}

}  // namespace

bool WriterQueue::enter(Duration patience) {
  std::unique_lock lock{mutex_};
  const int ticket = next_ticket_ = (next_ticket_ + 1) % 1'000'000'000;
  tickets_.push_back(ticket);
  if (!turn_.wait_for(lock, patience, [&] { return tickets_.front() == ticket; })) {
    std::erase(tickets_, ticket);
    return false;
  }
  lock.unlock();  // Only the holder of the turn touches the times.

  const Steady::time_point now = Steady::now();
  if (now - left_at_ >= gap) {
    busy_since_ = now;
  } else if (now - busy_since_ >= work_between_gaps && (always_shared_ || open_in_another_process(path_))) {
    std::this_thread::sleep_until(left_at_ + gap);
    busy_since_ = Steady::now();
  }
  return true;
}

void WriterQueue::leave() {
  {
    const std::scoped_lock lock{mutex_};
    left_at_ = Steady::now();
    tickets_.pop_front();
  }
  turn_.notify_all();
}

}  // namespace pawl::detail
