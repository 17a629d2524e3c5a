#pragma once

#include <chrono>
#include <thread>

namespace pawl::test {

template <class Condition>
bool eventually(const Condition& condition) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
  return condition();
}

}  // namespace pawl::test
