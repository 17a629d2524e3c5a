#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pawl/handler.hpp>

namespace pawl::detail {

using Ticket = std::uint64_t;  // Names a call. Later calls have higher ones.

// What a failure says about its cause.
enum class Evidence : std::uint8_t {
  stated,     // The handler said so in so many words, or the failure is plainly this call's.
  ambiguous,  // A status code, a timeout or a broken connection: the cause may be the record or the service.
  unreached,  // The service never saw the record.
};

struct Reply {
  Ticket ticket = 0;
  Error error{.outcome = Outcome::done};
  Evidence evidence = Evidence::stated;
  std::optional<std::string> result{};
};

// Makes calls side by side. Its caller keeps at most `concurrency` open, and uses it from one thread at a time,
// except for `wake`. Destroying it ends the open calls.
class Handler {
 public:
  virtual ~Handler() = default;

  // Never waits. Every call gets exactly one reply.
  virtual void submit(Ticket ticket, Call call) = 0;

  // Does the work that is due and appends the replies. If there is none, it waits for one or for `wake`, but no
  // longer than `wait`. It may return early.
  virtual void reap(std::vector<Reply>& replies, Duration wait) = 0;

  // Hastens the reply, whatever that then says. Once it has come, the call is over. A ticket that is not open is
  // ignored.
  virtual void cancel(Ticket ticket) = 0;

  // Makes the `reap` under way, or else the next, return. Any thread may call it.
  virtual void wake() = 0;
};

}  // namespace pawl::detail
