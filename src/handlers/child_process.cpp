#include "handlers/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

int open_pipe(Pipe& pipe) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
  pipe = {.reader = Descriptor{ends[0]}, .writer = Descriptor{ends[1]}};
  return 0;
}

// Only this process holds the pipe, and nothing is written to it. When either end closes, as both do even after
// `kill -9`, the kernel sends the other end's signal to its owner. Unlike PR_SET_PDEATHSIG, this reaches
// grandchildren, and does not depend on the thread that started the program.
int tie(const Pipe& lifeline, pid_t group) {
  for (const int end : {lifeline.reader.get(), lifeline.writer.get()}) {
    if (fcntl(end, F_SETSIG, SIGKILL) != 0 || fcntl(end, F_SETOWN, -group) != 0 || fcntl(end, F_SETFL, O_ASYNC) != 0) {
      return errno;
    }
  }
  return 0;
}

// Unlike `fork`, this copies no memory and runs none of our code in the child. It gives an error's number, or zero.
int spawn(pid_t& id, std::vector<std::string> command, const std::filesystem::path& directory, int input, int output) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const Owned<posix_spawnattr_t, posix_spawnattr_destroy> attributes_owner{&attributes};
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const Owned<posix_spawn_file_actions_t, posix_spawn_file_actions_destroy> actions_owner{&actions};
  int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (error == 0) error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (error == 0) error = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (error == 0 && !directory.empty()) error = posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  if (error != 0) return error;

  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  return posix_spawnp(&id, arguments.front(), &actions, &attributes, arguments.data(), environ);
}

Failure start_failure(int error, const std::string& program, const std::filesystem::path& directory) {
  const bool passing = error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE || error == ETXTBSY;
  std::string why = std::generic_category().message(error);
  if (std::error_code ignored; !passing && !directory.empty() && !std::filesystem::is_directory(directory, ignored)) {
    why = fmt::format("there is no folder {}", printable(directory.string()));
  }
  if (error == ENOEXEC) why += "; a script needs a #! line";
  if (error == EMFILE) why += "; lower `concurrency` or raise `ulimit -n`";
  return failure(passing ? Outcome::unavailable : Outcome::fatal,
                 fmt::format("cannot start \"{}\": {}", printable(program), why));
}

}  // namespace

Result<std::unique_ptr<ChildProcess>> ChildProcess::start(const std::vector<std::string>& command,
                                                          const std::filesystem::path& directory) {
  if (command.empty()) return fatal("`exec` names no program");
  Pipe input;
  Pipe output;
  Pipe lifeline;
  pid_t id = 0;
  int error = open_pipe(input);
  if (error == 0) error = open_pipe(output);
  if (error == 0) error = open_pipe(lifeline);
  if (error == 0) error = spawn(id, command, directory, input.reader.get(), output.writer.get());
  if (error != 0) return start_failure(error, command.front(), directory);

  error = tie(lifeline, id);
  input.reader.close();
  output.writer.close();
  auto child =
      std::make_unique<ChildProcess>(id, std::move(input.writer), std::move(output.reader), std::move(lifeline));
  // ESRCH means that it is gone already, which its call will report.
  if (error != 0 && error != ESRCH) return start_failure(error, command.front(), directory);
  return child;
}

ChildProcess::ChildProcess(pid_t id, Descriptor input, Descriptor output, Pipe lifeline)
    : id_{id},
      input_{std::move(input)},
      output_{std::move(output)},
      lifeline_{std::move(lifeline)},
      exit_notice_{static_cast<int>(syscall(SYS_pidfd_open, id, 0))} {
  fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  fcntl(output_.get(), F_SETFL, O_NONBLOCK);
}

std::optional<std::size_t> ChildProcess::write(std::string_view bytes) {
  // What SIGPIPE does is the application's choice, so it is held back for this thread and then taken away.
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t count = ::write(input(), bytes.data(), bytes.size());
  const bool full = count < 0 && errno == EAGAIN;
  // A write that is cut short by the reader's end raises it too.
  if (const timespec at_once{}; !full && count < std::ssize(bytes)) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (full) return 0;
  return count >= 0 ? std::optional<std::size_t>{count} : std::nullopt;
}

std::optional<std::size_t> ChildProcess::read(std::span<char> out) {
  const ssize_t count = ::read(output(), out.data(), out.size());
  if (count < 0 && errno == EAGAIN) return 0;
  return count > 0 ? std::optional<std::size_t>{count} : std::nullopt;
}

std::size_t ChildProcess::unread() const {
  int count = 0;
  ioctl(input(), FIONREAD, &count);
  return count;
}

void ChildProcess::await_exit(Duration wait) const {
  // Without a notice, the end of its output has to do.
  pollfd request{.fd = exit_notice(), .events = POLLIN, .revents = 0};
  if (!exit_notice_.is_open()) request = {.fd = output(), .events = 0, .revents = 0};
  if (wait > Duration{}) poll(&request, 1, std::chrono::ceil<std::chrono::milliseconds>(wait).count());
}

std::optional<std::string> ChildProcess::end() {
  if (id_ == 0) return std::nullopt;
  const pid_t id = std::exchange(id_, 0);
  // Until it is reaped, its number cannot pass to another process.
  siginfo_t status{};
  if (waitid(P_PID, id, &status, WEXITED | WNOHANG | WNOWAIT) != 0) {
    lifeline_ = {};  // The application ignores SIGCHLD or reaps for itself, so the number is no longer safe to use.
    return "exited";
  }
  kill(-id, SIGKILL);
  kill(id, SIGKILL);  // It may have left its group.
  while (waitpid(id, nullptr, 0) < 0 && errno == EINTR) continue;

  if (status.si_pid == 0) return std::nullopt;
  if (status.si_code == CLD_EXITED) return fmt::format("exited with status {}", status.si_status);
  const char* name = sigabbrev_np(status.si_status);
  return fmt::format("was killed by signal {}{}", status.si_status,
                     name != nullptr ? fmt::format(" (SIG{})", name) : "");
}

}  // namespace pawl::detail
