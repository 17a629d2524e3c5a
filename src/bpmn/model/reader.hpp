#pragma once

// Turns one <process> into a graph. It goes on after a problem, so that one reading finds them all.

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bpmn/model.hpp"
#include "bpmn/model/graph.hpp"
#include "bpmn/model/xml.hpp"

namespace pawl::detail {

using ElementsById = std::map<std::string, const XmlElement*>;

class ProcessReader {
 public:
  // `declared` are the children of <definitions>.
  ProcessReader(const ElementsById& declared, std::vector<ModelProblem>& problems)
      : declared_{declared}, problems_{problems} {}

  [[nodiscard]] std::shared_ptr<const ProcessGraph> read(const XmlElement& process);

 private:
  // What the children of one process or subprocess can refer to.
  struct Siblings {
    std::map<std::string, FlowNode*> nodes;          // A multi-instance activity is its body.
    std::map<std::string, std::string> link_throws;  // By id, the name of the link.
    std::map<std::string, FlowNode*> link_catches;   // By the name of the link.
  };

  // scopes.cpp
  void read_scope(const XmlElement& element, FlowNode& scope);
  void read_child(const XmlElement& element, FlowNode& scope, Siblings& siblings);
  void read_flow(const XmlElement& element, Siblings& siblings);
  void attach_boundary(const XmlElement& element, Siblings& siblings);
  void choose_start(FlowNode& scope, const std::vector<FlowNode*>& starts);
  FlowNode& add_node(const XmlElement& element, const FlowNode* parent, std::string id);

  // activities.cpp
  void read_activity(const XmlElement& element, FlowNode& node);
  bool read_implementation(const XmlElement& element, FlowNode& node);
  void read_job_settings(const XmlElement& element, FlowNode& node);
  void read_loop(const XmlElement& element, FlowNode& body);
  Expression read_priority(const XmlElement& element, std::string_view attribute);

  // events.cpp
  void read_event(const XmlElement& element, FlowNode& node);
  void read_message(const XmlElement& element, FlowNode& node);
  void read_timer(const XmlElement& definition, FlowNode& node);
  void read_error(const XmlElement& definition, FlowNode& node);

  // mappings.cpp
  void read_mappings(const XmlElement& element, FlowNode& node);
  MappedValue read_mapped(const XmlElement& holder, std::string name);
  MappedValue read_mapped_collection(const XmlElement& element);
  void read_call(const XmlElement& element, CalledElement& call);
  PassedVariable read_passed(const XmlElement& element);

  // reader.cpp
  // Not given if `text` is empty.
  Expression expression(const XmlElement& at, std::string_view text);
  Expression condition(const XmlElement& element);
  void problem(int line, std::string message);

  const ElementsById& declared_;
  std::vector<ModelProblem>& problems_;
  std::shared_ptr<ProcessGraph> graph_ = std::make_shared<ProcessGraph>();
  std::string current_;  // The id of the element that is being read.
};

[[nodiscard]] bool is_flow_node(const XmlElement& element);
[[nodiscard]] bool is_true_in_xml(std::string_view value);
// Adds each element and attribute under `process` that would change what it does, and that Pawl does not have.
void find_unsupported(const XmlElement& process, std::vector<ModelProblem>& problems);
// Adds the cycles that no token could rest in or leave.
void find_endless_cycles(const ProcessGraph& graph, std::vector<ModelProblem>& problems);

}  // namespace pawl::detail
