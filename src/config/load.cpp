#include <pawl/engine.hpp>

#include "config/declarations.hpp"
#include "config/validation.hpp"
#include "core/check.hpp"

namespace pawl {

Result<Settings> load_settings(const std::filesystem::path& file) {
  using detail::Node;
  const Node root = PAWL_TRY(detail::read_yaml(file));
  Settings settings;
  if (file.has_parent_path()) settings.directory = file.parent_path();
  PAWL_TRY(read_group(root, detail::declare_settings(settings), "the file"));

  const std::optional<detail::Mistake> mistake = detail::find_mistake(settings);
  if (!mistake) return settings;
  const Node* nearest = &root;
  for (const std::string& key : mistake->path) {
    if (const Node* child = nearest->find(key)) nearest = child;
  }
  return nearest->wrong(mistake->message);
}

}  // namespace pawl
