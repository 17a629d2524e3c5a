// Pawl's HTTP server, answering every request at once and storing nothing. Usage: bench_answerer ADDRESS

#include <unistd.h>

#include "io/http_server.hpp"

namespace {

using namespace pawl::detail;

class Answerer final : public HttpService {
 public:
  std::expected<std::size_t, HttpResponse> admit(const HttpRequest& /*head*/) override { return SIZE_MAX / 2; }
  void handle(HttpRequest /*request*/, Respond respond) override { respond({.body = R"({"received":1})"}); }
  bool tick() override { return true; }
};

}  // namespace

int main(int count, char** arguments) {
  Answerer answerer;
  if (count != 2) return 2;
  const auto server = HttpServer::open({.address = arguments[1]}, ".", answerer);
  return server ? pause() : 1;
}
