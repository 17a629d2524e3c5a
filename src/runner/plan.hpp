#pragma once

#include <memory>
#include <string>

#include <pawl/engine.hpp>

#include "core/ports.hpp"
#include "core/relation.hpp"

namespace pawl::detail {

// The settings of a pipeline that the runner acts on.
struct Policy {
  Relation relation{};
  Sql where{};
  Columns overwrite_key{};  // If the sink lets a record overwrite an earlier one: the fields that decide which.
  Batching batch{};
  Retry retry{};
  OnFailure on_failure = OnFailure::dead_letter;
  double max_rejected = 0.5;
  Keep keep{};
  Duration shutdown_timeout = std::chrono::seconds{30};
  std::string logic{};  // A hash of its SQL.
};

// A pipeline, ready to run.
struct Plan {
  Policy policy{};
  std::unique_ptr<Source> source{};
  std::unique_ptr<Decoder> decoder{};
  std::unique_ptr<Decoder> spare_decoder{};  // For the runner's own thread, while `decoder` works ahead on another.
  std::unique_ptr<Sink> sink{};
};

}  // namespace pawl::detail
