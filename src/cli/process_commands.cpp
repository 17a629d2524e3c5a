#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "io/file.hpp"
#include "ops/work/process_actions.hpp"
#include "ops/work/process_queries.hpp"

namespace pawl::detail {
namespace {

Result<Variables> variables_of(const Invocation& invocation) {
  const Result<JsonTree> tree = JsonTree::parse(invocation.process.variables);
  if (tree && tree->kind == JsonTree::Kind::object) return variables_from_plain(*tree);
  return fatal(R"(the variables must be a JSON object; in a shell, put it in single quotes: '{"amount":17}')");
}

Result<Exit> tell_deed(const Invocation& invocation, const Result<Deed>& deed) {
  const auto [action, target, detail] = PAWL_TRY(deed);
  if (invocation.json) {
    print_json(JsonObject{}.add("action", action).add("id", target).add("detail", detail));
  } else {
    fmt::print("{}: {}\n", target, printable(detail));
  }
  return Exit::fine;
}

Result<Exit> suspend_or_resume(const Invocation& invocation, bool suspended) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  return tell_deed(invocation, set_instance_suspended(desk, invocation.process.instance, suspended));
}

}  // namespace

Result<Exit> process_check_command(const Invocation& invocation) {
  bool sound = true;
  for (const std::string& file : invocation.process.files) {
    ParsedBpmn parsed = parse_bpmn(PAWL_TRY(read_named_file(file, resource_size_max)));
    if (parsed.problems.empty() && parsed.processes.empty())
      parsed.problems.push_back({.line = 1, .message = "it has no executable process"});
    sound &= parsed.problems.empty();
    for (const ModelProblem& problem : parsed.problems) {
      JsonObject object;
      object.add("file", file)
          .add("line", problem.line)
          .add("element", or_null(problem.element))
          .add("message", problem.message);
      fmt::print("{}\n", invocation.json ? object.text() : problem_text(file, problem));
    }
    if (parsed.problems.empty() && !invocation.json) fmt::print("{} can be run.\n", printable(file));
  }
  return sound ? Exit::fine : Exit::misused;
}

Result<Exit> process_deploy_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  Table table{.columns = {"id", "key", "version", "name", "new"}};
  for (const Deployment& deployment : PAWL_TRY(read_deployments(".", invocation.process.files))) {
    const Deployed deployed = PAWL_TRY(deploy_resources(desk, deployment));
    for (const Values& row : PAWL_TRY(list_definitions(desk, "", deployed.id)).rows)
      table.rows.push_back({row[0], row[1], row[2], row[3], deployed.is_new});
  }
  print_table(table, invocation.json);
  return Exit::fine;
}

Result<Exit> process_start_command(const Invocation& invocation) {
  const ProcessArguments& given = invocation.process;
  const StartChoice choice{
      .key = given.name, .business_key = given.business_key, .variables = PAWL_TRY(variables_of(invocation))};
  Desk desk = PAWL_TRY(desk_for(invocation));
  const StepResult started = PAWL_TRY(start_process(desk, choice, Caller::an_operator));
  JsonObject object;
  object.add("id", started.id).add("definition", started.definition).add("business_key", or_null(started.business_key));
  if (invocation.json) print_json(object.add("ended", started.ended));
  if (!invocation.json) fmt::print("Started {}{}.\n", started.id, started.ended ? ", which has ended already" : "");
  return Exit::fine;
}

Result<Exit> process_message_command(const Invocation& invocation) {
  const ProcessArguments& given = invocation.process;
  Correlation correlation{
      .message = given.name, .instance = given.instance, .variables = PAWL_TRY(variables_of(invocation))};
  if (!given.business_key.empty()) correlation.business_key = given.business_key;
  Desk desk = PAWL_TRY(desk_for(invocation));
  const auto [result, started] = PAWL_TRY(send_message(desk, correlation, Caller::an_operator)).at(0);
  if (invocation.json) print_json(JsonObject{}.add("id", result.id).add("started", started));
  if (!invocation.json) fmt::print("{} {}.\n", started ? "Started" : "Sent it to", result.id);
  return Exit::fine;
}

Result<Exit> process_list_command(const Invocation& invocation) {
  const ProcessArguments& given = invocation.process;
  Desk desk = PAWL_TRY(desk_for(invocation));
  const InstanceFilter filter{.key = given.name,
                              .business_key = given.business_key,
                              .state = given.state,
                              .limit = invocation.limit > 0 ? invocation.limit : INT64_MAX};
  const Table all = PAWL_TRY(list_instances(desk, filter)).table;
  Table brief{.columns = {"id", "key", "version", "business key", "state", "started"}};
  for (const Values& row : all.rows) brief.rows.push_back({row[0], row[1], row[2], row[4].text(), row[5], row[7]});
  if (invocation.json || !all.rows.empty()) print_table(invocation.json ? all : brief, invocation.json);
  if (!invocation.json && all.rows.empty()) fmt::print(stderr, "No process instances.\n");
  return Exit::fine;
}

Result<Exit> process_show_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const InstanceDetail detail = PAWL_TRY(describe_instance(desk, invocation.process.instance));
  const std::string variables = plain_json(detail.variables);
  if (invocation.json) {
    print_json(detail.json().add_json("variables", variables));
    return Exit::fine;
  }
  for (std::size_t i = 0; const Value& value : detail.summary.rows.at(0)) {
    if (const std::string& name = detail.summary.columns[i++]; !value.is_null())
      fmt::print("{:<14} {}\n", name, printable(value.text()));
  }
  if (!detail.activities.empty()) fmt::print("{:<14} {}\n", "at", printable(join(detail.activities)));
  fmt::print("{:<14} {}\n\n", "variables", printable(variables, SIZE_MAX));
  Table history{.columns = {"time", "event", "activity", "type"}};
  for (const auto& [time, passage] : detail.history)
    history.rows.push_back({timestamp_text(time), passage.event, passage.activity, passage.type});
  print_tables({history, detail.waits, detail.called});
  return Exit::fine;
}

Result<Exit> process_set_command(const Invocation& invocation) {
  const Modify change{invocation.process.instance, PAWL_TRY(variables_of(invocation)), invocation.process.unset};
  if (change.variables.empty() && change.deletions.empty())
    return fatal("say what to change: a JSON object, or --unset");
  Desk desk = PAWL_TRY(desk_for(invocation));
  return tell_deed(invocation, set_variables(desk, change));
}

Result<Exit> process_complete_command(const Invocation& invocation) {
  const ProcessArguments& given = invocation.process;
  const Variables variables = PAWL_TRY(variables_of(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  for (const Values& wait : PAWL_TRY(describe_instance(desk, given.instance)).waits.rows) {
    if (wait[1].text() != "user" || wait[2].text() != given.name) continue;
    const Resume resume{.wait = wait[0].integer(), .variables = variables};
    PAWL_TRY(end_user_task(desk, root_of(given.instance), resume.wait, resume, Caller::an_operator));
    return tell_deed(invocation, Deed{"process complete", given.instance, "completed " + given.name});
  }
  return fatal(fmt::format("there is no open user task \"{}\"; see `pawl process show {}`", printable(given.name),
                           given.instance));
}

Result<Exit> process_cancel_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  PAWL_TRY(confirm(invocation,
                   fmt::format("end {} and the instances that it has called, for good", invocation.process.instance)));
  return tell_deed(invocation, cancel_instance(desk, invocation.process.instance));
}

Result<Exit> process_suspend_command(const Invocation& invocation) { return suspend_or_resume(invocation, true); }
Result<Exit> process_resume_command(const Invocation& invocation) { return suspend_or_resume(invocation, false); }

}  // namespace pawl::detail
