// The stored form of a family. Members that are empty or zero are left out, so a new one needs no new format.

#include <algorithm>
#include <charconv>
#include <utility>

#include "bpmn/instance.hpp"
#include "core/json_text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t family_format = 1;

class FamilyWriter {
 public:
  void open(std::string_view name, char bracket) {
    begin(name);
    out += bracket;
  }
  void close(char bracket) { out += bracket; }
  void put(std::string_view name, std::int64_t number) {
    if (number == 0) return;
    begin(name);
    out += std::to_string(number);
  }
  void put(std::string_view name, std::string_view text) {
    if (text.empty()) return;
    begin(name);
    quote(text);
  }
  void put(std::string_view name, const std::vector<std::string>& texts) {
    if (texts.empty()) return;
    begin(name);
    out += json_strings(texts);
  }
  // Each is [name, type, value], and then its valueInfo if it has any.
  void put(const Variables& variables) {
    if (variables.empty()) return;
    open("variables", '[');
    for (const auto& [name, variable] : variables) {
      open({}, '[');
      quote(name);
      put({}, variable.type);
      out += ',';
      variable.value.kind == JsonTree::Kind::string ? quote(variable.value.text) : append(variable.value.json());
      if (variable.info.kind != JsonTree::Kind::null) append("," + variable.info.json());
      close(']');
    }
    close(']');
  }

  std::string out;

 private:
  void append(std::string_view json) { out += json; }
  void begin(std::string_view name) {
    if (!out.empty() && out.back() != '{' && out.back() != '[') out += ',';
    if (!name.empty()) out.append("\"").append(name).append("\":");
  }
  void quote(std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
      out.append("\"").append(text).append("\"");
    } else {
      out += json_string(text);
    }
  }
};

// One list of members serves both directions.
template <class Item, class Visit>
void instance_members(Item& instance, Visit visit) {
  visit("id", instance.id);
  visit("definition", instance.definition);
  visit("parent", instance.parent);
  visit("key", instance.business_key);
  visit("top", instance.top);
  visit("caller", instance.caller);
}

template <class Item, class Visit>
void execution_members(Item& execution, Visit visit) {
  visit("id", execution.id);
  visit("parent", execution.parent);
  visit("activity", execution.activity);
  visit("flow", execution.flow);
  visit("called", execution.called);
}

template <class Item, class Visit>
void wait_members(Item& wait, Visit visit) {
  visit("id", wait.id);
  visit("execution", wait.execution);
  visit("activity", wait.activity);
  visit("name", wait.name);
  visit("job", wait.job_type);
  visit("configuration", wait.job_configuration);
  visit("priority", wait.priority);
  visit("retry", wait.retry);
  visit("assignee", wait.assignee);
  visit("form", wait.form_key);
  visit("groups", wait.candidate_groups);
  visit("users", wait.candidate_users);
  visit("cycle", wait.cycle);
  visit("fired", wait.fired);
}

struct StoredMembers {
  const JsonTree& object;

  [[nodiscard]] std::int64_t number(std::string_view name) const {
    const std::string& text = object[name].text;
    std::int64_t read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    return read;
  }
  [[nodiscard]] Variables variables() const {
    Variables read;
    for (const JsonTree& stored : object["variables"].children) {
      const std::vector<JsonTree>& parts = stored.children;
      if (parts.size() < 3) continue;
      read.emplace_hint(read.end(), parts[0].text,
                        Variable{parts[1].text, parts[2], parts.size() > 3 ? parts[3] : JsonTree{}});
    }
    return read;
  }
  void operator()(std::string_view name, std::int64_t& into) const { into = number(name); }
  void operator()(std::string_view name, std::string& into) const { into = object[name].text; }
  void operator()(std::string_view name, std::vector<std::string>& into) const {
    for (const JsonTree& text : object[name].children) into.push_back(text.text);
  }
};

// Fills in what is not stored, and says whether everything refers to something. Parents are older than their children.
bool link_family(Family& family) {
  for (const auto& [id, instance] : family.instances) {
    const auto top = family.executions.find(instance.top);
    const auto caller = family.executions.find(instance.caller);
    if (top == family.executions.end() || top->second.parent != 0 || instance.caller >= instance.top) return false;
    if (instance.caller != 0 && (caller == family.executions.end() || caller->second.called != id)) return false;
    top->second.instance = id;
  }
  for (auto& [id, execution] : family.executions) {
    if (const auto parent = family.executions.find(execution.parent);
        parent != family.executions.end() && parent->first < id) {
      execution.instance = parent->second.instance;
      parent->second.children.push_back(id);
    }
    if (execution.instance.empty() || id <= 0 || id > family.last_id) return false;
    const Instance* called = family.instance(execution.called);
    if (!execution.called.empty() && (called == nullptr || called->caller != id)) return false;
  }
  for (auto& [id, wait] : family.open_waits) {
    const auto owner = family.executions.find(wait.execution);
    if (owner == family.executions.end() || id > family.last_id) return false;
    wait.instance = owner->second.instance;
    owner->second.waits.push_back(id);
  }
  return true;
}

}  // namespace

std::string Family::serialised() const {
  FamilyWriter writer;
  const auto put = [&](std::string_view name, const auto& member) { writer.put(name, member); };
  writer.open({}, '{');
  put("format", family_format);
  put("root", root);
  put("last_id", last_id);
  put("last_call", last_call);
  writer.open("instances", '[');
  for (const auto& [id, each] : instances) {
    writer.open({}, '{');
    instance_members(each, put);
    writer.put(each.variables);
    writer.close('}');
  }
  writer.close(']');
  writer.open("executions", '[');
  for (const auto& [id, each] : executions) {
    writer.open({}, '{');
    execution_members(each, put);
    put("stage", std::int64_t{std::to_underlying(each.stage)});
    writer.put(each.variables);
    writer.close('}');
  }
  writer.close(']');
  writer.open("waits", '[');
  for (const auto& [id, each] : open_waits) {
    writer.open({}, '{');
    wait_members(each, put);
    put("kind", std::int64_t{std::to_underlying(each.kind)});
    put("due", microseconds_of(each.due));
    put("shared", std::int64_t{each.exclusive ? 0 : 1});
    writer.close('}');
  }
  writer.close(']');
  writer.close('}');
  return std::move(writer.out);
}

Result<Family> Family::parse(std::string_view text) {
  const auto damaged = [] { return reject("the stored state of the process instance is damaged"); };
  const Result<JsonTree> tree = JsonTree::parse(text, 250);  // Deeper than any valueInfo.
  if (!tree) return damaged();
  const StoredMembers whole{*tree};
  if (whole.number("format") > family_format)
    return reject("a newer version of Pawl stored this process instance; upgrade");
  if (whole.number("format") != family_format) return damaged();
  Family family{
      .root = (*tree)["root"].text, .last_id = whole.number("last_id"), .last_call = whole.number("last_call")};
  for (const JsonTree& object : (*tree)["instances"].children) {
    const StoredMembers stored{object};
    Instance& each = family.instances[object["id"].text];
    instance_members(each, stored);
    each.variables = stored.variables();
  }
  for (const JsonTree& object : (*tree)["executions"].children) {
    const StoredMembers stored{object};
    Execution& each = family.executions[stored.number("id")];
    execution_members(each, stored);
    each.stage = static_cast<Execution::Stage>(stored.number("stage"));
    each.variables = stored.variables();
    if (each.stage > Execution::Stage::after) return damaged();
  }
  for (const JsonTree& object : (*tree)["waits"].children) {
    const StoredMembers stored{object};
    Wait& each = family.open_waits[stored.number("id")];
    wait_members(each, stored);
    each.kind = static_cast<Wait::Kind>(stored.number("kind"));
    each.due = instant_of(stored.number("due"));
    each.exclusive = stored.number("shared") == 0;
    if (each.kind > Wait::Kind::incident) return damaged();
  }
  if (!link_family(family)) return damaged();
  return family;
}

}  // namespace pawl::detail
