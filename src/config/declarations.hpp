#pragma once

#include <string>
#include <vector>

#include <pawl/engine.hpp>

#include "config/setting.hpp"

namespace pawl::detail {

// Every key of pawl.yaml, bound to `settings`.
[[nodiscard]] Group declare_settings(Settings& settings);

// Its parts.
[[nodiscard]] Setting pipelines_setting(std::vector<Pipeline>& pipelines);
[[nodiscard]] Setting views_setting(std::vector<View>& views);
[[nodiscard]] Setting jobs_setting(std::vector<JobType>& types);
[[nodiscard]] Setting schedules_setting(std::vector<Schedule>& schedules);
[[nodiscard]] Setting fields_setting(std::vector<Field>& fields, std::string doc);
[[nodiscard]] Setting retry_setting(Retry& retry, std::string doc);

}  // namespace pawl::detail
