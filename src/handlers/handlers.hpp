#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "core/handler.hpp"

// The three ways to call the user's code. None touches the outside world before its first call.
namespace pawl::detail {

inline constexpr std::size_t answer_size_max = std::size_t{4} << 20U;

struct HandlerOptions {
  int concurrency = 1;
  Duration timeout{};                     // Of one call, by the real clock. It may be `Duration::max()`.
  bool wants_results = false;             // Otherwise only the reply to a process's call may have one.
  std::filesystem::path directory = ".";  // What relative paths start from, and where children run.
};

[[nodiscard]] std::unique_ptr<Handler> make_http_handler(Http http, const HandlerOptions& options);
// What is wrong with these settings, if anything. It quotes no secret.
[[nodiscard]] Result<> check_http(const Http& http);
// The URL without its credentials and its query, and by default its path, for people.
[[nodiscard]] std::string masked_url(const std::string& url, bool with_path = false);

[[nodiscard]] std::unique_ptr<Handler> make_exec_handler(Exec exec, const HandlerOptions& options);

// Unless `threaded`, the function runs inside `reap`.
[[nodiscard]] std::unique_ptr<Handler> make_function_handler(Function function, const HandlerOptions& options,
                                                             bool threaded);

}  // namespace pawl::detail
