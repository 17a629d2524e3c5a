#pragma once

// Deployments, and the versions of processes that they make.

#include <filesystem>
#include <string>
#include <vector>

#include "bpmn/step.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

inline constexpr std::size_t resource_size_max = std::size_t{16} << 20U;

struct Resource {
  std::string name{};
  std::string content{};

  // Others, such as forms, are only kept.
  [[nodiscard]] bool is_bpmn() const;
};

struct Deployment {
  std::string name{};
  std::string source{};
  std::vector<Resource> resources{};
  bool filter_duplicates = true;  // Nothing is made if each is as the latest deployment of this name has it.
  bool changed_only = false;      // Those that are, are left out.
};

struct Deployed {
  std::string id{};
  bool is_new = false;
};

// "file:line: id: message".
[[nodiscard]] std::string problem_text(const std::string& file, const ModelProblem& problem);
// The files that `processes` names, each as a deployment of its own. It fails if one could not be deployed.
[[nodiscard]] Result<std::vector<Deployment>> read_deployments(const std::filesystem::path& directory,
                                                               const std::vector<std::string>& patterns);

// A model that cannot be run is a `reject`, whose message has all its problems.
[[nodiscard]] Result<Deployed> deploy(Tx& tx, Deployment deployment);

// These fail as `fatal` if there is none.
[[nodiscard]] Result<DefinitionPtr> load_definition(Tx& tx, const std::string& id);
[[nodiscard]] Result<DefinitionPtr> find_definition(Tx& tx, const CallTarget& target);
[[nodiscard]] Result<Resource> resource_of(Tx& tx, const std::string& definition);

[[nodiscard]] std::string job_definition_id(const std::string& definition, const JobDefinition& job);
// A UUID of version 7, so that the rows of one time lie together.
[[nodiscard]] std::string new_id(Instant now);

}  // namespace pawl::detail
