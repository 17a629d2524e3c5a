#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bpmn/stored/definitions.hpp"
#include "bpmn/stored/wait_rows.hpp"
#include "core/nullable.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace pawl::detail {
namespace {

using Models = std::vector<std::shared_ptr<const ProcessModel>>;

Result<Models> models_in(const Resource& resource) {
  const std::string name = lower(resource.name);
  if (name.ends_with(".dmn") || name.ends_with(".cmmn"))
    return reject(printable(resource.name) + ": DMN and CMMN are not supported; decide in a worker or a delegate");
  if (!resource.is_bpmn()) return Models{};
  ParsedBpmn parsed = parse_bpmn(resource.content);
  std::vector<std::string> problems;
  for (const ModelProblem& problem : parsed.problems) problems.push_back(problem_text(resource.name, problem));
  if (!problems.empty()) return reject(join(problems, "; "));
  return std::move(parsed.processes);
}

// The deployment that has the latest of that name, if that is the same.
Result<std::string> holder_of(Tx& tx, const Deployment& deployment, const Resource& resource) {
  const Table latest = PAWL_TRY(tx.query(R"(
    SELECT d.id, r.content FROM pawl_deployments AS d JOIN pawl_resources AS r ON r.deployment = d.id
    WHERE d.name = $1 AND r.name = $2 AND coalesce(d.source, '') = $3 ORDER BY d.deployed_at DESC LIMIT 1)",
                                         {deployment.name, resource.name, deployment.source}));
  return !latest.rows.empty() && latest.rows[0][1].text() == resource.content ? latest.rows[0][0].text() : "";
}

Result<> subscribe_starts(Tx& tx, const Definition& definition) {
  PAWL_TRY(tx.execute("DELETE FROM pawl_starts WHERE key = $1", {definition.key}));
  WaitRows rows{tx};
  PAWL_TRY(rows.drop_start_timers(definition.key));
  for (const StartTrigger& start : definition.model->starts) {
    if (start.kind == StartTrigger::Kind::timer)
      PAWL_TRY(rows.add_start_timer(definition, {.activity = start.activity}));
    if (start.kind != StartTrigger::Kind::message) continue;
    const std::string message = printable(start.message);
    const Value rival = PAWL_TRY(tx.value("SELECT key FROM pawl_starts WHERE message = $1", {message}));
    if (!rival.is_null()) {
      return reject(fmt::format(R"({}: the message "{}" starts the process "{}" already)", start.activity, message,
                                rival.text()));
    }
    PAWL_TRY(tx.execute("INSERT INTO pawl_starts VALUES ($1, $2, $3)", {message, definition.key, start.activity}));
  }
  return rows.save();
}

Result<> add_version(Tx& tx, const std::string& deployment, const Resource& resource,
                     const std::shared_ptr<const ProcessModel>& model) {
  const std::string& key = model->key;
  const std::int64_t version =
      PAWL_TRY(tx.value("SELECT max(version) FROM pawl_definitions WHERE key = $1", {key})).integer() + 1;
  const Definition definition{fmt::format("{}:{}:{}", key, version, new_id(tx.now())), key, version, deployment, model};
  PAWL_TRY(tx.execute("UPDATE pawl_definitions SET latest = 0 WHERE key = $1 AND latest = 1", {key}));
  PAWL_TRY(tx.execute("INSERT INTO pawl_definitions VALUES ($1, $2, $3, 1, $4, $5, $6, $7, $8, 0)",
                      {definition.id, key, version, or_null(model->name), or_null(model->version_tag),
                       or_null(model->category), deployment, resource.name}));
  std::vector<Values> jobs;
  for (const JobDefinition& job : model->job_definitions) {
    jobs.push_back(
        {job_definition_id(definition.id, job), definition.id, job.activity, job.type, or_null(job.configuration)});
  }
  PAWL_TRY(tx.insert("pawl_job_definitions (id, definition, activity, type, configuration)", jobs,
                     "ON CONFLICT DO NOTHING"));
  return subscribe_starts(tx, definition);
}

}  // namespace

bool Resource::is_bpmn() const { return lower(name).ends_with(".bpmn") || lower(name).ends_with(".xml"); }

std::string problem_text(const std::string& file, const ModelProblem& problem) {
  return printable(fmt::format("{}:{}: {}{}{}", file, problem.line, problem.element,
                               problem.element.empty() ? "" : ": ", problem.message));
}

Result<std::vector<Deployment>> read_deployments(const std::filesystem::path& directory,
                                                 const std::vector<std::string>& patterns) {
  std::vector<Deployment> deployments;
  std::map<std::string, std::string> homes;  // By key.
  for (const std::string& pattern : patterns) {
    const std::vector<FoundFile> files = PAWL_TRY(find_files(directory, pattern));
    if (files.empty()) return fatal(fmt::format("no file matches \"{}\"", printable(pattern)));
    for (const FoundFile& file : files) {
      const std::string content = PAWL_TRY(read_named_file(directory / file.name, resource_size_max));
      const Result<Models> models = models_in({file.name, content});
      if (!models) return fatal(models.error().message);
      if (models->empty()) return fatal(printable(file.name) + " is no .bpmn file with an executable process");
      for (const auto& model : *models) {
        const std::string& home = homes.try_emplace(model->key, file.name).first->second;
        if (home != file.name) return fatal(fmt::format("{} and {} both define \"{}\"", home, file.name, model->key));
      }
      // Named for its process, so that a file that has only moved is a duplicate, and two of one name are not.
      const std::string name = std::filesystem::path{file.name}.filename();
      deployments.push_back({.name = models->front()->key, .source = "pawl", .resources = {{name, content}}});
    }
  }
  return deployments;
}

Result<Deployed> deploy(Tx& tx, Deployment deployment) {
  if (deployment.resources.empty()) return reject("a deployment needs at least one file");
  deployment.name = printable(deployment.name, 255);
  deployment.source = printable(deployment.source, 255);
  PAWL_TRY(tx.lock("deployments"));
  std::string holder;
  std::vector<Resource> changed;
  for (Resource& resource : deployment.resources) {
    resource.name = printable(resource.name, 255);
    if (std::ranges::count(deployment.resources, resource.name, &Resource::name) > 1)
      return reject(resource.name + " is in the deployment twice");
    const std::string same = deployment.filter_duplicates ? PAWL_TRY(holder_of(tx, deployment, resource)) : "";
    holder = std::max(holder, same);
    if (same.empty()) changed.push_back(resource);
  }
  if (changed.empty()) return Deployed{.id = holder};

  const std::string id = new_id(tx.now());
  // Later than all others, even if the clock is not.
  const std::int64_t last = PAWL_TRY(tx.value("SELECT max(deployed_at) FROM pawl_deployments")).integer();
  PAWL_TRY(
      tx.execute("INSERT INTO pawl_deployments VALUES ($1, $2, $3, $4)",
                 {id, deployment.name, or_null(deployment.source), std::max(microseconds_of(tx.now()), last + 1)}));
  std::set<std::string> keys;
  for (const Resource& resource : deployment.changed_only ? changed : deployment.resources) {
    PAWL_TRY(
        tx.execute("INSERT INTO pawl_resources VALUES ($1, $2, $3)", {id, resource.name, Bytes{resource.content}}));
    for (const auto& model : PAWL_TRY(models_in(resource))) {
      if (!keys.insert(model->key).second)
        return reject(fmt::format("the deployment defines \"{}\" twice", model->key));
      PAWL_TRY(add_version(tx, id, resource, model));
    }
  }
  return Deployed{.id = id, .is_new = true};
}

}  // namespace pawl::detail
