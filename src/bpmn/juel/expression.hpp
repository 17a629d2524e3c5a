#pragma once

// JUEL, the language between ${ and }.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

#include "bpmn/juel/value.hpp"

namespace pawl::detail {

struct JuelTerm;

// What an expression can see. By itself it has a time and no variables, as outside any instance.
class JuelScope {
 public:
  enum class Fact : std::uint8_t { business_key, instance, definition, activity, activity_name };

  explicit JuelScope(Instant now) : now_{now} {}
  virtual ~JuelScope() = default;

  [[nodiscard]] Instant now() const { return now_; }
  // Null if there is none. It stays valid while an expression is evaluated.
  [[nodiscard]] virtual const Variable* find(const std::string& /*name*/, bool /*local*/) { return nullptr; }
  [[nodiscard]] virtual Result<> set(const std::string& /*name*/, const Variable& /*variable*/, bool /*local*/) {
    return retry("there is no instance to set a variable in");
  }
  // Empty is null.
  [[nodiscard]] virtual std::string fact(Fact /*fact*/) { return {}; }

  [[nodiscard]] Result<JuelValue> value_of(const Variable& variable);

 private:
  Instant now_;
  // The JSON that was read last: conditions and loops come back to the same variable again and again.
  std::string parsed_text_;
  std::shared_ptr<const JsonTree> parsed_;
};

// Text with any number of ${...} or #{...} in it. One that stands alone keeps the type of its result.
class Expression {
 public:
  // It fails as `reject`, also for what could only work with Java behind it.
  [[nodiscard]] static Result<Expression> parse(std::string_view text);

  // False if it was never parsed; then it evaluates to null.
  [[nodiscard]] bool given() const { return root_ != nullptr; }
  [[nodiscard]] const std::string& source() const { return source_; }
  // Its text, if it has no ${...}.
  [[nodiscard]] std::optional<std::string> constant() const;
  // The name, if it is just ${name}.
  [[nodiscard]] std::optional<std::string> identifier() const;

  // They fail as `retry`.
  [[nodiscard]] Result<JuelValue> value(JuelScope& scope) const;
  [[nodiscard]] Result<std::string> text(JuelScope& scope) const;
  // With no coercion: anything but a Boolean fails.
  [[nodiscard]] Result<bool> holds(JuelScope& scope) const;

 private:
  std::string source_;
  std::shared_ptr<const JuelTerm> root_;
};

}  // namespace pawl::detail
