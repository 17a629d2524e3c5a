#include "bpmn/model/xml.hpp"

#include <fmt/core.h>
#include <pugixml.hpp>

#include <algorithm>
#include <map>

#include "bpmn/limits.hpp"
#include "codec/json.hpp"
#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

XmlSpace xml_space_of(std::string_view address) {
  if (address.empty()) return XmlSpace::none;
  if (address == "http://www.omg.org/spec/BPMN/20100524/MODEL") return XmlSpace::bpmn;
  if (address == "http://www.omg.org/spec/BPMN/20100524/DI" || address.starts_with("http://www.omg.org/spec/DD/"))
    return XmlSpace::drawing;
  if (address == "http://camunda.org/schema/1.0/bpmn" || address == "http://activiti.org/bpmn" ||
      address == "http://www.camunda.com/fox" || address == "http://operaton.org/schema/1.0/bpmn") {
    return XmlSpace::camunda;
  }
  return address.starts_with("http://camunda.org/schema/zeebe/") ? XmlSpace::zeebe : XmlSpace::other;
}

// Where the lines end. pugixml counts its offsets in the file as it is after conversion to UTF-8.
std::vector<std::ptrdiff_t> xml_line_ends(std::string_view bytes, pugi::xml_encoding encoding) {
  const bool big_endian = encoding == pugi::encoding_utf16_be || encoding == pugi::encoding_utf32_be;
  std::size_t width = encoding == pugi::encoding_utf8 || encoding == pugi::encoding_latin1 ? 1 : 2;
  if (encoding == pugi::encoding_utf32_be || encoding == pugi::encoding_utf32_le) width = 4;
  std::vector<std::ptrdiff_t> ends;
  std::ptrdiff_t offset = 0;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    std::uint32_t unit = 0;
    for (std::size_t i = 0; i < width; ++i)
      unit = (unit << 8U) | static_cast<unsigned char>(bytes[at + (big_endian ? i : width - 1 - i)]);
    if (unit == '\n') ends.push_back(offset);
    if (unit < 0x80 || encoding == pugi::encoding_utf8) {
      offset += 1;
    } else if (unit < 0x800 || (unit >= 0xD800 && unit < 0xE000)) {
      offset += 2;
    } else {
      offset += unit < 0x10000 ? 3 : 4;
    }
  }
  return ends;
}

class XmlCopier {
 public:
  explicit XmlCopier(std::vector<std::ptrdiff_t> line_ends) : line_ends_{std::move(line_ends)} {}

  [[nodiscard]] std::unexpected<ModelProblem> refuse(std::ptrdiff_t offset, std::string message) const {
    return std::unexpected{ModelProblem{.line = line_at(offset), .message = std::move(message)}};
  }

  std::expected<XmlElement, ModelProblem> copy(pugi::xml_node node, int depth) {
    const std::ptrdiff_t offset = node.offset_debug();
    if (depth > bpmn_limits::file_nesting) {
      return refuse(
          offset, fmt::format("elements are nested more than {} deep; use call activities", bpmn_limits::file_nesting));
    }
    if (++elements_ > bpmn_limits::file_elements)
      return refuse(offset, fmt::format("the file has more than {} elements; split it", bpmn_limits::file_elements));
    const std::vector<std::string> declared = declare(node);
    XmlElement element{.line = line_at(offset)};
    if (!resolve(node.name(), element.space, element.tag)) return undeclared(offset, node.name());
    for (const pugi::xml_attribute given : node.attributes()) {
      const std::string_view name = given.name();
      XmlAttribute& attribute = element.attributes.emplace_back(XmlSpace::none, given.name(), given.value());
      if (!is_utf8(name) || !is_utf8(attribute.value)) return no_character(offset);
      if (name.contains(':') && !resolve(name, attribute.space, attribute.name)) return undeclared(offset, name);
    }
    for (const pugi::xml_node child : node.children()) {
      if (child.type() == pugi::node_element) element.children.push_back(PAWL_TRY(copy(child, depth + 1)));
      if (child.type() == pugi::node_pcdata || child.type() == pugi::node_cdata) element.text += child.value();
    }
    if (!is_utf8(element.tag) || !is_utf8(element.text)) return no_character(offset);
    element.text = std::string{trim(element.text)};
    for (const std::string& prefix : declared) prefixes_[prefix].pop_back();
    return element;
  }

 private:
  [[nodiscard]] int line_at(std::ptrdiff_t offset) const {
    return static_cast<int>(std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin()) + 1;
  }

  [[nodiscard]] std::unexpected<ModelProblem> undeclared(std::ptrdiff_t offset, std::string_view name) const {
    return refuse(offset, fmt::format("the prefix of \"{}\" is not declared; add its xmlns", printable(name, 100)));
  }

  // pugixml writes any number of a reference such as &#xD800; as if it were a character.
  [[nodiscard]] std::unexpected<ModelProblem> no_character(std::ptrdiff_t offset) const {
    return refuse(offset, "this element has a code that is no Unicode character; remove it");
  }

  std::vector<std::string> declare(pugi::xml_node node) {
    std::vector<std::string> declared;
    for (const pugi::xml_attribute attribute : node.attributes()) {
      const std::string_view name = attribute.name();
      if (name != "xmlns" && !name.starts_with("xmlns:")) continue;
      declared.emplace_back(name == "xmlns" ? "" : name.substr(name.find(':') + 1));
      prefixes_[declared.back()].push_back(xml_space_of(attribute.value()));
    }
    return declared;
  }

  bool resolve(std::string_view name, XmlSpace& space, std::string& local) const {
    const std::size_t colon = name.find(':');
    const auto found = prefixes_.find(name.contains(':') ? name.substr(0, colon) : "");
    if (found == prefixes_.end() || found->second.empty()) return false;
    space = found->second.back();
    local = name.substr(colon + 1);
    return true;
  }

  std::vector<std::ptrdiff_t> line_ends_;
  std::map<std::string, std::vector<XmlSpace>, std::less<>> prefixes_{
      {"", {XmlSpace::none}}, {"xml", {XmlSpace::other}}, {"xmlns", {XmlSpace::other}}};
  std::size_t elements_ = 0;
};

// The offset of the first byte that is not UTF-8, if there is one.
std::optional<std::ptrdiff_t> first_invalid_utf8(std::string_view bytes) {
  if (is_utf8(bytes)) return std::nullopt;
  const std::string valid = replace_invalid_utf8(bytes);
  return std::ranges::mismatch(bytes, valid).in1 - bytes.begin();
}

}  // namespace

const std::string& XmlElement::attribute(std::string_view name, XmlSpace in) const {
  static const std::string none;
  for (const XmlAttribute& each : attributes) {
    if (each.space == in && each.name == name) return each.value;
  }
  return none;
}

std::string XmlElement::reference(std::string_view name) const {
  const std::string& written = attribute(name);
  return std::string{trim(std::string_view{written}.substr(written.find(':') + 1))};
}

const XmlElement* XmlElement::child(std::string_view name, XmlSpace in) const {
  const auto found = std::ranges::find_if(children, [&](const XmlElement& each) { return each.is(name, in); });
  return found == children.end() ? nullptr : &*found;
}

std::vector<const XmlElement*> XmlElement::extensions(std::string_view name) const {
  std::vector<const XmlElement*> found;
  if (const XmlElement* all = child("extensionElements")) {
    for (const XmlElement& each : all->children) {
      if (each.is(name, XmlSpace::camunda)) found.push_back(&each);
    }
  }
  return found;
}

std::expected<XmlElement, ModelProblem> read_xml(std::string_view bytes) {
  if (bytes.size() > bpmn_limits::file_bytes) {
    return XmlCopier{{}}.refuse(
        0, fmt::format("the file is larger than {}; split it", size_text(bpmn_limits::file_bytes)));
  }
  // pugixml neither fetches nor expands what a DOCTYPE declares.
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(bytes.data(), bytes.size(), pugi::parse_default | pugi::parse_doctype);
  XmlCopier copier{xml_line_ends(bytes, parsed.encoding)};
  for (const pugi::xml_node node : document.children()) {
    if (node.type() == pugi::node_doctype)
      return copier.refuse(node.offset_debug(), "a DOCTYPE is not allowed; remove it");
  }
  if (parsed.status != pugi::status_ok) {
    return copier.refuse(parsed.offset,
                         fmt::format("the file is not well-formed XML: {}", lower(parsed.description())));
  }
  if (const auto offset = parsed.encoding == pugi::encoding_utf8 ? first_invalid_utf8(bytes) : std::nullopt)
    return copier.refuse(*offset, "this is not UTF-8; save the file as UTF-8, UTF-16 or ISO-8859-1, and declare which");
  return copier.copy(document.document_element(), 1);
}

}  // namespace pawl::detail
