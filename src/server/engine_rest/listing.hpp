#pragma once

// Each of Camunda's queries is declared once, and gives the list, the count and the lookup by id.

#include <span>
#include <string_view>

#include "core/json_text.hpp"
#include "server/engine_rest/rest.hpp"
#include "state/work.hpp"

namespace pawl::detail {

// With {} in its test it takes a value, or a list with commas if its name ends in In or Ids. Otherwise it is a flag.
struct ListFilter {
  std::string_view name;
  std::string_view test;
};

struct Listing {
  std::string_view noun;
  // A name that ends in ? is a boolean, and one that ends in @ a time. {now} is the time, and {attempts} those of the
  // type of the job `w`.
  std::string_view columns;
  std::string_view from;  // With a WHERE.
  std::string_view order;
  std::string_view by_id;
  std::span<const ListFilter> filters;
};

extern const Listing deployment_listing;
extern const Listing definition_listing;
extern const Listing instance_listing;
extern const Listing ended_instance_listing;
extern const Listing user_task_listing;
extern const Listing external_task_listing;
extern const Listing job_listing;
extern const Listing job_definition_listing;
extern const Listing incident_listing;

[[nodiscard]] Result<std::vector<JsonObject>> read_listed(const Desk& desk, Tx& tx, const Listing& listing,
                                                          const Headers& query);
[[nodiscard]] Result<JsonObject> read_one(const Desk& desk, Tx& tx, const Listing& listing, const std::string& id);
[[nodiscard]] Result<JsonObject> read_one(Desk& desk, const Listing& listing, const std::string& id);

// The id of the job that the path names, if the listing has it.
[[nodiscard]] Result<std::int64_t> listed_job(const RestCall& call, const Listing& listing);

[[nodiscard]] RestAnswer answer_list(const RestCall& call, const Listing& listing);
[[nodiscard]] RestAnswer answer_count(const RestCall& call, const Listing& listing);

template <const Listing& listing>
RestAnswer get_list(const RestCall& call) {
  return answer_list(call, listing);
}
template <const Listing& listing>
RestAnswer get_count(const RestCall& call) {
  return answer_count(call, listing);
}
template <const Listing& listing>
RestAnswer get_one(const RestCall& call) {
  return json_reply(PAWL_TRY(read_one(call.desk, listing, call.names[0])).text());
}

}  // namespace pawl::detail
