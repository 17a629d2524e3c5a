// Topics and views.

#include "ops/disclosure.hpp"
#include "ops/forms.hpp"
#include "server/routes.hpp"

namespace pawl::detail {
namespace {

PartitionId partition_in(const ApiCall& call) {
  return {.topic = call.name, .number = static_cast<int>(call.arguments.number("partition").value_or(0))};
}

Answer get_topics(const ApiCall& call) {
  const OpenLog opened = PAWL_TRY(open_topics(call.desk));
  std::vector<std::string> items;
  for (const auto& [name, partitions] : PAWL_TRY(opened.log->topics()))
    items.push_back(JsonObject{}.add("name", name).add("partitions", partitions).text());
  return list_json(items);
}

Answer get_topic(const ApiCall& call) {
  const OpenLog opened = PAWL_TRY(open_topics(call.desk));
  return json_of(PAWL_TRY(describe_topic(call.desk, *opened.log, call.name))).text();
}

Answer get_records(const ApiCall& call) {
  const OpenLog opened = PAWL_TRY(open_topics(call.desk));
  const PartitionId partition = partition_in(call);
  std::int64_t last = call.arguments.number("after").value_or(-1);
  std::vector<std::string> items;
  const bool more =
      PAWL_TRY(visit_records(*opened.log, partition, last + 1, call.limit(), [&](const LogRecord& record) {
        JsonObject item;
        item.add("partition", partition.number).add("offset", last = record.offset);
        item.add("time", to_value(record.time, Type::timestamp)).add("key", to_value(record.key, Type::text));
        items.push_back(item.add("size", record.value.is_null() ? Value{} : record.value.text().size()).text());
      }));
  return list_json(items, more ? std::optional{last} : std::nullopt);
}

Answer post_record_payload(const ApiCall& call) {
  const std::optional<std::int64_t> offset = call.arguments.number("offset");
  if (!offset) return fatal(R"(say which record, with "partition" and "offset")");
  return PAWL_TRY(disclose_record(call.desk, partition_in(call), *offset)).text();
}

Answer get_views(const ApiCall& call) {
  std::vector<std::string> items;
  for (const VersionStatus& version : PAWL_TRY(list_versions(call.desk))) items.push_back(json_of(version).text());
  return list_json(items);
}

Answer post_diff(const ApiCall& call) {
  const Arguments& given = call.arguments;
  const DiffChoice choice{.view = call.name,
                          .version = given.text("version"),
                          .against = given.text("against"),
                          .samples = given.number("samples").value_or(10),
                          .wait = given.duration("wait").value_or(Desk::usual_wait)};
  return json_of(call.name, PAWL_TRY(disclose_diff(call.desk, choice))).text();
}

Answer post_switch(const ApiCall& call) {
  const Arguments& given = call.arguments;
  if (given.text("version").empty()) return fatal(R"(say which "version" is to serve)");
  return deed_json(switch_view(call.desk, {.view = call.name,
                                           .version = given.text("version"),
                                           .force = given.flag("force"),
                                           .change_columns = given.flag("change_columns"),
                                           .wait = given.duration("wait").value_or(Desk::usual_wait)}));
}

}  // namespace

std::span<const Route> log_routes() {
  static constexpr std::array routes{
      Route{"GET", "/api/topics", "", get_topics},
      Route{"GET", "/api/topics/{}", "", get_topic},
      Route{"GET", "/api/topics/{}/records", "partition limit after", get_records},
      Route{"POST", "/api/topics/{}/payload", "partition offset", post_record_payload},
      Route{"GET", "/api/views", "", get_views},
      Route{"POST", "/api/views/{}/diff", "version against samples wait", post_diff, true},
      Route{"POST", "/api/views/{}/switch", "version force change_columns wait", post_switch, true},
  };
  return routes;
}

}  // namespace pawl::detail
