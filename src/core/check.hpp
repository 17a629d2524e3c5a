#pragma once

#include <memory>
#include <utility>

#include <pawl/result.hpp>

namespace pawl::detail {

[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

template <auto Release>
struct Releaser {
  template <class T>
  void operator()(T* handle) const {
    Release(handle);
  }
};

// The owner of a C handle.
template <class T, auto Release>
using Owned = std::unique_ptr<T, Releaser<Release>>;

}  // namespace pawl::detail

// Checked in release builds too: going on after a broken invariant could corrupt a store.
#define PAWL_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::pawl::detail::invariant_broken(#condition, __FILE__, __LINE__))

// The value of a Result, or else a return with its error.
#define PAWL_TRY(...)                                                           \
  __extension__({                                                               \
    auto tried_result = (__VA_ARGS__);                                          \
    if (!tried_result) return std::unexpected{std::move(tried_result).error()}; \
    *std::move(tried_result);                                                   \
  })
