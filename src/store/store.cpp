#include "store/store.hpp"

#include "core/secrets.hpp"
#include "store/postgres/postgres.hpp"
#include "store/sqlite/sqlite.hpp"

namespace pawl::detail {

bool is_postgres(std::string_view address) {
  return address.starts_with("postgresql://") || address.starts_with("postgres://");
}

std::string masked(std::string address) {
  address = without_secrets(std::move(address));
  if (!is_postgres(address)) return address;
  for (std::size_t at = 0; (at = address.find("password=", at)) != std::string::npos;) {
    at += std::size("password=") - 1;
    address.replace(at, address.find('&', at) - at, "***");
  }
  const std::size_t colon = address.find(':', address.find("//"));
  const std::size_t at = address.rfind('@');
  if (at != std::string::npos && colon < at) address.replace(colon + 1, at - colon - 1, "***");
  return address;
}

std::unique_ptr<Store> open_store(const StoreOptions& options) {
  return is_postgres(options.address) ? open_postgres(options) : open_sqlite(options);
}

}  // namespace pawl::detail
