// The drawing of a process, for the console.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "bpmn/model/reader.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

struct DrawnBox {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] std::string members() const {
    return fmt::format(R"("x":{},"y":{},"width":{},"height":{})", x, y, width, height);
  }
};

double drawn_number(const XmlElement& element, std::string_view name) {
  const std::string& text = element.attribute(name);
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::isfinite(number) ? number : 0;
}

std::optional<DrawnBox> drawn_bounds(const XmlElement* holder) {
  const XmlElement* bounds = holder != nullptr ? holder->child("Bounds", XmlSpace::drawing) : nullptr;
  if (bounds == nullptr) return std::nullopt;
  return DrawnBox{drawn_number(*bounds, "x"), drawn_number(*bounds, "y"), drawn_number(*bounds, "width"),
                  drawn_number(*bounds, "height")};
}

void index_elements(const XmlElement& element, ElementsById& index) {
  if (element.space != XmlSpace::bpmn) return;
  if (!element.id().empty()) index.emplace(element.id(), &element);
  for (const XmlElement& child : element.children) index_elements(child, index);
}

class Drawing {
 public:
  // `plane` is a BPMNPlane, which may show other pools too.
  void copy(const XmlElement& plane, const ElementsById& elements) {
    for (const XmlElement& drawn : plane.children) {
      const auto found = elements.find(drawn.reference("bpmnElement"));
      if (found == elements.end()) continue;
      const std::optional<DrawnBox> label = drawn_bounds(drawn.child("BPMNLabel", XmlSpace::drawing));
      if (const std::optional<DrawnBox> box = drawn_bounds(&drawn))
        add_shape(*found->second, *box, label, is_true_in_xml(drawn.attribute("isExpanded")));
      std::vector<std::string> points;
      for (const XmlElement& point : drawn.children) {
        if (point.tag == "waypoint")
          points.push_back(fmt::format("[{},{}]", drawn_number(point, "x"), drawn_number(point, "y")));
      }
      if (!points.empty()) add_edge(*found->second, join(points, ","), label);
    }
  }

  // Each node goes in the column of its distance from a start. Subprocesses are drawn closed, with their contents in
  // bands of their own below.
  void lay_out(const XmlElement& scope) {
    std::map<std::string, std::vector<std::string>> followers;
    std::map<std::string, int> columns;
    std::vector<std::string> order;
    for (const XmlElement& child : scope.children) {
      if (child.is("sequenceFlow")) followers[child.reference("sourceRef")].push_back(child.reference("targetRef"));
      if (child.is("boundaryEvent")) followers[child.reference("attachedToRef")].push_back(child.id());
      if (child.is("startEvent") && columns.emplace(child.id(), 0).second) order.push_back(child.id());
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      const int column = columns[order[next]] + 1;
      for (const std::string& follower : followers[order[next]]) {
        if (columns.emplace(follower, column).second) order.push_back(follower);
      }
    }
    const std::map<std::string, DrawnBox> boxes = place(scope, columns);
    for (const XmlElement& child : scope.children) {
      if (child.is("subProcess")) lay_out(child);
      const auto from = boxes.find(child.reference("sourceRef"));
      const auto to = boxes.find(child.reference("targetRef"));
      if (!child.is("sequenceFlow") || from == boxes.end() || to == boxes.end()) continue;
      const DrawnBox& source = from->second;
      const DrawnBox& target = to->second;
      add_edge(child,
               fmt::format("[{},{}],[{},{}]", source.x + source.width, source.y + source.height / 2, target.x,
                           target.y + target.height / 2),
               std::nullopt);
    }
  }

  [[nodiscard]] bool empty() const { return shapes_.empty(); }
  [[nodiscard]] std::string json() const {
    return fmt::format(R"({{"shapes":[{}],"edges":[{}]}})", join(shapes_, ","), join(edges_, ","));
  }

 private:
  std::map<std::string, DrawnBox> place(const XmlElement& scope, std::map<std::string, int>& columns) {
    std::map<std::string, DrawnBox> boxes;
    std::map<int, int> rows;
    const int first_row = rows_used_;
    for (const XmlElement& child : scope.children) {
      if (!is_flow_node(child) || child.is("boundaryEvent")) continue;
      const int column = columns[child.id()];
      const int row = first_row + rows[column]++;
      rows_used_ = std::max(rows_used_, row + 1);
      DrawnBox box{.width = 100, .height = 80};
      if (child.tag.ends_with("Event")) box.width = box.height = 36;
      if (child.tag.ends_with("Gateway")) box.width = box.height = 50;
      box.x = 80 + 160.0 * column - box.width / 2;
      box.y = 80 + 120.0 * row - box.height / 2;
      add_shape(child, boxes[child.id()] = box, std::nullopt, false);
    }
    std::map<std::string, int> attached;
    for (const XmlElement& child : scope.children) {
      if (!child.is("boundaryEvent")) continue;
      const DrawnBox host = boxes[child.reference("attachedToRef")];
      const double from_right = 40 + 38.0 * attached[child.reference("attachedToRef")]++;
      const DrawnBox box{
          .x = host.x + host.width - from_right, .y = host.y + host.height - 18, .width = 36, .height = 36};
      add_shape(child, boxes[child.id()] = box, std::nullopt, false);
    }
    return boxes;
  }

  static std::string shared_members(const XmlElement& element, const std::optional<DrawnBox>& label) {
    const XmlElement* text = element.child("text");
    return fmt::format(R"("id":{},"kind":{},"name":{},"label":{})", json_string(element.id()), json_string(element.tag),
                       json_string(text != nullptr ? text->text : element.attribute("name")),
                       label ? "{" + label->members() + "}" : "null");
  }

  void add_shape(const XmlElement& element, const DrawnBox& box, const std::optional<DrawnBox>& label, bool expanded) {
    std::string event = "null";
    for (const XmlElement& child : element.children) {
      if (child.tag.ends_with("EventDefinition")) event = json_string(child.tag.substr(0, child.tag.rfind("Event")));
    }
    std::string_view loop = "null";
    if (const XmlElement* many = element.child("multiInstanceLoopCharacteristics"))
      loop = is_true_in_xml(many->attribute("isSequential")) ? R"("sequential")" : R"("parallel")";
    const bool interrupting =
        element.attribute("cancelActivity") != "false" && element.attribute("isInterrupting") != "false";
    shapes_.push_back(fmt::format(R"({{{},"event":{},{},"expanded":{},"interrupting":{},"loop":{}}})",
                                  shared_members(element, label), event, box.members(), expanded, interrupting, loop));
  }

  void add_edge(const XmlElement& element, const std::string& points, const std::optional<DrawnBox>& label) {
    edges_.push_back(fmt::format(R"({{{},"points":[{}]}})", shared_members(element, label), points));
  }

  std::vector<std::string> shapes_;
  std::vector<std::string> edges_;
  int rows_used_ = 0;
};

// The first plane that shows something directly inside the process. A closed subprocess has a plane of its own.
const XmlElement* plane_of_process(const XmlElement& root, const XmlElement& process) {
  ElementsById own;
  for (const XmlElement& child : process.children) {
    if (is_flow_node(child)) own.emplace(child.id(), &child);
  }
  for (const XmlElement& diagram : root.children) {
    const XmlElement* plane = diagram.child("BPMNPlane", XmlSpace::drawing);
    const auto is_own = [&](const XmlElement& drawn) { return own.contains(drawn.reference("bpmnElement")); };
    if (plane != nullptr && std::ranges::any_of(plane->children, is_own)) return plane;
  }
  return nullptr;
}

}  // namespace

std::string diagram_json(std::string_view xml, const std::string& key) {
  Drawing drawing;
  const std::expected<XmlElement, ModelProblem> root = read_xml(xml);
  ElementsById elements;
  if (root) index_elements(*root, elements);
  if (const auto process = elements.find(key); process != elements.end()) {
    if (const XmlElement* plane = plane_of_process(*root, *process->second)) drawing.copy(*plane, elements);
    if (drawing.empty()) drawing.lay_out(*process->second);
  }
  return drawing.json();
}

}  // namespace pawl::detail
