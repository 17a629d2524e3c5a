#include "server/server.hpp"

#include <algorithm>

#include "core/json_text.hpp"
#include "ops/monitoring/health.hpp"
#include "ops/monitoring/metrics.hpp"
#include "server/assets.hpp"
#include "server/routes.hpp"

namespace pawl::detail {
namespace {

constexpr int clerk_count = 4;
constexpr std::size_t api_body_max = std::size_t{1} << 20U;
constexpr std::size_t rest_body_max = std::size_t{16} << 20U;

struct Asset {
  std::string_view path;
  std::string_view file;
  const char* type;
};

constexpr std::array assets{Asset{"/", "index.html", "text/html; charset=utf-8"},
                            Asset{"/console.js", "console.js", "text/javascript; charset=utf-8"},
                            Asset{"/console.css", "console.css", "text/css; charset=utf-8"}};

bool is_api(const HttpRequest& head) { return head.path == "/api" || head.path.starts_with("/api/"); }
bool is_rest(const HttpRequest& head) {
  return head.path.starts_with(rest_root) && head.path.find('/', 1) <= rest_root.size();
}
bool is_probe(const HttpRequest& head) { return head.path == "/healthz" || head.path == "/readyz"; }

HttpResponse guarded(HttpResponse response) {
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Referrer-Policy", "same-origin"},
       {"Cache-Control", "no-store"}});
  return response;
}

}  // namespace

Result<std::shared_ptr<Server>> Server::open(const Settings& settings, const std::shared_ptr<Store>& store) {
  auto server = std::make_shared<Server>(settings, store);
  server->http_ = PAWL_TRY(HttpServer::open(settings.listen, settings.directory, *server));
  return server;
}

Server::Server(const Settings& settings, const std::shared_ptr<Store>& store)
    : settings_{settings},
      gate_{settings},
      census_{Desk{settings, store}},
      polls_{settings, store},
      clerks_{clerk_count, settings, store},
      rest_clerks_{clerk_count, settings, store},
      scribe_{1, settings, store} {}

Server::~Server() {
  clerks_.dismiss();
  rest_clerks_.dismiss();
  polls_.dismiss();
  scribe_.dismiss();
  http_.reset();
}

void Server::serve(std::shared_ptr<Run> run) {
  run_ = std::move(run);
  serving_ = true;
}

bool Server::tick() {
  if (!serving_ || (run_ && !run_->is_set_up())) return false;
  if (run_ && settings_.webhook_listen.address.empty()) run_->webhooks().tick();
  census_.start();
  polls_.expire();
  return true;
}

std::vector<Metric> Server::metrics() { return collect_metrics(settings_, run_.get(), census_.recent()); }

std::optional<HttpResponse> Server::refusal_of(const HttpRequest& head) const {
  if (is_rest(head)) {
    auto clearance = gate_.admit_to_api(head);
    if (clearance == Clearance::admin) return std::nullopt;
    // It shows variables, with no `redact`.
    if (clearance) return rest_error(403, "AuthorizationException", "/engine-rest takes the `admin_token`");
    HttpResponse refusal = std::move(clearance).error();
    const std::string message = JsonTree::parse(refusal.body).value_or(JsonTree{})["error"].text;
    refusal.body = rest_error(refusal.status, "AuthorizationException", message).body;
    return refusal;
  }
  if (is_api(head)) {
    if (auto role = gate_.admit_to_api(head); !role) return std::move(role).error();
    auto match = find_route(head);
    return match ? std::nullopt : std::optional{std::move(match).error()};
  }
  // With tokens, a page is of no use to a stranger, and may be behind a proxy.
  const bool open_to_all = is_probe(head) || (head.path != "/metrics" && !settings_.admin_token.empty());
  if (std::optional<HttpResponse> refusal = gate_.refuse_host(head); refusal && !open_to_all) return refusal;
  if (!is_probe(head) && head.path != "/metrics" && std::ranges::count(assets, head.path, &Asset::path) == 0)
    return HttpResponse::error(404, "there is no such page or webhook");
  if (head.method == "GET" || head.method == "HEAD") return std::nullopt;
  HttpResponse refusal = HttpResponse::error(405, "this route takes GET");
  refusal.headers.emplace_back("Allow", "GET, HEAD");
  return refusal;
}

std::expected<std::size_t, HttpResponse> Server::admit(const HttpRequest& head) {
  if (is_webhook(head)) return run_->webhooks().admit(head);
  if (std::optional<HttpResponse> refusal = refusal_of(head)) return std::unexpected{guarded(*std::move(refusal))};
  return is_rest(head) ? rest_body_max : api_body_max;
}

bool Server::takes_form(const HttpRequest& head) const {
  return is_rest(head) && rest_path(head) == "/deployment/create";
}

void Server::handle_rest(HttpRequest request, Respond respond) {
  const std::size_t bytes = request.body.size();
  rest_clerks_.submit(
      [this, request = std::move(request)](Desk& desk, const Respond& answer) {
        if (TaskPolls::takes(request)) return polls_.fetch(request, desk, answer);
        answer(answer_rest(request, desk));
      },
      std::move(respond), bytes);
}

void Server::handle(HttpRequest request, Respond respond) {
  if (is_webhook(request)) return run_->webhooks().handle(std::move(request), std::move(respond));
  Respond answer = [respond = std::move(respond)](HttpResponse response) { respond(guarded(std::move(response))); };
  if (is_rest(request)) return handle_rest(std::move(request), std::move(answer));
  if (is_api(request)) {
    const std::size_t bytes = request.body.size();
    const Clearance role = gate_.admit_to_api(request).value();
    clerks_.submit(
        [this, role, request = std::move(request)](Desk& desk, const Respond& reply) {
          reply(answer_call(request, find_route(request).value(), role, desk, census_));
        },
        std::move(answer), bytes);
  } else if (request.path == "/metrics") {
    scribe_.submit(
        [this](Desk& /*desk*/, const Respond& reply) {
          reply({.body = prometheus_text(metrics()), .type = "text/plain; version=0.0.4; charset=utf-8"});
        },
        std::move(answer));
  } else if (is_probe(request)) {
    answer(request.path == "/healthz" ? health() : readiness());
  } else {
    const Asset& asset = *std::ranges::find(assets, request.path, &Asset::path);
    answer({.body = std::string{embedded_file(asset.file)}, .type = asset.type});
  }
}

// It gives no reasons, since anybody may ask.
HttpResponse Server::health() const {
  JsonObject runners;
  bool all_well = true;
  for (const auto& [queue, health] : run_ ? health_of(settings_, *run_, census_.latest()) : Health{}) {
    runners.add(queue, health);
    all_well &= health == healthy;
  }
  return {.status = all_well ? 200 : 503,
          .body = JsonObject{}.add("healthy", all_well).add_json("runners", runners.text()).text()};
}

HttpResponse Server::readiness() const {
  const bool ready = !run_ || !run_->is_stopping();
  return {.status = ready ? 200 : 503, .body = JsonObject{}.add("ready", ready).text()};
}

}  // namespace pawl::detail
