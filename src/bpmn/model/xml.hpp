#pragma once

// An XML file as a tree, with its namespaces resolved and its lines known.

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "bpmn/model.hpp"

namespace pawl::detail {

enum class XmlSpace : std::uint8_t { none, bpmn, drawing, camunda, zeebe, other };

struct XmlAttribute {
  XmlSpace space = XmlSpace::none;
  std::string name{};
  std::string value{};
};

struct XmlElement {
  XmlSpace space = XmlSpace::none;
  std::string tag{};
  int line = 0;
  std::string text{};  // Trimmed.
  std::vector<XmlAttribute> attributes{};
  std::vector<XmlElement> children{};

  [[nodiscard]] bool is(std::string_view name, XmlSpace in = XmlSpace::bpmn) const {
    return space == in && tag == name;
  }
  // Empty if there is none.
  [[nodiscard]] const std::string& attribute(std::string_view name, XmlSpace in = XmlSpace::none) const;
  [[nodiscard]] const std::string& camunda(std::string_view name) const { return attribute(name, XmlSpace::camunda); }
  [[nodiscard]] const std::string& id() const { return attribute("id"); }
  // The id that an attribute refers to, without the prefix that it may have.
  [[nodiscard]] std::string reference(std::string_view name) const;
  // The first, or null.
  [[nodiscard]] const XmlElement* child(std::string_view name, XmlSpace in = XmlSpace::bpmn) const;
  // Camunda's elements of that name among its extensionElements.
  [[nodiscard]] std::vector<const XmlElement*> extensions(std::string_view name) const;
};

// The root element. It refuses a DOCTYPE, and a file that is too large or too deep.
[[nodiscard]] std::expected<XmlElement, ModelProblem> read_xml(std::string_view bytes);

}  // namespace pawl::detail
