#include "ops/desk.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "engine/assembly.hpp"

namespace pawl::detail {

Desk::Desk(Settings settings, Actor actor)
    : settings_{std::move(settings)},
      actor_{std::move(actor)},
      store_{open_store(settings_, std::chrono::seconds{15})},
      connection_{store_->connect()} {}

const Pipeline* Desk::find(const std::string& name) const {
  const auto found = std::ranges::find(settings_.pipelines, name, &Pipeline::name);
  return found == settings_.pipelines.end() ? nullptr : &*found;
}

Failure Desk::unknown_pipeline(const std::string& name) const {
  std::vector<std::string> names;
  std::ranges::transform(settings_.pipelines, std::back_inserter(names), &Pipeline::name);
  std::string hint = did_you_mean(name, names);
  if (hint.empty() && !names.empty()) hint = "; there are " + join(names);
  return fatal(fmt::format("there is no pipeline \"{}\"{}", printable(name), hint));
}

Result<Table> read_store(Desk& desk, const std::string& sql) {
  return desk.transact(Access::read_only, [&sql](Tx& tx) { return tx.connection().query(sql, {}); });
}

}  // namespace pawl::detail
