#include "io/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "core/check.hpp"

namespace pawl::detail {
namespace {

const unsigned char* octets(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* octets_of(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

}  // namespace

std::string hmac_sha256(std::string_view secret, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
  PAWL_CHECK(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), octets(bytes), bytes.size(),
                  octets_of(digest), nullptr) != nullptr);
  return digest;
}

bool is_same_secret(std::string_view given, std::string_view secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> first{};
  std::array<unsigned char, SHA256_DIGEST_LENGTH> second{};
  PAWL_CHECK(SHA256(octets(given), given.size(), first.data()) != nullptr);
  PAWL_CHECK(SHA256(octets(secret), secret.size(), second.data()) != nullptr);
  return CRYPTO_memcmp(first.data(), second.data(), first.size()) == 0;
}

std::string base64(std::string_view bytes) {
  std::string text(4 * ((bytes.size() + 2) / 3), '\0');
  EVP_EncodeBlock(octets_of(text), octets(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3, '\0');
  const std::size_t padding = text.size() - std::min(text.size(), text.find('='));
  if (text.size() % 4 != 0 || padding > 2 || (padding > 0 && text.back() != '=') ||
      EVP_DecodeBlock(octets_of(bytes), octets(text), static_cast<int>(text.size())) != std::ssize(bytes)) {
    return std::nullopt;
  }
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace pawl::detail
