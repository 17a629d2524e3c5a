#pragma once

#include <memory>

#include "store/store.hpp"

namespace pawl::detail {

[[nodiscard]] std::unique_ptr<Store> open_postgres(const StoreOptions& options);

}  // namespace pawl::detail
