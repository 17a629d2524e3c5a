#include "bpmn/stored/definitions.hpp"

#include <fmt/core.h>

#include <mutex>
#include <random>

#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t definitions_kept = 1000;

// No id is ever given to another definition, in any store.
class DefinitionCache {
 public:
  DefinitionPtr find(const std::string& id) {
    const std::scoped_lock lock{mutex_};
    const auto found = definitions_.find(id);
    return found == definitions_.end() ? nullptr : found->second;
  }

  DefinitionPtr keep(const Definition& definition) {
    const std::scoped_lock lock{mutex_};
    if (definitions_.size() >= definitions_kept) definitions_.clear();
    return definitions_[definition.id] = std::make_shared<const Definition>(definition);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, DefinitionPtr> definitions_;
};

Failure no_definition(std::string_view which) {
  return missing(fmt::format("process definition {}", printable(which, 300)));
}

}  // namespace

Result<Resource> resource_of(Tx& tx, const std::string& definition) {
  const Table found = PAWL_TRY(tx.query(R"(
    SELECT r.name, r.content FROM pawl_definitions AS d
    JOIN pawl_resources AS r ON r.deployment = d.deployment AND r.name = d.resource WHERE d.id = $1)",
                                        {printable(definition)}));
  if (found.rows.empty()) return no_definition(definition);
  return Resource{.name = found.rows[0][0].text(), .content = found.rows[0][1].text()};
}

Result<DefinitionPtr> load_definition(Tx& tx, const std::string& id) {
  static DefinitionCache cache;
  if (DefinitionPtr known = cache.find(id)) return known;
  const Resource resource = PAWL_TRY(resource_of(tx, id));
  const Values row =
      PAWL_TRY(tx.query("SELECT key, version, deployment FROM pawl_definitions WHERE id = $1", {id})).rows.at(0);
  for (const std::shared_ptr<const ProcessModel>& model : parse_bpmn(resource.content).processes) {
    if (model->key != row[0].text()) continue;
    return cache.keep(
        {.id = id, .key = model->key, .version = row[1].integer(), .deployment = row[2].text(), .model = model});
  }
  return fatal(fmt::format("the process definition {} can no longer be read", id));
}

Result<DefinitionPtr> find_definition(Tx& tx, const CallTarget& target) {
  const auto [test, value] = target.binding == "deployment"   ? std::pair{"deployment = $2", target.deployment}
                             : target.binding == "version"    ? std::pair{"CAST(version AS text) = $2", target.version}
                             : target.binding == "versionTag" ? std::pair{"version_tag = $2", target.version}
                                                              : std::pair{"$2 = ''", std::string{}};
  const Value id = PAWL_TRY(
      tx.value(fmt::format("SELECT id FROM pawl_definitions WHERE key = $1 AND {} ORDER BY version DESC LIMIT 1", test),
               {printable(target.key), printable(value)}));
  if (!id.is_null()) return load_definition(tx, id.text());
  return no_definition(
      fmt::format("with the key \"{}\"{}", target.key, value.empty() ? "" : " in " + target.binding + " " + value));
}

std::string job_definition_id(const std::string& definition, const JobDefinition& job) {
  return uuid_of(fmt::format("{} {} {} {}", definition, job.activity, job.type, job.configuration));
}

std::string new_id(Instant now) {
  thread_local std::mt19937_64 random{random_seed()};
  const auto time = static_cast<std::uint64_t>(microseconds_of(now));
  const std::uint64_t bits = random();
  return fmt::format("{:08x}-{:04x}-7{:03x}-{:04x}-{:012x}", (time / 1000) >> 16U, (time / 1000) & 0xFFFFU, time % 1000,
                     0x8000U | (bits >> 50U), bits & 0xFFFF'FFFF'FFFFU);
}

}  // namespace pawl::detail
