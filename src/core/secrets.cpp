#include "core/secrets.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

struct Secrets {
  std::mutex mutex;
  std::vector<std::string> texts;  // The longest first, since one may hold another.
};

Secrets& secrets() {
  static Secrets all;
  return all;
}

}  // namespace

void keep_secret(std::string_view text) {
  if (text.size() < 4) return;
  auto& [mutex, texts] = secrets();
  const std::scoped_lock lock{mutex};
  for (const std::string& spelling : {std::string{text}, printable(text, SIZE_MAX)}) {
    if (std::ranges::count(texts, spelling) == 0) texts.push_back(spelling);
  }
  std::ranges::sort(texts, std::greater{}, &std::string::size);
}

std::string without_secrets(std::string text) {
  constexpr std::string_view mask = "***";
  auto& [mutex, texts] = secrets();
  const std::scoped_lock lock{mutex};
  for (const std::string& secret : texts) {
    for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += mask.size())
      text.replace(at, secret.size(), mask);
  }
  return text;
}

}  // namespace pawl::detail
