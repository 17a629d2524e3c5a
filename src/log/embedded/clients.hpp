#pragma once

#include <functional>
#include <memory>

#include "log/log.hpp"
#include "store/store.hpp"

namespace pawl::detail {

// `connection` must outlive it.
[[nodiscard]] std::unique_ptr<LogReader> make_embedded_reader(Connection& connection);
[[nodiscard]] std::unique_ptr<Producer> make_embedded_producer(std::unique_ptr<Connection> connection,
                                                               std::function<void()> wake);

}  // namespace pawl::detail
