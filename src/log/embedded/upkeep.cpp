#include "log/embedded/upkeep.hpp"

namespace pawl::detail {

Result<LogUpkeep> LogUpkeep::routine(Tx& tx) {
  LogUpkeep upkeep;
  for (const StoredTopic& topic : PAWL_TRY(read_topics(tx))) PAWL_TRY(upkeep.add(tx, topic, false));
  return upkeep;
}

Result<LogUpkeep> LogUpkeep::thorough(Tx& tx, const std::string& topic) {
  LogUpkeep upkeep;
  PAWL_TRY(upkeep.add(tx, PAWL_TRY(existing_topic(tx, topic)), true));
  return upkeep;
}

Result<> LogUpkeep::add(Tx& tx, const StoredTopic& topic, bool thorough) {
  const Topic& settings = topic.settings;
  const bool expires = settings.retention || settings.retention_bytes;
  if (!expires && !settings.compact) return {};
  for (const Head& head : PAWL_TRY(read_heads(tx, topic.id, topic.id))) {
    if (head.range.first == head.range.end) continue;
    const PartitionId partition{.topic = settings.name, .number = head.key.part};
    if (expires) expiring_.emplace_back(partition, head.key);
    if (settings.compact && (thorough || PAWL_TRY(is_worth_compacting(tx, head))))
      compacting_.emplace_back(partition, head);
  }
  return {};
}

Result<> LogUpkeep::step(Connection& connection, const LossReporter& report) {
  if (!expiring_.empty()) {
    const Result<Expiry> expiry = expire_batches(connection, expiring_.front().first, expiring_.front().second);
    if (!expiry || !expiry->more) expiring_.pop_front();
    if (!expiry) return Failure{expiry.error()};
    removed_.expired += expiry->records;
    for (const Loss& loss : expiry->losses) report(loss);
  } else if (!compacting_.empty()) {
    const Result<std::int64_t> removed = compacting_.front().step(connection);
    if (!removed || compacting_.front().done()) compacting_.pop_front();
    removed_.compacted += PAWL_TRY(removed);
  }
  return {};
}

Result<Removed> LogUpkeep::finish(Connection& connection, const LossReporter& report) {
  while (!done()) PAWL_TRY(step(connection, report));
  return removed_;
}

}  // namespace pawl::detail
