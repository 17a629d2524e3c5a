#include <algorithm>
#include <array>

#include "server/engine_rest/listing.hpp"

namespace pawl::detail {
namespace {

template <std::size_t... sizes>
constexpr auto together(const std::array<ListFilter, sizes>&... parts) {
  std::array<ListFilter, (sizes + ...)> all{};
  std::size_t at = 0;
  ((std::ranges::copy(parts, all.begin() + at), at += sizes), ...);
  return all;
}

// Of whatever has a definition `d`.
constexpr auto by_definition = std::to_array<ListFilter>({{"processDefinitionId", "d.id = {}"},
                                                          {"processDefinitionKey", "d.key = {}"},
                                                          {"processDefinitionKeyIn", "d.key IN ({})"}});

// Of a job or a wait `w`.
constexpr auto by_instance = std::to_array<ListFilter>({
    {"processInstanceId", "w.instance = {0} AND w.family = substr({0}, 1, 36)"},
    {"processInstanceIdIn", "w.instance IN ({})"},
    {"activityId", "w.activity = {}"},
});

constexpr auto by_job_state = std::to_array<ListFilter>({{"withRetriesLeft", "w.state <> 'dead'"},
                                                         {"noRetriesLeft", "w.state = 'dead'"},
                                                         {"active", "w.suspended = 0"},
                                                         {"suspended", "w.suspended = 1"}});

constexpr auto deployment_filters = std::to_array<ListFilter>(
    {{"id", "p.id = {}"}, {"name", "p.name = {}"}, {"nameLike", "p.name LIKE {}"}, {"source", "p.source = {}"}});

constexpr auto definition_filters = std::to_array<ListFilter>({{"processDefinitionId", "d.id = {}"},
                                                               {"key", "d.key = {}"},
                                                               {"keysIn", "d.key IN ({})"},
                                                               {"keyLike", "d.key LIKE {}"},
                                                               {"name", "d.name = {}"},
                                                               {"nameLike", "d.name LIKE {}"},
                                                               {"version", "CAST(d.version AS text) = {}"},
                                                               {"versionTag", "d.version_tag = {}"},
                                                               {"deploymentId", "d.deployment = {}"},
                                                               {"latestVersion", "d.latest = 1"},
                                                               {"active", "d.suspended = 0"},
                                                               {"suspended", "d.suspended = 1"}});

constexpr auto instance_filters =
    together(by_definition,
             std::to_array<ListFilter>(
                 {{"processInstanceIds", "i.id IN ({})"},
                  {"businessKey", "i.business_key = {}"},
                  {"businessKeyLike", "i.business_key LIKE {}"},
                  {"superProcessInstance", "i.parent = {}"},
                  {"rootProcessInstances", "i.parent IS NULL"},
                  {"active", "i.state = 'active'"},
                  {"suspended", "i.state = 'suspended'"},
                  {"withIncident", "i.id IN (SELECT instance FROM pawl_work WHERE class <> '' AND state = 'dead')"}}));

constexpr auto ended_instance_filters =
    together(by_definition, std::to_array<ListFilter>({{"processInstanceId", "i.id = {}"},
                                                       {"processInstanceBusinessKey", "i.business_key = {}"},
                                                       {"superProcessInstanceId", "i.parent = {}"},
                                                       {"finished", "i.ended_at IS NOT NULL"},
                                                       {"unfinished", "i.ended_at IS NULL"},
                                                       {"completed", "i.state = 'completed'"}}));

constexpr auto user_task_filters = together(
    by_definition, by_instance,
    std::to_array<ListFilter>(
        {{"taskDefinitionKey", "w.activity = {}"},
         {"processInstanceBusinessKey", "w.business_key = {}"},
         {"name", "w.name = {}"},
         {"assignee", "w.assignee = {}"},
         {"assigned", "w.assignee IS NOT NULL"},
         {"unassigned", "w.assignee IS NULL"},
         {"candidateGroup",
          "w.assignee IS NULL AND replace(w.candidates, '\ngroup ' || {} || '\n', '') <> w.candidates"},
         {"candidateUser", "w.assignee IS NULL AND replace(w.candidates, '\nuser ' || {} || '\n', '') <> w.candidates"},
         {"active", "i.state = 'active'"},
         {"suspended", "i.state = 'suspended'"}}));

constexpr auto external_task_filters = together(
    by_definition, by_instance, by_job_state,
    std::to_array<ListFilter>(
        {{"externalTaskId", "CAST(w.id AS text) = {}"},
         {"topicName", "w.pipeline = 'job:external:' || {}"},
         {"workerId", "w.worker = {}"},
         {"locked", "(w.state = 'leased' AND w.lease_end > {now}) OR (w.state = 'timer' AND w.run_at > {now})"},
         {"notLocked",
          "NOT ((w.state = 'leased' AND w.lease_end > {now}) OR (w.state = 'timer' AND w.run_at > {now}))"}}));

constexpr auto job_filters =
    together(by_definition, by_instance, by_job_state,
             std::to_array<ListFilter>({{"jobId", "CAST(w.id AS text) = {}"},
                                        {"jobDefinitionId", "w.job_definition = {}"},
                                        {"withException", "w.reason IS NOT NULL"},
                                        {"executable", "w.state NOT IN ('dead', 'suspended') AND w.run_at <= {now}"},
                                        {"timers", "j.type LIKE 'timer%'"},
                                        {"messages", "coalesce(j.type, '') NOT LIKE 'timer%'"}}));

constexpr auto job_definition_filters =
    together(by_definition, std::to_array<ListFilter>({{"jobDefinitionId", "j.id = {}"},
                                                       {"activityIdIn", "j.activity IN ({})"},
                                                       {"jobType", "j.type = {}"},
                                                       {"active", "j.suspended = 0"},
                                                       {"suspended", "j.suspended = 1"},
                                                       {"withOverridingJobPriority", "j.priority IS NOT NULL"}}));

constexpr auto incident_filters =
    together(by_definition, by_instance,
             std::to_array<ListFilter>(
                 {{"incidentId", "CAST(w.id AS text) = {}"},
                  {"configuration", "CAST(w.id AS text) = {}"},
                  {"incidentType",
                   "CASE WHEN w.pipeline LIKE 'job:external:%' THEN 'failedExternalTask' ELSE 'failedJob' END = {}"}}));

}  // namespace

constexpr Listing deployment_listing{
    .noun = "deployment",
    .columns = R"(p.id AS "id", p.name AS "name", p.source AS "source", p.deployed_at AS "deploymentTime@")",
    .from = "pawl_deployments AS p WHERE true",
    .order = "p.deployed_at",
    .by_id = "p.id = {}",
    .filters = deployment_filters};

constexpr Listing definition_listing{.noun = "process definition",
                                     .columns = R"(
      d.id AS "id", d.key AS "key", d.category AS "category", d.name AS "name", d.version AS "version",
      d.resource AS "resource", d.deployment AS "deploymentId", d.suspended AS "suspended?",
      d.version_tag AS "versionTag", 1 AS "startableInTasklist?")",
                                     .from = "pawl_definitions AS d WHERE true",
                                     .order = "d.key, d.version",
                                     .by_id = "d.id = {}",
                                     .filters = definition_filters};

constexpr Listing instance_listing{
    .noun = "running process instance",
    .columns = R"(
      i.id AS "id", d.id AS "definitionId", d.key AS "definitionKey", i.business_key AS "businessKey", 0 AS "ended?",
      i.state = 'suspended' AS "suspended?")",
    .from = "pawl_instances AS i JOIN pawl_definitions AS d ON d.id = i.definition WHERE i.ended_at IS NULL",
    .order = "i.number",
    .by_id = "i.id = {}",
    .filters = instance_filters};

constexpr Listing ended_instance_listing{
    .noun = "process instance",
    .columns = R"(
      i.id AS "id", i.business_key AS "businessKey", d.id AS "processDefinitionId", d.key AS "processDefinitionKey",
      d.name AS "processDefinitionName", d.version AS "processDefinitionVersion", i.started_at AS "startTime@",
      i.ended_at AS "endTime@", (i.ended_at - i.started_at) / 1000 AS "durationInMillis",
      substr(i.id, 1, 36) AS "rootProcessInstanceId", i.parent AS "superProcessInstanceId",
      CASE WHEN i.state <> 'cancelled' THEN upper(i.state) WHEN i.reason = 'cancelled on request'
           THEN 'EXTERNALLY_TERMINATED' ELSE 'INTERNALLY_TERMINATED' END AS "state")",
    .from = "pawl_instances AS i JOIN pawl_definitions AS d ON d.id = i.definition WHERE true",
    .order = "i.number",
    .by_id = "i.id = {}",
    .filters = ended_instance_filters};

constexpr Listing user_task_listing{.noun = "task",
                                    .columns = R"(
      w.family || '_' || w.wait AS "id", nullif(w.name, '') AS "name", w.assignee AS "assignee",
      w.created_at AS "created@", w.instance AS "executionId", w.priority AS "priority", d.id AS "processDefinitionId",
      w.instance AS "processInstanceId", w.activity AS "taskDefinitionKey", i.state = 'suspended' AS "suspended?",
      w.form_key AS "formKey", 'Created' AS "taskState")",
                                    .from = R"(
      pawl_waits AS w JOIN pawl_instances AS i ON i.id = w.instance JOIN pawl_definitions AS d ON d.id = w.definition
      WHERE w.kind = 'user')",
                                    .order = "w.created_at, w.family, w.wait",
                                    .by_id = "w.family = substr({0}, 1, 36) AND w.family || '_' || w.wait = {0}",
                                    .filters = user_task_filters};

constexpr Listing external_task_listing{.noun = "external task",
                                        .columns = R"(
      CAST(w.id AS text) AS "id", substr(w.pipeline, 14) AS "topicName", w.worker AS "workerId",
      w.activity AS "activityId", w.activity || ':' || w.id AS "activityInstanceId", w.instance AS "executionId",
      w.instance AS "processInstanceId", d.id AS "processDefinitionId", d.key AS "processDefinitionKey",
      d.version_tag AS "processDefinitionVersionTag", w.business_key AS "businessKey", w.priority AS "priority",
      w.created_at AS "createTime@", w.suspended AS "suspended?",
      CASE WHEN w.state = 'leased' THEN w.lease_end WHEN w.worker IS NOT NULL THEN w.run_at END AS "lockExpirationTime@",
      CASE WHEN w.state = 'dead' THEN 0 ELSE nullif(w.own_attempts, 0) END AS "retries",
      CASE WHEN w.own_attempts IS NOT NULL THEN w.reason END AS "errorMessage")",
                                        .from = R"(
      pawl_work AS w JOIN pawl_definitions AS d ON d.id = w.definition
      WHERE w.family IS NOT NULL AND w.pipeline LIKE 'job:external:%')",
                                        .order = "w.id",
                                        .by_id = "w.id = {}",
                                        .filters = external_task_filters};

constexpr Listing job_listing{.noun = "job",
                              .columns = R"(
      CAST(w.id AS text) AS "id", w.job_definition AS "jobDefinitionId", w.instance AS "processInstanceId",
      w.instance AS "executionId", d.id AS "processDefinitionId", d.key AS "processDefinitionKey",
      w.reason AS "exceptionMessage", CASE WHEN w.reason IS NOT NULL THEN w.activity END AS "failedActivityId",
      CASE WHEN w.state = 'dead' THEN 0 ELSE coalesce(w.own_attempts, {attempts}) - w.spent END AS "retries",
      CASE WHEN j.type LIKE 'timer%' OR w.run_at <> w.created_at THEN w.run_at END AS "dueDate@",
      w.suspended AS "suspended?", w.priority AS "priority", w.created_at AS "createTime@")",
                              .from = R"(
      pawl_work AS w JOIN pawl_definitions AS d ON d.id = w.definition
      LEFT JOIN pawl_job_definitions AS j ON j.id = w.job_definition
      WHERE w.family IS NOT NULL AND w.state <> 'done' AND w.pipeline NOT LIKE 'job:external:%')",
                              .order = "w.id",
                              .by_id = "w.id = {}",
                              .filters = job_filters};

constexpr Listing job_definition_listing{
    .noun = "job definition",
    .columns = R"(
      j.id AS "id", d.id AS "processDefinitionId", d.key AS "processDefinitionKey", j.type AS "jobType",
      j.configuration AS "jobConfiguration", j.activity AS "activityId", j.suspended AS "suspended?",
      j.priority AS "overridingJobPriority")",
    .from = "pawl_job_definitions AS j JOIN pawl_definitions AS d ON d.id = j.definition WHERE true",
    .order = "d.key, d.version, j.activity, j.id",
    .by_id = "j.id = {}",
    .filters = job_definition_filters};

constexpr Listing incident_listing{.noun = "incident",
                                   .columns = R"(
      CAST(w.id AS text) AS "id", d.id AS "processDefinitionId", w.instance AS "processInstanceId",
      w.instance AS "executionId", w.last_failed_at AS "incidentTimestamp@",
      CASE WHEN w.pipeline LIKE 'job:external:%' THEN 'failedExternalTask' ELSE 'failedJob' END AS "incidentType",
      w.activity AS "activityId", w.activity AS "failedActivityId", CAST(w.id AS text) AS "causeIncidentId",
      CAST(w.id AS text) AS "rootCauseIncidentId", CAST(w.id AS text) AS "configuration",
      w.reason AS "incidentMessage", w.job_definition AS "jobDefinitionId")",
                                   .from = R"(
      pawl_work AS w JOIN pawl_definitions AS d ON d.id = w.definition WHERE w.class <> '' AND w.state = 'dead')",
                                   .order = "w.id",
                                   .by_id = "w.id = {}",
                                   .filters = incident_filters};

}  // namespace pawl::detail
