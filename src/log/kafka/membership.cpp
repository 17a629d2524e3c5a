#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <thread>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "io/system.hpp"
#include "log/group.hpp"
#include "log/kafka/admin.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view store_tag = "pawl:";
constexpr Duration mirror_interval = 250ms;
constexpr Duration refresh_interval = 5s;  // A commit may have been refused during a rebalance.
constexpr Duration leaving_time = 2s;

// All that the member's thread uses, since that thread may have to be left behind.
class Member {
 public:
  explicit Member(GroupOptions options)
      : options_{std::move(options)},
        topics_tag_{fmt::format(".pawl-{:08x}-", hash64(options_.topics.front()) >> 32U)},
        reader_tag_{fmt::format("{:016x}", hash64(options_.reader))} {}

  Result<> join(KafkaProperties properties) {
    properties["group.id"] = options_.group;
    properties.try_emplace("client.id", "pawl").first->second += topics_tag_ + reader_tag_;
    const auto on_rebalance = [](rd_kafka_t* /*handle*/, rd_kafka_resp_err_t change,
                                 rd_kafka_topic_partition_list_t* list, void* client) {
      static_cast<Member*>(static_cast<KafkaClient*>(client)->owner())->rebalance(change, *list);
    };
    client_ = PAWL_TRY(KafkaClient::open(
        properties, Role::member, [&](rd_kafka_conf_t* conf) { rd_kafka_conf_set_rebalance_cb(conf, on_rebalance); },
        this));
    rd_kafka_poll_set_consumer(client_->handle());
    answers_.reset(rd_kafka_queue_new(client_->handle()));
    Partitions topics;
    for (const std::string& topic : options_.topics)
      topics.push_back({.topic = topic, .number = RD_KAFKA_PARTITION_UA});
    const rd_kafka_resp_err_t code = rd_kafka_subscribe(client_->handle(), list_of(topics, 0).get());
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ? Result<>{} : client_->failed(code, "join the group");
  }

  void serve() {
    for (Instant sent_at{}; !leaving;) {
      if (const KafkaMessage message{rd_kafka_consumer_poll(client_->handle(), 20)}) note(*message);
      if (std::exchange(assigned_, false)) settle();
      const Instant now = steady_clock().now();
      if (now < sent_at + (moved_ ? mirror_interval : refresh_interval)) continue;
      sent_at = now;
      static_cast<void>(commit());
    }
    if (commit()) rd_kafka_event_destroy(rd_kafka_queue_poll(answers_.get(), milliseconds_of(leaving_time / 2)));
    answers_.reset();
    rd_kafka_consumer_close(client_->handle());
    client_.reset();
  }

  [[nodiscard]] Assignment assignment() const {
    const std::scoped_lock lock{mutex_};
    return assignment_;
  }

  void mirror(const PartitionId& partition, std::int64_t next) {
    const std::scoped_lock lock{mutex_};
    checkpoints_[partition] = next;
    moved_ = true;
  }

  Result<std::vector<std::optional<GroupOffset>>> offsets(std::span<const PartitionId> partitions) const {
    const PartitionList list = list_of(partitions, RD_KAFKA_OFFSET_INVALID);
    rd_kafka_resp_err_t code = rd_kafka_committed(client_->handle(), list.get(), kafka_patience_ms);
    std::vector<std::optional<GroupOffset>> found;
    for (const rd_kafka_topic_partition_t& item : items_of(*list)) {
      if (item.err != RD_KAFKA_RESP_ERR_NO_ERROR) code = item.err;
      const std::string_view note{static_cast<const char*>(item.metadata), item.metadata_size};
      const std::string store{note.starts_with(store_tag) ? note.substr(store_tag.size()) : ""};
      found.push_back(item.offset < 0 ? std::nullopt : std::optional{GroupOffset{.next = item.offset, .store = store}});
    }
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) return client_->failed(code, "read the group's offsets");
    return found;
  }

  std::atomic<bool> leaving = false;

 private:
  // The member really takes its partitions, as the protocols require, but fetches nothing. Under an eager protocol the
  // pipeline reads on until the new assignment says what has moved.
  void rebalance(rd_kafka_resp_err_t change, rd_kafka_topic_partition_list_t& list) {
    rd_kafka_t* handle = client_->handle();
    const bool cooperative = std::string_view{rd_kafka_rebalance_protocol(handle)} == "COOPERATIVE";
    const bool assigns = change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    const bool evicted = !assigns && rd_kafka_assignment_lost(handle) != 0;
    if (!cooperative) held_.clear();
    for (rd_kafka_topic_partition_t& item : items_of(list)) {
      const PartitionId partition{.topic = item.topic, .number = item.partition};
      std::erase(held_, partition);
      if (assigns) held_.push_back(partition);
      item.offset = RD_KAFKA_OFFSET_END;
    }
    if (cooperative) {
      rd_kafka_error_destroy((assigns ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(handle, &list));
    } else {
      rd_kafka_assign(handle, assigns ? &list : nullptr);
    }
    if (assigns) rd_kafka_pause_partitions(handle, &list);  // Any sooner, librdkafka may not know them.
    assigned_ = assigns || (cooperative && !evicted);
    const std::scoped_lock lock{mutex_};
    assignment_.settled = false;
    if (!evicted) return;
    assignment_.partitions.clear();
    checkpoints_.clear();
    ++assignment_.evictions;
  }

  void settle() {
    const auto is_rival = [this](const std::string& id) {
      return id.contains(topics_tag_) && !id.ends_with(reader_tag_);
    };
    const bool shared_wrongly =
        std::ranges::any_of(list_members(*client_, options_.group).value_or(std::vector<std::string>{}), is_rival);
    std::ranges::sort(held_);
    const std::scoped_lock lock{mutex_};
    assignment_ = {
        .partitions = held_, .settled = true, .evictions = assignment_.evictions, .shared_wrongly = shared_wrongly};
    std::erase_if(checkpoints_, [this](const auto& entry) { return !std::ranges::binary_search(held_, entry.first); });
    moved_ = true;
  }

  void note(const rd_kafka_message_t& message) {
    if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    const std::scoped_lock lock{mutex_};
    assignment_.broken |= message.err == RD_KAFKA_RESP_ERR__FATAL;
    assignment_.error = unavailable(fmt::format("Kafka: the group \"{}\": {}", printable(options_.group),
                                                printable(rd_kafka_message_errstr(&message))))
                            .error();
  }

  // Returns whether an answer will come.
  [[nodiscard]] bool commit() {
    while (KafkaEvent{rd_kafka_queue_poll(answers_.get(), 0)}) {
    }
    const PartitionList list{rd_kafka_topic_partition_list_new(0)};
    const std::string note = std::string{store_tag} + options_.store;
    const std::scoped_lock lock{mutex_};
    moved_ = false;
    for (const auto& [partition, next] : checkpoints_) {
      if (std::ranges::count(held_, partition) == 0) continue;
      auto* item = rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number);
      item->offset = next;
      item->metadata = strdup(note.c_str());  // The list frees it.
      item->metadata_size = note.size();
    }
    return list->cnt > 0 && rd_kafka_commit_queue(client_->handle(), list.get(), answers_.get(), nullptr, nullptr) ==
                                RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  GroupOptions options_;
  std::string topics_tag_;
  std::string reader_tag_;
  std::unique_ptr<KafkaClient> client_;
  KafkaQueue answers_;
  Partitions held_;
  bool assigned_ = false;
  std::atomic<bool> moved_ = false;

  mutable std::mutex mutex_;
  Assignment assignment_;
  std::map<PartitionId, std::int64_t> checkpoints_;
};

class KafkaMembership final : public Membership {
 public:
  explicit KafkaMembership(std::shared_ptr<Member> member) : member_{std::move(member)} {
    std::packaged_task<void()> task{[member = member_] { member->serve(); }};
    left_ = task.get_future();
    thread_ = std::thread{std::move(task)};
  }
  KafkaMembership(const KafkaMembership&) = delete;
  KafkaMembership& operator=(const KafkaMembership&) = delete;

  // Closing can hang, in librdkafka 2.0 for ever.
  ~KafkaMembership() override {
    member_->leaving = true;
    left_.wait_for(leaving_time) == std::future_status::ready ? thread_.join() : thread_.detach();
  }

  [[nodiscard]] Assignment assignment() const override { return member_->assignment(); }
  Result<std::vector<std::optional<GroupOffset>>> offsets(std::span<const PartitionId> partitions) override {
    return member_->offsets(partitions);
  }
  void mirror(const PartitionId& partition, std::int64_t next) override { member_->mirror(partition, next); }

 private:
  std::shared_ptr<Member> member_;
  std::future<void> left_;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Membership>> join_kafka_group(const KafkaProperties& properties, const GroupOptions& options) {
  auto member = std::make_shared<Member>(options);
  PAWL_TRY(member->join(properties));
  return std::make_unique<KafkaMembership>(std::move(member));
}

}  // namespace pawl::detail
