#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/result.hpp>

#include "io/descriptor.hpp"

namespace pawl::detail {

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

// A program with pipes for its standard input and output, in a process group of its own. The whole group is killed
// when this is destroyed, and also when this process ends in any way at all.
class ChildProcess {
 public:
  // `unavailable` if the system is short of something, and otherwise `fatal`.
  [[nodiscard]] static Result<std::unique_ptr<ChildProcess>> start(const std::vector<std::string>& command,
                                                                   const std::filesystem::path& directory);
  ChildProcess(pid_t id, Descriptor input, Descriptor output, Pipe lifeline);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { static_cast<void>(end()); }

  [[nodiscard]] int input() const { return input_.get(); }
  [[nodiscard]] int output() const { return output_.get(); }
  // Becomes readable when the program exits. Negative on a system that cannot tell.
  [[nodiscard]] int exit_notice() const { return exit_notice_.get(); }

  // These never wait, and raise no signal. They give the number of bytes, or none once the other end is closed.
  [[nodiscard]] std::optional<std::size_t> write(std::string_view bytes);
  [[nodiscard]] std::optional<std::size_t> read(std::span<char> out);
  // How much of what was written is still in the pipe. It can be asked after `end`.
  [[nodiscard]] std::size_t unread() const;

  void close_input() { input_.close(); }
  void await_exit(Duration wait) const;
  // Kills the group. If the program had ended by itself, this says how: "exited with status 3".
  [[nodiscard]] std::optional<std::string> end();

 private:
  pid_t id_;  // Zero once it is reaped.
  Descriptor input_;
  Descriptor output_;
  Pipe lifeline_;
  Descriptor exit_notice_;
};

}  // namespace pawl::detail
