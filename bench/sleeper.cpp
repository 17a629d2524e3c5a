// Drains the pipeline of the pawl.yaml given into a function that sleeps for 10 ms, and prints how many were done.

#include <iostream>
#include <thread>

#include <pawl/pawl.hpp>

int main(int count, char** values) try {
  if (count != 2) return 2;
  pawl::Settings settings = pawl::load_settings(values[1]).value();
  pawl::Pipeline& pipeline = settings.pipelines.at(0);
  pipeline.sink = pawl::HandlerSink{.call = [](pawl::Call&) -> pawl::Result<> {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    return {};
  }};
  std::cout << pawl::Engine::create(settings).value().drain().pipelines.at(pipeline.name).counts.done << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
