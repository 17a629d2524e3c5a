// Deployments and process definitions.

#include <fmt/core.h>

#include "codec/json.hpp"
#include "core/nullable.hpp"
#include "ops/work/process_actions.hpp"
#include "server/engine_rest/instance_json.hpp"
#include "server/engine_rest/listing.hpp"

namespace pawl::detail {
namespace {

// The Modeler asks for it to choose the features that it offers.
RestAnswer get_version(const RestCall& /*call*/) { return json_reply(R"({"version":"7.24.0"})"); }
RestAnswer get_engines(const RestCall& /*call*/) { return json_reply(R"([{"name":"default"}])"); }

Result<Deployment> deployment_in(const HttpRequest& request) {
  if (!request.form) return fatal("a deployment is sent as multipart/form-data");
  Deployment deployment{.filter_duplicates = false};
  for (const auto& [name, file, content] : *request.form) {
    if (file) {
      deployment.resources.push_back({*file, content});
    } else if (name == "deployment-name") {
      deployment.name = content;
    } else if (name == "deployment-source") {
      deployment.source = content;
    } else if (name == "enable-duplicate-filtering" || name == "deploy-changed-only") {
      deployment.filter_duplicates |= content == "true";
      deployment.changed_only |= content == "true" && name == "deploy-changed-only";
    } else if (!content.empty()) {
      return fatal(fmt::format("Pawl does not support \"{}\"; a file's part needs a filename", name));
    }
  }
  return deployment;
}

RestAnswer post_deployment(const RestCall& call) {
  const Result<Deployed> deployed = deploy_resources(call.desk, PAWL_TRY(deployment_in(call.request)));
  if (!deployed && deployed.error().outcome != Outcome::unavailable) {
    return rest_error(400, "ParseException",
                      "ENGINE-09005 Could not parse BPMN process. Errors: \n* " + deployed.error().text());
  }
  const std::string id = PAWL_TRY(deployed).id;
  return call.desk.transact(Access::read, [&](Tx& tx) -> RestAnswer {
    JsonObject definitions;
    for (const std::string& one : PAWL_TRY(tx.texts("SELECT id FROM pawl_definitions WHERE deployment = $1", {id})))
      definitions.add_json(one, PAWL_TRY(read_one(call.desk, tx, definition_listing, one)).text());
    JsonObject object = PAWL_TRY(read_one(call.desk, tx, deployment_listing, id));
    return json_reply(
        object.add_json("deployedProcessDefinitions", deployed->is_new ? definitions.text() : "null").text());
  });
}

// That of the path, or the latest of its key.
Result<std::string> definition_id(const RestCall& call) {
  if (!rest_path(call.request).starts_with("/process-definition/key/")) return call.names[0];
  return PAWL_TRY(call.desk.transact(Access::read, [&](Tx& tx) { return find_definition(tx, {.key = call.names[0]}); }))
      ->id;
}

RestAnswer get_definition(const RestCall& call) {
  return json_reply(PAWL_TRY(read_one(call.desk, definition_listing, PAWL_TRY(definition_id(call)))).text());
}

RestAnswer get_xml(const RestCall& call) {
  const std::string id = PAWL_TRY(definition_id(call));
  const Resource resource = PAWL_TRY(call.desk.transact(Access::read, [&id](Tx& tx) { return resource_of(tx, id); }));
  return json_reply(JsonObject{}.add("id", id).add("bpmn20Xml", resource.content).text());
}

template <bool by_key>
RestAnswer post_start(const RestCall& call) {
  PAWL_TRY(call.body.refuse({"startInstructions", "caseInstanceId"}));
  StartChoice choice{.business_key = call.body.text("businessKey"),
                     .variables = PAWL_TRY(call.body.variables("variables"))};
  (by_key ? choice.key : choice.id) = call.names[0];
  const StepResult started = PAWL_TRY(start_process(call.desk, choice, Caller::application));
  JsonObject object = instance_json(started);
  if (call.body.flag("withVariablesInReturn")) object.add_json("variables", rest_json(started.variables));
  return json_reply(object.text());
}

RestAnswer put_definition_suspended(const RestCall& call) {
  PAWL_TRY(call.body.refuse({"executionDate"}));
  return no_content_after(set_definition_suspended(call.desk, PAWL_TRY(definition_id(call)),
                                                   call.body.flag("suspended"),
                                                   call.body.flag("includeProcessInstances")));
}

}  // namespace

std::span<const RestRoute> definition_routes() {
  static constexpr std::array routes{
      RestRoute{"GET", "/version", get_version},
      RestRoute{"GET", "/engine", get_engines},
      RestRoute{"GET", "/deployment", get_list<deployment_listing>, "*"},
      RestRoute{"GET", "/deployment/count", get_count<deployment_listing>, "*"},
      RestRoute{"GET", "/deployment/{}", get_one<deployment_listing>},
      RestRoute{"POST", "/deployment/create", post_deployment},
      RestRoute{"GET", "/process-definition", get_list<definition_listing>, "*"},
      RestRoute{"GET", "/process-definition/count", get_count<definition_listing>, "*"},
      RestRoute{"GET", "/process-definition/key/{}", get_definition},
      RestRoute{"GET", "/process-definition/key/{}/xml", get_xml},
      RestRoute{"POST", "/process-definition/key/{}/start", post_start<true>},
      RestRoute{"PUT", "/process-definition/key/{}/suspended", put_definition_suspended},
      RestRoute{"GET", "/process-definition/{}", get_definition},
      RestRoute{"GET", "/process-definition/{}/xml", get_xml},
      RestRoute{"POST", "/process-definition/{}/start", post_start<false>},
      RestRoute{"PUT", "/process-definition/{}/suspended", put_definition_suspended},
  };
  return routes;
}

}  // namespace pawl::detail
