#pragma once

// What ties processes to the runners. There is no scheduler but theirs.

#include <memory>

#include "codec/layout.hpp"
#include "runner/plan.hpp"

namespace pawl::detail {

struct SequelOptions {
  bool delegates = false;   // Its jobs go to a handler, which needs their variables.
  bool keeps_jobs = false;  // Once they are done.
};

// For every job type, since a model may name any as its delegate.
[[nodiscard]] std::unique_ptr<Sequel> make_sequel(SequelOptions options);

// The sink of `bpmn_type`. It deploys those files at each start, and leaves the jobs to the sequel.
[[nodiscard]] std::unique_ptr<Sink> make_deploying_sink(std::filesystem::path directory,
                                                        std::vector<std::string> patterns);
[[nodiscard]] std::unique_ptr<Chore> make_instance_pruner(Duration keep);

[[nodiscard]] std::unique_ptr<Sink> make_message_sink(MessageSink sink, const Relation& relation, ReadOptions read,
                                                      Sql setup);

}  // namespace pawl::detail
