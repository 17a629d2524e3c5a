// How variables get into and out of activities.

#include <fmt/core.h>

#include "bpmn/model/reader.hpp"
#include "core/text.hpp"

namespace pawl::detail {

void ProcessReader::read_mappings(const XmlElement& element, FlowNode& node) {
  for (const XmlElement* mapping : element.extensions("inputOutput")) {
    for (const XmlElement& parameter : mapping->children) {
      const bool is_input = parameter.is("inputParameter", XmlSpace::camunda);
      if (!is_input && !parameter.is("outputParameter", XmlSpace::camunda)) continue;
      if (parameter.attribute("name").empty())
        problem(parameter.line, fmt::format("the {} needs a name", parameter.tag));
      if (!is_input && node.role == FlowNode::Role::inner) {
        problem(parameter.line,
                "a multi-instance activity cannot have an outputParameter, since each instance would overwrite it");
      }
      (is_input ? node.inputs : node.outputs).push_back(read_mapped(parameter, parameter.attribute("name")));
    }
  }
}

MappedValue ProcessReader::read_mapped(const XmlElement& holder, std::string name) {
  if (holder.children.size() > 1) problem(holder.line, "it may hold only one list or map");
  MappedValue value = holder.children.empty() ? MappedValue{.expression = expression(holder, holder.text)}
                                              : read_mapped_collection(holder.children.front());
  value.name = std::move(name);
  return value;
}

MappedValue ProcessReader::read_mapped_collection(const XmlElement& element) {
  MappedValue value;
  if (element.tag == "list") {
    value.kind = MappedValue::Kind::list;
    for (const XmlElement& item : element.children) value.parts.push_back(read_mapped_collection(item));
  } else if (element.tag == "map") {
    value.kind = MappedValue::Kind::map;
    for (const XmlElement& entry : element.children) {
      if (entry.attribute("key").empty()) problem(entry.line, "the entry needs a key");
      value.parts.push_back(read_mapped(entry, ""));
      value.parts.back().key = expression(entry, entry.attribute("key"));
    }
  } else if (element.tag != "script") {
    value = read_mapped(element, "");
  }
  return value;
}

void ProcessReader::read_call(const XmlElement& element, CalledElement& call) {
  const std::string_view key = trim(element.attribute("calledElement"));
  if (key.empty() && element.camunda("caseRef").empty())
    problem(element.line, "the call activity needs a calledElement");
  call.key = expression(element, key);
  call.binding = element.camunda("calledElementBinding");
  if (call.binding.empty()) call.binding = "latest";
  if (call.binding == "version" || call.binding == "versionTag") {
    const std::string_view attribute = call.binding == "version" ? "calledElementVersion" : "calledElementVersionTag";
    if (element.camunda(attribute).empty())
      problem(element.line, fmt::format("this binding needs a camunda:{}", attribute));
    call.version = expression(element, element.camunda(attribute));
  } else if (call.binding != "latest" && call.binding != "deployment") {
    problem(element.line, "the calledElementBinding must be latest, deployment, version or versionTag");
  }
  for (const XmlElement* in : element.extensions("in")) {
    if (const std::string& business_key = in->attribute("businessKey"); !business_key.empty()) {
      call.business_key = expression(*in, business_key);
    } else {
      call.in.push_back(read_passed(*in));
    }
  }
  for (const XmlElement* out : element.extensions("out")) call.out.push_back(read_passed(*out));
}

PassedVariable ProcessReader::read_passed(const XmlElement& element) {
  PassedVariable passed{.local = is_true_in_xml(element.attribute("local"))};
  if (element.attribute("variables") == "all") return passed;
  passed.source = element.attribute("source");
  passed.expression = expression(element, element.attribute("sourceExpression"));
  passed.target = element.attribute("target");
  if (passed.target.empty() || (passed.source.empty() && element.attribute("sourceExpression").empty())) {
    problem(
        element.line,
        fmt::format("camunda:{} needs a source or a sourceExpression and a target, or variables=\"all\"", element.tag));
  }
  return passed;
}

}  // namespace pawl::detail
