#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "log/log.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

struct ImportChoice {
  std::string topic{};
  std::string pipeline{};        // By default the one that each record's headers point to.
  std::optional<Start> start{};  // By default where the last import of the topic ended.
};

struct Imported {
  std::map<std::string, std::int64_t> added{};  // By pipeline.
  std::int64_t held = 0;                        // They were in the store already.
};

// Makes dead letters of a topic's records, up to its present end. It commits as it goes, together with its position.
[[nodiscard]] Result<Imported> import_dead_letters(Desk& desk, TopicLog& log, const ImportChoice& choice);

}  // namespace pawl::detail
