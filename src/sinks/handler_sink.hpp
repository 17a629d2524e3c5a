#pragma once

#include <functional>
#include <memory>

#include "io/waker.hpp"
#include "sinks/dispatcher.hpp"

namespace pawl::detail {

struct HandlerSinkOptions {
  DispatchOptions dispatch{};
  std::function<std::unique_ptr<Handler>()> make_handler{};
  std::size_t spare_max = 0;  // The most jobs to claim ahead.
  Sql setup{};
  Sql on_result{};
  // With a waker, calls go on while the runner is busy with the store, and it is woken when there is news. Otherwise
  // they are made inside `progress`.
  Waker* waker = nullptr;
};

// A sink that calls a handler for each record. `clock` must outlive it.
[[nodiscard]] std::unique_ptr<Sink> make_handler_sink(HandlerSinkOptions options, const Clock& clock);

}  // namespace pawl::detail
