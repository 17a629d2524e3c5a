// A leased source over a folder, in which each file is a message and its time says until when it is hidden.
// Usage: leased_example FOLDER STORE. It sums the `n` of the messages, each once, and deletes them.

#include <algorithm>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include <pawl/pawl.hpp>

namespace {

namespace fs = std::filesystem;

class Spool final : public pawl::LeasedSource {
 public:
  explicit Spool(fs::path folder) : folder_{std::move(folder)} {}

  pawl::Result<std::vector<pawl::LeasedMessage>> receive(std::size_t limit, pawl::Duration visibility) override {
    std::vector<pawl::LeasedMessage> messages;
    for (const fs::directory_entry& file : fs::directory_iterator{folder_}) {
      if (messages.size() == limit || file.last_write_time() > fs::file_time_type::clock::now()) continue;
      hide(file.path(), visibility);
      std::ifstream input{file.path()};
      messages.push_back({.id = file.path().filename(),
                          .receipt = file.path(),
                          .message = {.value = std::string{std::istreambuf_iterator{input}, {}}}});
    }
    return messages;
  }

  pawl::Result<> acknowledge(pawl::Receipts receipts) override {
    for (const std::string& path : receipts) fs::remove(path);
    return {};
  }
  pawl::Result<> refuse(pawl::Receipts receipts) override { return extend(receipts, {}); }
  pawl::Result<> extend(pawl::Receipts receipts, pawl::Duration visibility) override {
    for (const std::string& path : receipts) hide(path, visibility);
    return {};
  }

 private:
  static void hide(const fs::path& path, pawl::Duration time) {
    fs::last_write_time(path, fs::file_time_type::clock::now() + time);
  }

  fs::path folder_;
};

int sum_up(const char* folder, const char* store) {
  const pawl::Pipeline pipeline{
      .name = "spool",
      .source = pawl::Leases{.source = std::make_shared<Spool>(folder)},
      .fields = {{.name = "id", .from = "header:event_id"}, {.name = "n", .type = pawl::Type::integer}},
      .dedupe = {"id"},
      .sink = pawl::TableSink{.table = "numbers"}};
  pawl::Engine engine = pawl::Engine::create({.store = store, .pipelines = {pipeline}}).value();
  if (engine.drain().failed()) return 1;
  std::cout << "sum: " << engine.query("SELECT sum(n) FROM numbers").value().rows[0][0].integer() << '\n';
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return count == 3 ? sum_up(arguments[1], arguments[2]) : 2;
  } catch (const std::exception& exception) {
    std::cerr << exception.what() << '\n';
    return 1;
  }
}
