#pragma once

// The keys of webhooks, table sources and schemas.

#include <pawl/engine.hpp>

#include "config/setting.hpp"

namespace pawl::detail {

[[nodiscard]] Setting secret_setting(std::string name, std::string& target, std::string doc);
[[nodiscard]] Setting listen_setting(std::string name, Listen& listen, std::string doc);
[[nodiscard]] Group webhook_settings(WebhookSource& source);
[[nodiscard]] Group table_source_settings(TableSource& source);

[[nodiscard]] Setting registry_setting(SchemaRegistry& registry);
[[nodiscard]] Setting format_setting(Format& format, std::string doc);
[[nodiscard]] Setting schema_setting(Schema& schema, bool publishes, std::string doc);
[[nodiscard]] Setting client_tls_setting(Tls& tls, std::string doc);

}  // namespace pawl::detail
