#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"
#include "handlers/child_process.hpp"
#include "handlers/exec_lines.hpp"
#include "handlers/handlers.hpp"
#include "handlers/poller.hpp"

namespace pawl::detail {

struct Question {
  Ticket ticket = 0;
  std::string line{};
};

// What the children of one handler share.
struct ExecContext {
  HandlerOptions options;
  AnswerReader answers{options.wants_results};
  Poller poller{};
  std::vector<char> buffer = std::vector<char>(std::size_t{64} << 10U);
  std::vector<std::size_t> idle{};  // The places without a question, the one that was freed last at the end.
  std::vector<Reply> replies{};
  std::vector<Question> unasked{};  // Their children ended without having read them, so others must be asked.
};

// A place for one child at a time, and the conversation with it. Each question ends up in `replies` or in `unasked`.
class ExecChild {
 public:
  static constexpr std::size_t watched_count = 3;

  ExecChild(ExecContext& context, std::size_t place) : context_{context}, place_{place} {}

  // Of the child that an event is for.
  [[nodiscard]] static std::size_t place_of(const epoll_event& event) { return event.data.u64 / watched_count; }

  [[nodiscard]] bool is_running() const { return process_ != nullptr; }
  [[nodiscard]] bool is_busy() const { return question_.has_value(); }
  [[nodiscard]] bool works_on(Ticket ticket) const { return question_ && question_->ticket == ticket; }
  [[nodiscard]] Instant deadline() const { return deadline_; }

  // Starts the program unless it is running and fit.
  void ask(Question question, const Exec& exec);
  void notice(const epoll_event& event);
  void expire();
  void cancel();

  // Asks an idle child to exit, and kills a busy one.
  void dismiss();
  void await_exit(Duration wait) const;

 private:
  enum class Watched : std::uint8_t { input, output, exit };

  [[nodiscard]] Result<> start(const Exec& exec);
  [[nodiscard]] bool watch(Watched what, int descriptor, std::uint32_t events);
  void send();
  void receive();
  void take_output(std::string_view bytes);
  void accept(Reply answer);
  void take_exit();
  void fail(Error error, bool exited = false);
  void stop();
  void reply(Reply reply);
  void pass_on();
  [[nodiscard]] Question take_question();

  ExecContext& context_;
  std::size_t place_;
  std::optional<Question> question_;
  Instant deadline_ = never;

  std::unique_ptr<ChildProcess> process_;
  std::size_t written_ = 0;  // Of the question.
  std::string printed_;      // What is not yet a whole line.
  bool has_answered_ = false;
  bool awaits_room_ = false;
  bool output_closed_ = false;
};

}  // namespace pawl::detail
