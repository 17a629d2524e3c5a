#pragma once

#include <exception>
#include <type_traits>

#include <pawl/result.hpp>

namespace pawl::detail {

// Calls the library's user, whose exceptions count as `retry`. Their text may quote a record, so it is only a detail.
template <class Call>
[[nodiscard]] std::invoke_result_t<Call> call_user_code(const Call& call) {
  try {
    return call();
  } catch (const std::exception& exception) {
    return failure(Outcome::retry, "an exception was thrown", exception.what());
  } catch (...) {
    return retry("an exception was thrown");
  }
}

}  // namespace pawl::detail
