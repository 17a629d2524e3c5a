#include <ranges>

#include "ops/forms.hpp"
#include "ops/monitoring/topology.hpp"
#include "ops/pipelines/pipeline_actions.hpp"
#include "server/assets.hpp"
#include "server/routes.hpp"

namespace pawl::detail {
namespace {

Answer get_session(const ApiCall& call) {
  const Settings& settings = call.desk.settings();
  JsonObject object;
  object.add("version", version()).add("role", call.role == Clearance::admin ? "admin" : "reader");
  object.add("store", is_postgres(settings.store) ? "postgresql" : "sqlite");
  return object.add("log", uses_kafka(settings) ? "kafka" : "store").add("redact", !settings.redact.empty()).text();
}

Answer get_openapi(const ApiCall& /*call*/) { return std::string{embedded_file("openapi.json")}; }
Answer get_status(const ApiCall& call) { return json_of(PAWL_TRY(call.census.recent())->status).text(); }
Answer get_history(const ApiCall& call) {
  PAWL_TRY(call.census.recent());
  return list_json(call.census.history());
}
Answer get_topology(const ApiCall& call) { return topology_of(call.desk.settings()).text(); }

Answer get_doctor(const ApiCall& call) {
  std::vector<std::string> items;
  for (const Finding& finding : diagnose(call.desk)) items.push_back(json_of(finding).text());
  return list_json(items);
}

Answer get_audit(const ApiCall& call) {
  const Table table =
      PAWL_TRY(read_audit(call.desk, call.limit() + 1, call.arguments.number("after").value_or(INT64_MAX)));
  std::vector<std::string> items;
  for (const Values& row : table.rows | std::views::reverse | std::views::take(call.limit()))
    items.push_back(row_json(table, row).text());
  return list_json(items, table.rows.size() > items.size() ? std::optional{table.rows[1][0].integer()} : std::nullopt);
}

Answer post_pause(const ApiCall& call) { return deed_json(set_paused(call.desk, call.name, true)); }
Answer post_resume(const ApiCall& call) { return deed_json(set_paused(call.desk, call.name, false)); }
Answer post_skip(const ApiCall& call) { return deed_json(skip_record(call.desk, call.name)); }

}  // namespace

std::span<const Route> overview_routes() {
  static constexpr std::array routes{
      Route{"GET", "/api/session", "", get_session},
      Route{"GET", "/api/openapi.json", "", get_openapi},
      Route{"GET", "/api/status", "", get_status},
      Route{"GET", "/api/history", "", get_history},
      Route{"GET", "/api/topology", "", get_topology},
      Route{"GET", "/api/doctor", "", get_doctor},
      Route{"GET", "/api/audit", "limit after", get_audit},
      Route{"POST", "/api/pipelines/{}/pause", "", post_pause},
      Route{"POST", "/api/pipelines/{}/resume", "", post_resume},
      Route{"POST", "/api/pipelines/{}/skip", "", post_skip},
  };
  return routes;
}

}  // namespace pawl::detail
