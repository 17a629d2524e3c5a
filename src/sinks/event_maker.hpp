#pragma once

#include <string>
#include <vector>

#include "log/producer.hpp"
#include "schemas/packing.hpp"
#include "sinks/call_maker.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

struct EventOptions {
  std::string pipeline{};
  TopicSink sink{};
  Relation relation{};
  ReadOptions read{};
  std::optional<PackingOptions> packing{};  // If the values get a schema.
};

// Turns a record into what a topic sink publishes: itself, or the new events that `transform` made of it. They have the
// same ids whenever that is done again.
class EventMaker {
 public:
  explicit EventMaker(EventOptions options);

  [[nodiscard]] Result<> setup(Tx& tx);
  // Settles its schema with the registry, as far as the subject is known.
  [[nodiscard]] Result<> prepare();
  // Appends to `events`, which borrow from `batch` and `arena`.
  [[nodiscard]] Result<> make(const Batch& batch, Row row, Arena& arena, std::vector<Outgoing>& events);

 private:
  [[nodiscard]] Result<std::string_view> topic_for(std::string_view given, Arena& arena) const;
  [[nodiscard]] std::string id_of(const Batch& batch, Row row) const;
  [[nodiscard]] std::string_view passed_headers(const Batch& batch, Row row, Arena& arena);

  [[nodiscard]] Result<Cell> packed(std::string_view topic, Cell value, Arena& arena);

  EventOptions options_;
  std::optional<Packer> packer_;
  CallMaker calls_;
  std::string store_id_;
  std::string packed_;
};

// What a refusal means for its record. A topic that the settings name is no fault of any record's.
[[nodiscard]] Error verdict_on(const Refusal& refusal, const TopicSink& sink);

}  // namespace pawl::detail
