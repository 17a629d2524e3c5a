// Instances, their variables and their history, messages and user tasks.

#include <fmt/core.h>

#include "core/text.hpp"
#include "ops/work/process_actions.hpp"
#include "ops/work/process_queries.hpp"
#include "server/engine_rest/instance_json.hpp"
#include "server/engine_rest/listing.hpp"

namespace pawl::detail {
namespace {

Variables as_asked(const RestCall& call, Variables variables) {
  const bool raw = call.query("deserializeValues") == "false" || call.query("deserializeValue") == "false";
  return raw ? std::move(variables) : deserialised(std::move(variables));
}

Result<Family> family_named(const RestCall& call, const std::string& instance) {
  return PAWL_TRY(call.desk.transact(Access::read, [&](Tx& tx) { return read_family_of(tx, instance); })).family;
}

RestAnswer delete_instance(const RestCall& call) {
  const Result<Deed> cancelled = cancel_instance(call.desk, call.names[0]);
  if (!cancelled && is_missing(cancelled.error()) && call.query("failIfNotExists") == "false") return no_content();
  return no_content_after(cancelled);
}

RestAnswer put_instance_suspended(const RestCall& call) {
  return no_content_after(set_instance_suspended(call.desk, call.names[0], call.body.flag("suspended")));
}

RestAnswer get_variables(const RestCall& call) {
  const Family family = PAWL_TRY(family_named(call, call.names[0]));
  const Variables variables = as_asked(call, family.instance(call.names[0])->variables);
  if (call.names.size() == 1) return json_reply(rest_json(variables));
  if (!variables.contains(call.names[1])) return missing(fmt::format("variable \"{}\"", printable(call.names[1])));
  return json_reply(rest_json(variables.at(call.names[1])));
}

RestAnswer post_modifications(const RestCall& call) {
  const Variables variables = PAWL_TRY(call.body.variables("modifications"));
  return no_content_after(set_variables(call.desk, {call.names[0], variables, call.body.texts("deletions")}));
}

RestAnswer put_variable(const RestCall& call) {
  const Result<Variable> variable = variable_from_rest(call.tree);
  if (!variable) return fatal(variable.error().text());
  return no_content_after(
      set_variables(call.desk, {.instance = call.names[0], .variables = {{call.names[1], *variable}}}));
}

RestAnswer delete_variable(const RestCall& call) {
  return no_content_after(set_variables(call.desk, {.instance = call.names[0], .deletions = {call.names[1]}}));
}

RestAnswer get_activity_instances(const RestCall& call) {
  const std::string& id = call.names[0];
  const Family family = PAWL_TRY(family_named(call, id));
  const std::string& definition = family.instance(id)->definition;
  const auto node = [&](const std::string& own_id, const std::string& activity,
                        const std::vector<std::string>& children) {
    JsonObject object;
    object.add("id", own_id).add("parentActivityInstanceId", own_id == id ? Value{} : id).add("activityId", activity);
    object.add("processInstanceId", id).add("processDefinitionId", definition);
    return object.add_json("childActivityInstances", json_array(children))
        .add_json("childTransitionInstances", "[]")
        .text();
  };
  std::vector<std::string> children;
  for (const std::string& activity : family.active_activities(id))
    children.push_back(node(fmt::format("{}:{}", activity, children.size()), activity, {}));
  return json_reply(node(id, definition, children));
}

Result<InstanceDetail> instance_asked_for(const RestCall& call) {
  const std::optional<std::string> id = call.query("processInstanceId");
  if (!id) return fatal(R"(Pawl needs a "processInstanceId" on this route)");
  const Result<InstanceDetail> detail = describe_instance(call.desk, *id);
  return !detail && is_missing(detail.error()) ? InstanceDetail{} : detail;
}

RestAnswer get_activity_history(const RestCall& call) {
  const std::string order = call.query("sortBy").value_or("startTime");
  if ((order != "startTime" && order != "occurrence") || call.query("sortOrder") == "desc")
    return fatal("Pawl gives these only in the order in which they began");
  const InstanceDetail detail = PAWL_TRY(instance_asked_for(call));
  std::vector<std::pair<const PassageAt*, const PassageAt*>> visits;
  std::multimap<std::string, std::size_t> open;
  for (const PassageAt& one : detail.history) {
    if (one.passage.event == "start") {
      open.emplace(one.passage.activity, visits.size());
      visits.emplace_back(&one, nullptr);
    } else if (const auto first = open.lower_bound(one.passage.activity);
               first != open.end() && first->first == one.passage.activity) {
      visits[open.extract(first).mapped()].second = &one;
    }
  }
  std::vector<std::string> items;
  for (const auto& [start, end] : visits) {
    JsonObject object;
    object.add("id", fmt::format("{}:{}", start->passage.activity, items.size()))
        .add("activityId", start->passage.activity);
    object.add("activityType", start->passage.type).add("processInstanceId", call.query("processInstanceId"));
    object.add("startTime", camunda_date(start->time))
        .add("endTime", end != nullptr ? camunda_date(end->time) : Value{});
    items.push_back(object.add("canceled", end != nullptr && end->passage.event == "cancel").text());
  }
  return json_reply(json_array(items));
}

RestAnswer get_variable_history(const RestCall& call) {
  std::vector<std::string> items;
  for (const auto& [name, variable] : as_asked(call, PAWL_TRY(instance_asked_for(call)).variables)) {
    if (call.query("variableName").value_or(name) != name) continue;
    JsonObject object;
    object.add("name", name).add("processInstanceId", call.query("processInstanceId")).add("type", variable.type);
    object.add_json("valueInfo", variable.info.kind == JsonTree::Kind::null ? "{}" : variable.info.json());
    items.push_back(object.add_json("value", variable.value.json()).text());
  }
  return json_reply(json_array(items));
}

RestAnswer post_message(const RestCall& call) {
  const RestBody& body = call.body;
  PAWL_TRY(body.refuse({"tenantId", "processVariablesToTriggeredScope"}));
  Correlation correlation{.instance = body.text("processInstanceId"), .all = body.flag("all")};
  correlation.message = PAWL_TRY(body.required("messageName"));
  if (body.has("businessKey")) correlation.business_key = body.text("businessKey");
  correlation.keys = PAWL_TRY(body.variables("correlationKeys"));
  correlation.local_keys = PAWL_TRY(body.variables("localCorrelationKeys"));
  correlation.variables = PAWL_TRY(body.variables("processVariables"));
  correlation.local = PAWL_TRY(body.variables("processVariablesLocal"));
  std::vector<std::string> items;
  for (const auto& [result, started] : PAWL_TRY(send_message(call.desk, correlation, Caller::application))) {
    const JsonObject execution =
        JsonObject{}.add("id", result.id).add("processInstanceId", result.id).add("ended", result.ended);
    JsonObject object;
    object.add("resultType", started ? "ProcessDefinition" : "Execution");
    object.add_json("execution", started ? "null" : execution.text());
    object.add_json("processInstance", started ? instance_json(result).text() : "null");
    if (body.flag("variablesInResultEnabled")) object.add_json("variables", rest_json(result.variables));
    items.push_back(object.text());
  }
  return body.flag("resultEnabled") ? json_reply(json_array(items)) : no_content();
}

// A user task's id is ROOT_WAIT.
std::pair<std::string, std::int64_t> user_task_named(const RestCall& call) {
  const std::string& id = call.names[0];
  return {id.substr(0, id.find('_')), Value{id.substr(id.find('_') + 1)}.integer()};
}

RestAnswer post_user_task_complete(const RestCall& call) {
  const auto [root, wait] = user_task_named(call);
  const Resume resume{.wait = wait, .variables = PAWL_TRY(call.body.variables("variables"))};
  const StepResult result = PAWL_TRY(end_user_task(call.desk, root, wait, resume, Caller::application));
  return call.body.flag("withVariablesInReturn") ? json_reply(rest_json(result.variables)) : no_content();
}

RestAnswer post_user_task_error(const RestCall& call) {
  const auto [root, wait] = user_task_named(call);
  ThrowError error{
      .wait = wait, .code = PAWL_TRY(call.body.required("errorCode")), .message = call.body.text("errorMessage")};
  error.variables = PAWL_TRY(call.body.variables("variables"));
  return no_content_after(end_user_task(call.desk, root, wait, error, Caller::application));
}

RestAnswer get_user_task_variables(const RestCall& call) {
  const auto [root, number] = user_task_named(call);
  const Family family = PAWL_TRY(family_named(call, root));
  const Wait* wait = family.wait(number);
  if (wait == nullptr || wait->kind != Wait::Kind::user) return missing("such user task");
  return json_reply(rest_json(as_asked(call, family.visible_at(*wait))));
}

}  // namespace

std::span<const RestRoute> instance_routes() {
  static constexpr std::array routes{
      RestRoute{"GET", "/process-instance", get_list<instance_listing>, "*"},
      RestRoute{"GET", "/process-instance/count", get_count<instance_listing>, "*"},
      RestRoute{"GET", "/process-instance/{}", get_one<instance_listing>},
      RestRoute{"DELETE", "/process-instance/{}", delete_instance, " failIfNotExists skipCustomListeners "},
      RestRoute{"PUT", "/process-instance/{}/suspended", put_instance_suspended},
      RestRoute{"GET", "/process-instance/{}/activity-instances", get_activity_instances},
      RestRoute{"GET", "/process-instance/{}/variables", get_variables, " deserializeValues "},
      RestRoute{"POST", "/process-instance/{}/variables", post_modifications},
      RestRoute{"GET", "/process-instance/{}/variables/{}", get_variables, " deserializeValue "},
      RestRoute{"PUT", "/process-instance/{}/variables/{}", put_variable},
      RestRoute{"DELETE", "/process-instance/{}/variables/{}", delete_variable},
      RestRoute{"GET", "/history/process-instance", get_list<ended_instance_listing>, "*"},
      RestRoute{"GET", "/history/process-instance/count", get_count<ended_instance_listing>, "*"},
      RestRoute{"GET", "/history/process-instance/{}", get_one<ended_instance_listing>},
      RestRoute{"GET", "/history/activity-instance", get_activity_history, " processInstanceId sortBy sortOrder "},
      RestRoute{"GET", "/history/variable-instance", get_variable_history,
                " processInstanceId variableName deserializeValues "},
      RestRoute{"POST", "/message", post_message},
      RestRoute{"GET", "/task", get_list<user_task_listing>, "*"},
      RestRoute{"GET", "/task/count", get_count<user_task_listing>, "*"},
      RestRoute{"GET", "/task/{}", get_one<user_task_listing>},
      RestRoute{"GET", "/task/{}/variables", get_user_task_variables, " deserializeValues "},
      RestRoute{"POST", "/task/{}/complete", post_user_task_complete},
      RestRoute{"POST", "/task/{}/bpmnError", post_user_task_error},
  };
  return routes;
}

}  // namespace pawl::detail
