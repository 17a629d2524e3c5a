#pragma once

#include "bpmn/stored/stepper.hpp"
#include "core/json_text.hpp"
#include "core/nullable.hpp"

namespace pawl::detail {

[[nodiscard]] inline JsonObject instance_json(const StepResult& instance) {
  JsonObject object;
  object.add_json("links", "[]").add("id", instance.id).add("definitionId", instance.definition);
  object.add("definitionKey", instance.definition.substr(0, instance.definition.find(':')));
  object.add("businessKey", or_null(instance.business_key)).add("ended", instance.ended).add("suspended", false);
  return object.add("tenantId", Value{});
}

}  // namespace pawl::detail
