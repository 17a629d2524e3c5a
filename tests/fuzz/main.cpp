// `pawl_fuzz --target=NAME [libFuzzer's arguments]` runs one target. With no arguments it lists them.

#include <fmt/core.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <span>
#include <string>

#include "fuzz/fuzz.hpp"

namespace pawl::detail::fuzz {
namespace {

namespace fs = std::filesystem;

auto& targets() {
  static std::map<std::string, void (*)(Input), std::less<>> all;
  return all;
}

void (*chosen)(Input) = nullptr;
bool running = false;  // libFuzzer opens its own files between the runs.
fs::path scratch;

}  // namespace

Target::Target(std::string_view name, void (*run)(Input)) {
  PAWL_CHECK(targets().emplace(fmt::format("--target={}", name), run).second);
}

const fs::path& scratch_folder() {
  if (!scratch.empty()) return scratch;
  std::string name = fs::temp_directory_path() / "pawl-fuzz-XXXXXX";
  PAWL_CHECK(mkdtemp(name.data()) != nullptr);
  scratch = name;
  PAWL_CHECK(std::atexit([] { fs::remove_all(scratch); }) == 0);
  return scratch;
}

void write_scratch_file(const fs::path& name, std::string_view bytes) {
  const fs::path path = scratch_folder() / name;
  fs::create_directories(path.parent_path());
  fs::remove(path);  // Some file systems flush a file that is cut and written again.
  PAWL_CHECK((std::ofstream{path, std::ios::binary} << bytes).good());
}

extern "C" {

std::FILE* __real_fopen(const char* path, const char* mode);

// Settings name other files, and a random name must not reach the machine's.
std::FILE* __wrap_fopen(const char* path, const char* mode) {
  if (!running || scratch.empty() || fs::path{path}.lexically_normal().parent_path() == scratch)
    return __real_fopen(path, mode);
  errno = ENOENT;
  return nullptr;
}

int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const auto found = targets().find(*count > 1 ? (*arguments)[1] : "");
  if (found == targets().end()) {
    for (const auto& [flag, run] : targets()) fmt::print("{}\n", flag.substr(flag.find('=') + 1));
    std::exit(*count > 1 ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  chosen = found->second;
  clearenv();  // Settings expand variables.
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  running = true;
  chosen({{reinterpret_cast<const char*>(data), size}});
  running = false;
  return 0;
}

}  // extern "C"

}  // namespace pawl::detail::fuzz
