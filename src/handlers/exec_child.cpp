#include "handlers/exec_child.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/check.hpp"
#include "core/text.hpp"
#include "handlers/replies.hpp"

namespace pawl::detail {
namespace {

// A program that closes its output is usually exiting, and its status is worth this wait.
constexpr Duration exit_wait = std::chrono::milliseconds{250};

}  // namespace

void ExecChild::ask(Question question, const Exec& exec) {
  // What it did while idle must not be taken for an answer.
  if (is_running()) receive();
  question_ = std::move(question);
  written_ = 0;
  if (Result<> started = is_running() ? Result<>{} : start(exec); !started) {
    reply({.error = std::move(started).error()});
    return;
  }
  deadline_ = deadline_of(context_.options);
  send();
}

Result<> ExecChild::start(const Exec& exec) {
  PAWL_TRY(context_.poller.open(watched_count * context_.options.concurrency));
  process_ = PAWL_TRY(ChildProcess::start(exec.command, context_.options.directory));
  has_answered_ = awaits_room_ = output_closed_ = false;
  if (watch(Watched::output, process_->output(), EPOLLIN) &&
      (process_->exit_notice() < 0 || watch(Watched::exit, process_->exit_notice(), EPOLLIN))) {
    return {};
  }
  stop();
  return unavailable("cannot watch another child; lower `concurrency`");
}

bool ExecChild::watch(Watched what, int descriptor, std::uint32_t events) {
  return context_.poller.watch(descriptor, events, (place_ * watched_count) + std::to_underlying(what));
}

void ExecChild::notice(const epoll_event& event) {
  if (!is_running()) return;
  const auto what = static_cast<Watched>(event.data.u64 % watched_count);
  if (what == Watched::input) {
    if (is_busy()) send();
    return;
  }
  receive();
  if (what == Watched::exit && is_running()) take_exit();
}

void ExecChild::send() {
  const std::string_view rest = std::string_view{question_->line}.substr(written_);
  // If its input is closed, an answer, an exit or the deadline will tell what became of it.
  const std::optional<std::size_t> count = process_->write(rest);
  written_ += count.value_or(0);
  const bool needs_room = count && *count < rest.size();
  if (needs_room && !awaits_room_) awaits_room_ = watch(Watched::input, process_->input(), EPOLLOUT);
  if (!needs_room && std::exchange(awaits_room_, false)) context_.poller.forget(process_->input());
}

void ExecChild::receive() {
  // The bound keeps a flood of blank lines from holding up the other children.
  for (std::size_t total = 0; is_running() && !output_closed_ && total <= answer_size_max;) {
    const std::optional<std::size_t> count = process_->read(context_.buffer);
    if (!count && !is_busy()) {
      stop();
    } else if (!count) {
      output_closed_ = true;
      context_.poller.forget(process_->output());
      deadline_ = std::min(deadline_, steady_now() + exit_wait);
    } else {
      take_output({context_.buffer.data(), *count});
      if (*count < context_.buffer.size()) return;
      total += *count;
    }
  }
}

void ExecChild::take_output(std::string_view bytes) {
  while (printed_.empty() && !bytes.empty() && is_space(bytes.front())) bytes.remove_prefix(1);
  if (bytes.empty()) return;
  if (!is_busy()) {
    stop();
    return;
  }
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  printed_ += bytes.substr(0, end);
  if (printed_.size() > answer_size_max) {
    fail(retry(fmt::format("the handler printed a line longer than {}", size_text(answer_size_max))).error());
    return;
  }
  if (end == bytes.size()) return;

  Result<Reply> answer = context_.answers.read(trim(std::exchange(printed_, {})));
  if (const std::string_view more = trim(bytes.substr(end)); answer && !more.empty()) {
    answer = failure(Outcome::retry, "the handler printed more than one line for a call", printable(more));
  }
  if (answer) {
    accept(*std::move(answer));
  } else {
    fail(std::move(answer).error());
  }
}

void ExecChild::accept(Reply answer) {
  const std::size_t unread = process_->unread();
  const bool stray = has_answered_ && unread >= written_;
  // A child that leaves a part of its question behind would read that as the next.
  if (unread > 0 || written_ < question_->line.size()) stop();
  has_answered_ = true;
  if (stray) {
    pass_on();
  } else {
    reply(std::move(answer));
  }
}

void ExecChild::take_exit() {
  // Its last line needs no line break.
  if (is_busy() && !printed_.empty()) {
    if (Result<Reply> answer = context_.answers.read(printed_)) accept(*std::move(answer));
  }
  if (!is_busy()) {
    stop();
    return;
  }
  const std::string how = process_->end().value_or("closed its standard output");
  fail(failure(Outcome::retry, fmt::format("the handler {} without answering", how), printable(printed_)).error(),
       true);
}

void ExecChild::expire() {
  if (output_closed_) {
    take_exit();
    return;
  }
  Error error = timed_out(context_.options);
  error.message += "; if the handler did answer, it must end the line and flush its output";
  fail(std::move(error));
}

void ExecChild::cancel() {
  stop();
  reply({.error = cancelled()});
}

// A child that has answered before, and has not touched this question, was done with its work or broken by the last
// call: that is no fault of this one. A fresh child has no such excuse, so no question goes round for ever,
// but if one after another exits before it reads, the program is broken and not the records.
void ExecChild::fail(Error error, bool exited) {
  static_cast<void>(process_->end());
  const bool untouched = process_->unread() >= written_;
  const bool blameless = has_answered_ && untouched;
  stop();
  if (blameless) {
    pass_on();
  } else {
    reply({.error = std::move(error), .evidence = exited && untouched ? Evidence::ambiguous : Evidence::stated});
  }
}

void ExecChild::stop() {
  if (!is_running()) return;
  for (const int descriptor : {process_->input(), process_->output(), process_->exit_notice()}) {
    context_.poller.forget(descriptor);
  }
  process_.reset();
  std::string{}.swap(printed_);
}

void ExecChild::reply(Reply reply) {
  reply.ticket = take_question().ticket;
  context_.replies.push_back(std::move(reply));
}

void ExecChild::pass_on() { context_.unasked.push_back(take_question()); }

Question ExecChild::take_question() {
  deadline_ = never;
  context_.idle.push_back(place_);
  return *std::exchange(question_, std::nullopt);
}

void ExecChild::dismiss() {
  if (is_busy()) stop();
  if (is_running()) process_->close_input();
}

void ExecChild::await_exit(Duration wait) const {
  if (is_running()) process_->await_exit(wait);
}

}  // namespace pawl::detail
