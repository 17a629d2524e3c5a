#include "server/engine_rest/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "config/scalar.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t listed_max = 10'000;

struct ListQuery {
  Condition condition{};
  std::string order{};
  std::int64_t first = 0;
  std::optional<std::int64_t> most{};
};

// A task's lock may follow it.
std::int64_t job_number(const std::string& id) { return Value{id.substr(0, id.find('.'))}.integer(); }

Result<> add_filter(const Listing& listing, const std::string& name, const std::string& value, Condition& condition) {
  const auto filter = std::ranges::find(listing.filters, name, &ListFilter::name);
  if (name == "withoutTenantId") return {};  // Nothing has a tenant.
  if (filter == listing.filters.end()) {
    std::vector<std::string> known;
    for (const ListFilter& one : listing.filters) known.emplace_back(one.name);
    return fatal(
        fmt::format("Pawl does not support the filter \"{}\" here; it has {}", printable(name, 100), join(known)));
  }
  if (!filter->test.contains("{}") && !filter->test.contains("{0}")) {
    if (value != "true" && value != "false") return fatal(fmt::format("\"{}\" must be true or false", name));
    if (value == "true") condition.sql += fmt::format(" AND ({})", filter->test);
  } else if (name.ends_with("In") || name.ends_with("Ids")) {
    std::vector<std::string> values{""};
    for (const auto part : std::views::split(value, ',')) values.emplace_back(part.begin(), part.end());
    condition.add_any(filter->test, values);
  } else {
    condition.add(filter->test, printable(value));
  }
  return {};
}

// Camunda's keys are mostly the columns' names, some with the resource's in front.
Result<std::string> sort_column(const Listing& listing, const std::string& key) {
  for (const std::string_view prefix : {"", "job", "instance", "task", "incident"}) {
    if (!key.starts_with(prefix) || key.size() == prefix.size() || !std::ranges::all_of(key, is_letter)) continue;
    const std::string name = prefix.empty() ? key : lower(key.substr(prefix.size(), 1)) + key.substr(prefix.size() + 1);
    for (const std::string& column : {'"' + name + '"', '"' + name + "@\""}) {
      if (listing.columns.contains("AS " + column)) return column;
    }
  }
  return fatal(fmt::format("Pawl cannot sort these by \"{}\"", printable(key, 100)));
}

Result<ListQuery> list_query(const Listing& listing, const Headers& query) {
  ListQuery read{.order = std::string{listing.order}};
  std::string sort;
  bool descending = false;
  for (const auto& [name, value] : query) {
    if (name == "firstResult" || name == "maxResults") {
      const std::int64_t number = parse_number<std::int64_t>(value).value_or(-1);
      if (number < 0) return fatal(fmt::format("\"{}\" must be a whole number", name));
      if (name == "firstResult") read.first = number;
      if (name == "maxResults") read.most = number;
    } else if (name == "sortBy") {
      sort = PAWL_TRY(sort_column(listing, value));
    } else if (name == "sortOrder") {
      if (value != "asc" && value != "desc") return fatal(R"("sortOrder" must be asc or desc)");
      descending = value == "desc";
    } else {
      PAWL_TRY(add_filter(listing, name, value, read.condition));
    }
  }
  if (!sort.empty()) read.order = fmt::format("{}{}, {}", sort, descending ? " DESC" : "", read.order);
  return read;
}

// The time is a parameter, so that the statement stays the same.
Result<Table> run_listed(const Desk& desk, Tx& tx, const std::string& sql, Values parameters) {
  const Settings& settings = desk.settings();
  std::string attempts = "CASE w.pipeline WHEN '' THEN 0";
  for (const JobType& type : settings.jobs) {
    if (type.retry) attempts += fmt::format(" WHEN '{}' THEN {}", queue_of(type.name), type.retry->attempts);
  }
  attempts += fmt::format(" ELSE {} END", settings.retry.attempts);
  if (sql.contains("{now}")) parameters.emplace_back(microseconds_of(tx.now()));
  return tx.query(fmt::format(fmt::runtime(sql), fmt::arg("now", fmt::format("${}", parameters.size())),
                              fmt::arg("attempts", attempts)),
                  parameters);
}

Result<std::vector<JsonObject>> read_rows(const Desk& desk, Tx& tx, const Listing& listing, ListQuery query) {
  Values& parameters = query.condition.parameters;
  parameters.insert(parameters.end(), {std::min(query.most.value_or(INT64_MAX), listed_max + 1), query.first});
  const std::string sql =
      fmt::format(R"(SELECT {}, NULL AS "tenantId" FROM {} AND {} ORDER BY {} LIMIT ${} OFFSET ${})", listing.columns,
                  listing.from, query.condition.sql, query.order, parameters.size() - 1, parameters.size());
  const Table table = PAWL_TRY(run_listed(desk, tx, sql, parameters));
  if (std::ssize(table.rows) > listed_max) {
    return fatal(
        fmt::format("that is more than {}; page with firstResult and maxResults", counted(listed_max, "result")));
  }
  std::vector<JsonObject> objects;
  for (const Values& row : table.rows) {
    JsonObject& object = objects.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string_view name = table.columns[i];
      const std::string_view bare = name.substr(0, name.find_first_of("?@"));
      object.add(bare, row[i].is_null()      ? row[i]
                       : name.ends_with('?') ? Value{row[i].integer() != 0}
                       : name.ends_with('@') ? Value{camunda_date(instant_of(row[i].integer()))}
                                             : row[i]);
    }
  }
  return objects;
}

}  // namespace

Result<std::vector<JsonObject>> read_listed(const Desk& desk, Tx& tx, const Listing& listing, const Headers& query) {
  return read_rows(desk, tx, listing, PAWL_TRY(list_query(listing, query)));
}

Result<JsonObject> read_one(const Desk& desk, Tx& tx, const Listing& listing, const std::string& id) {
  ListQuery query{.order = std::string{listing.order}};
  query.condition.add(listing.by_id, listing.by_id.starts_with("w.id") ? Value{job_number(id)} : printable(id));
  std::vector<JsonObject> found = PAWL_TRY(read_rows(desk, tx, listing, query));
  if (found.empty()) return missing(fmt::format("{} {}", listing.noun, printable(id, 300)));
  return std::move(found.front());
}

Result<JsonObject> read_one(Desk& desk, const Listing& listing, const std::string& id) {
  return desk.transact(Access::read, [&](Tx& tx) { return read_one(desk, tx, listing, id); });
}

Result<std::int64_t> listed_job(const RestCall& call, const Listing& listing) {
  PAWL_TRY(read_one(call.desk, listing, call.names[0]));
  return job_number(call.names[0]);
}

RestAnswer answer_list(const RestCall& call, const Listing& listing) {
  std::vector<std::string> items;
  const auto read = [&](Tx& tx) { return read_listed(call.desk, tx, listing, call.request.query); };
  for (const JsonObject& object : PAWL_TRY(call.desk.transact(Access::read, read))) items.push_back(object.text());
  return json_reply(json_array(items));
}

RestAnswer answer_count(const RestCall& call, const Listing& listing) {
  const Condition condition = PAWL_TRY(list_query(listing, call.request.query)).condition;
  const Table counted = PAWL_TRY(call.desk.transact(Access::read, [&](Tx& tx) {
    return run_listed(call.desk, tx, fmt::format("SELECT count(*) FROM {} AND {}", listing.from, condition.sql),
                      condition.parameters);
  }));
  return json_reply(JsonObject{}.add("count", counted.rows.at(0)[0]).text());
}

}  // namespace pawl::detail
