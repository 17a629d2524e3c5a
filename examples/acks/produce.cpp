// Publishes events one at a time, and prints for each how many milliseconds it waited and what became of it.
// Usage: acks_example TOPIC COUNT PROPERTY=VALUE...

#include <chrono>
#include <iostream>
#include <span>
#include <string>

#include <pawl/publisher.hpp>

namespace {

int produce(const std::string& topic, int count, std::span<char*> properties) {
  pawl::Settings settings{.topics = {{.name = topic, .partitions = 1}}};
  for (const std::string property : properties)
    settings.kafka[property.substr(0, property.find('='))] = property.substr(property.find('=') + 1);
  pawl::Result<pawl::Publisher> publisher = pawl::Publisher::create(settings, {.source_service = "acks-example"});
  if (!publisher) {
    std::cerr << publisher.error().message << '\n';
    return 2;
  }
  for (int n = 0; n < count; ++n) {
    const auto begun = std::chrono::steady_clock::now();
    const pawl::Delivery delivery = publisher->publish_and_wait(
        {.topic = topic, .key = "k", .payload = pawl::Payload::json("{\"n\":" + std::to_string(n) + "}")});
    const std::chrono::duration<double, std::milli> wait = std::chrono::steady_clock::now() - begun;
    std::cout << wait.count() << ' ' << (delivery.failure ? to_string(*delivery.failure) : "delivered") << '\n';
    if (!delivery.ok()) std::cerr << delivery.message << '\n';
  }
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 4) {
    std::cerr << "usage: acks_example TOPIC COUNT PROPERTY=VALUE...\n";
    return 2;
  }
  return produce(arguments[1], static_cast<int>(pawl::Value{arguments[2]}.integer()),
                 {arguments + 3, arguments + count});
}
