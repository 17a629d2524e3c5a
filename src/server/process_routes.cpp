#include "ops/disclosure.hpp"
#include "ops/forms.hpp"
#include "ops/work/process_actions.hpp"
#include "ops/work/process_queries.hpp"
#include "server/routes.hpp"

namespace pawl::detail {
namespace {

Answer get_processes(const ApiCall& call) { return list_json(rows_json(PAWL_TRY(list_definitions(call.desk)))); }
Answer get_process(const ApiCall& call) { return PAWL_TRY(describe_definition(call.desk, call.name)).text(); }

Answer get_instances(const ApiCall& call) {
  const Arguments& given = call.arguments;
  const InstancePage page = PAWL_TRY(list_instances(call.desk, {.definition = given.text("definition"),
                                                                .business_key = given.text("business_key"),
                                                                .state = given.text("state"),
                                                                .activity = given.text("activity"),
                                                                .incident = given.flag("incident"),
                                                                .below = given.number("after").value_or(INT64_MAX),
                                                                .limit = call.limit()}));
  return list_json(rows_json(page.table), page.next);
}

Answer get_instance(const ApiCall& call) { return PAWL_TRY(describe_instance(call.desk, call.name)).json().text(); }
Answer post_instance_payload(const ApiCall& call) { return PAWL_TRY(disclose_variables(call.desk, call.name)).text(); }

Answer post_variables(const ApiCall& call) {
  if (call.arguments.tree("variables").children.empty()) return fatal(R"(say which "variables" to set)");
  const Modify change{.instance = call.name,
                      .variables = PAWL_TRY(variables_from_plain(call.arguments.tree("variables")))};
  return deed_json(set_variables(call.desk, change));
}

Answer post_instance_cancel(const ApiCall& call) { return deed_json(cancel_instance(call.desk, call.name)); }

template <bool suspended>
Answer post_instance_suspension(const ApiCall& call) {
  return deed_json(set_instance_suspended(call.desk, call.name, suspended));
}

}  // namespace

std::span<const Route> process_routes() {
  static constexpr std::array routes{
      Route{"GET", "/api/processes", "", get_processes},
      Route{"GET", "/api/processes/{}", "", get_process},
      Route{"GET", "/api/instances", "definition business_key state activity incident limit after", get_instances},
      Route{"GET", "/api/instances/{}", "", get_instance},
      Route{"POST", "/api/instances/{}/payload", "", post_instance_payload},
      Route{"POST", "/api/instances/{}/set", "variables", post_variables},
      Route{"POST", "/api/instances/{}/cancel", "", post_instance_cancel},
      Route{"POST", "/api/instances/{}/suspend", "", post_instance_suspension<true>},
      Route{"POST", "/api/instances/{}/resume", "", post_instance_suspension<false>},
  };
  return routes;
}

}  // namespace pawl::detail
