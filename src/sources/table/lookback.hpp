#pragma once

#include <string>

#include <pawl/pipeline.hpp>
#include <pawl/result.hpp>
#include <pawl/value.hpp>

namespace pawl::detail {

// A value of the cursor's first column that is at least the lookback before `latest`, and is spelled as that is.
[[nodiscard]] Result<Value> look_back(const Value& latest, const TableSource& source);
[[nodiscard]] std::string lookback_text(const TableSource& source);

}  // namespace pawl::detail
