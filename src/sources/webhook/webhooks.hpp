#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "core/world.hpp"
#include "sources/webhook/doorway.hpp"

namespace pawl::detail {

// The webhooks of one run, on one port.
class Webhooks final : public HttpService {
 public:
  // The port accepts once `ready` says so. With no address they have none, and another server passes requests on.
  Webhooks(Listen listen, std::filesystem::path directory, std::function<bool()> ready)
      : listen_{std::move(listen)}, directory_{std::move(directory)}, ready_{std::move(ready)} {}
  Webhooks(const Webhooks&) = delete;
  Webhooks& operator=(const Webhooks&) = delete;
  ~Webhooks() override { close(); }

  // All are added before any runs. This must outlive them.
  [[nodiscard]] std::unique_ptr<Source> add(const WebhookRules& rules, const World& world);
  // Any thread may call these. The first does nothing if it is open, and the second is for good.
  [[nodiscard]] Result<> open();
  void close();

  // Whether a request to another's server is for them.
  [[nodiscard]] bool takes(const std::string& path) const {
    return listen_.address.empty() && doorways_.contains(path);
  }
  std::expected<std::size_t, HttpResponse> admit(const HttpRequest& head) override;
  void handle(HttpRequest request, Respond respond) override;
  bool tick() override;

 private:
  Listen listen_;
  std::filesystem::path directory_;
  std::function<bool()> ready_;
  std::map<std::string, Doorway> doorways_;  // By path.
  std::mutex mutex_;
  std::unique_ptr<HttpServer> server_;
};

// For a pipeline that has no port: in a drain, or while its settings are checked. It ends at once.
[[nodiscard]] std::unique_ptr<Source> make_closed_webhook();

}  // namespace pawl::detail
