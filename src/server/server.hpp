#pragma once

#include <atomic>
#include <memory>

#include "engine/run.hpp"
#include "ops/monitoring/census.hpp"
#include "server/clerks.hpp"
#include "server/engine_rest/task_polls.hpp"
#include "server/gate.hpp"

namespace pawl::detail {

// What `listen` serves: health, metrics, the API, the console, Camunda's API, and the webhooks that have no port of
// their own.
class Server final : private HttpService {
 public:
  // Takes the port. `settings` must outlive it.
  [[nodiscard]] static Result<std::shared_ptr<Server>> open(const Settings& settings,
                                                            const std::shared_ptr<Store>& store);
  Server(const Settings& settings, const std::shared_ptr<Store>& store);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Its run must have finished.
  ~Server() override;

  // The port accepts once the run's setup is done, or at once if there is no run.
  void serve(std::shared_ptr<Run> run);
  [[nodiscard]] std::vector<Metric> metrics();

 private:
  std::expected<std::size_t, HttpResponse> admit(const HttpRequest& head) override;
  void handle(HttpRequest request, Respond respond) override;
  bool tick() override;
  [[nodiscard]] bool takes_form(const HttpRequest& head) const override;
  void handle_rest(HttpRequest request, Respond respond);

  [[nodiscard]] bool is_webhook(const HttpRequest& head) const { return run_ && run_->webhooks().takes(head.path); }
  [[nodiscard]] std::optional<HttpResponse> refusal_of(const HttpRequest& head) const;
  [[nodiscard]] HttpResponse health() const;
  [[nodiscard]] HttpResponse readiness() const;

  const Settings& settings_;
  Gate gate_;
  std::shared_ptr<Run> run_;
  std::atomic<bool> serving_ = false;
  CensusTaker census_;
  TaskPolls polls_;
  Clerks clerks_;
  Clerks rest_clerks_;  // So that busy workers keep no operator waiting.
  Clerks scribe_;       // For metrics, which no slow request may hold up.
  std::unique_ptr<HttpServer> http_;
};

}  // namespace pawl::detail
