#pragma once

// What the explanations of a pipeline and of a job type share.

#include <string>
#include <string_view>
#include <vector>

#include <pawl/engine.hpp>

namespace pawl::detail {

// `noun` is "record" or "job". It quotes no secret.
[[nodiscard]] std::string describe_sink(const AnySink& sink, std::string_view noun);
[[nodiscard]] std::string describe_pace(int concurrency, const Rate& rate);
[[nodiscard]] std::string describe_retry(const Retry& retry);

// `other_sql` is what else runs over the same fields.
[[nodiscard]] std::vector<std::string> sink_warnings(const Settings& settings, const AnySink& sink,
                                                     const std::vector<Field>& fields, const std::string& other_sql);

}  // namespace pawl::detail
