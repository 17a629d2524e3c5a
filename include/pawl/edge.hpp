#pragma once

// Webhooks and tables as sources, and a file as a sink. Each member is the setting of that name in docs/settings.md.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/handler.hpp>

namespace pawl {

struct Listen {
  std::string address{};  // "127.0.0.1:7296" or "[::]:7296". Empty for none.
  Tls tls{};              // Its `certificate` and `key`.
};

struct WebhookVerification {
  std::string hmac_sha256{};
  std::string header{};
  std::string prefix{};
  std::string bearer{};
};

struct WebhookSource {
  std::string path{};
  WebhookVerification verify{};
};

struct TableSource {
  std::string table{};
  std::vector<std::string> cursor{};
  std::variant<std::monostate, Duration, std::int64_t> lookback{};  // A number is in the cursor's own units.
  std::string database{};
  Duration poll = std::chrono::milliseconds{500};
};

struct FileSink {
  std::string file{};
  std::size_t rotate = 0;  // Never.
};

}  // namespace pawl
