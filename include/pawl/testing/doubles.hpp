#pragma once

// Sources and sinks that stand in for real ones.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <pawl/sink.hpp>
#include <pawl/source.hpp>

namespace pawl::testing {

// Messages in a list, which may grow while an engine runs. Offsets count from 0.
class MemorySource final : public Source {
 public:
  MemorySource() = default;
  explicit MemorySource(const std::vector<std::string>& values) {
    for (const std::string& value : values) add(value);
  }

  void add(std::string value) { add(Message{.value = std::move(value)}); }
  void add(Message message) {
    const std::scoped_lock lock{mutex_};
    message.offset = std::ssize(messages_);
    messages_.push_back(std::move(message));
  }

  Result<Messages> read(std::int64_t position, std::size_t limit) override {
    const std::scoped_lock lock{mutex_};
    Messages page;
    for (auto i = static_cast<std::size_t>(position); i < messages_.size() && page.size() < limit; ++i) {
      page.push_back(messages_[i]);
    }
    return page;
  }

 private:
  std::mutex mutex_;
  Messages messages_;
};

// Stands for an idempotent service: keeps each record's bytes once for its id, in order of arrival.
class CollectingSink final : public Sink {
 public:
  Result<> write(Transaction& /*tx*/, const Record& record) override {
    const std::scoped_lock lock{mutex_};
    ++deliveries_;
    if (ids_.insert(record.id()).second) values_.push_back(record.text("_raw"));
    return {};
  }

  [[nodiscard]] std::vector<std::string> values() const {
    const std::scoped_lock lock{mutex_};
    return values_;
  }
  // Every call, repeats included.
  [[nodiscard]] std::size_t deliveries() const {
    const std::scoped_lock lock{mutex_};
    return deliveries_;
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> ids_;
  std::vector<std::string> values_;
  std::size_t deliveries_ = 0;
};

enum class Fail : std::uint8_t { before_write, after_write };

// Fails its first `times` calls, before or after handing the record to another sink.
class FailingSink final : public Sink {
 public:
  FailingSink(std::shared_ptr<Sink> inner, Fail when, int times = 1, Outcome outcome = Outcome::retry)
      : inner_{std::move(inner)}, when_{when}, times_{times}, outcome_{outcome} {}

  Result<> write(Transaction& tx, const Record& record) override {
    if (times_ <= 0) return inner_->write(tx, record);
    --times_;
    if (when_ == Fail::after_write) {
      if (Result<> written = inner_->write(tx, record); !written) return written;
    }
    return failure(outcome_, "FailingSink failed as it was told to");
  }

 private:
  std::shared_ptr<Sink> inner_;
  Fail when_;
  int times_;
  Outcome outcome_;
};

}  // namespace pawl::testing
