#include <fmt/core.h>

#include "config/declarations.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Group view_members(View& view) {
  return {names("versions", view.versions,
                "Pipelines that read the same source into tables of their own. The first serves until a switch. "
                "Required."),
          names("key", view.key,
                "The columns by which `view diff` pairs rows. By default the primary key, or else the whole row.")};
}

}  // namespace

Setting views_setting(std::vector<View>& views) {
  View example;
  const auto add = [&views](const Node& node) -> Result<> {
    View view{.name = node.key};
    PAWL_TRY(read_group(node, view_members(view), fmt::format("view \"{}\"", printable(node.key))));
    views.push_back(std::move(view));
    return {};
  };
  return named("views", view_members(example), add, "Each is a database view that shows one version's table.");
}

}  // namespace pawl::detail
