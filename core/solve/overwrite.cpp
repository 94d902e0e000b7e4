#include "core/solve/overwrite.h"

#include "core/base/error.h"
#include "core/options/options.h"
#include "core/solve/launch/opened_launch.h"

namespace stagecut {

void protect_sources(const Solution& solution, const Path& destination) {
  const auto is_destination = [&](const Path& source) {
    std::error_code ignored;
    return std::filesystem::equivalent(source, destination, ignored);
  };
  const Path& model = solution.model_path;
  if (!model.empty() && (is_destination(model) || is_destination(model / "config.json")))
    fail("{}: it is the model itself, which must not be replaced", destination.string());
  if (const auto& launch = solution.model->launch) {
    bool is_part_of_it = is_destination(launch->path);
    for (const auto& [name, text] : launch->source.files)
      is_part_of_it = is_part_of_it || (!launch->path.empty() && is_destination(launch->path.parent_path() / name));
    if (is_part_of_it)
      fail("{}: it belongs to the launch that was opened, which must not be replaced", destination.string());
  }
  Request request = solution.plan.request;
  for (const Option& option : plan_options()) {
    if (option.kind != OptionKind::File || option.attachment(request).text.empty()) continue;
    if (is_destination(option.attachment(request).name))
      fail("{}: it is the file given to --{}, which must not be replaced", destination.string(), option.name);
  }
}

}  // namespace stagecut
