#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/mindspore/mindspore.h"
#include "core/trainers/module_names.h"

namespace stagecut {
namespace {

/// MindSpore interleaves by using each stage's number again: 0,1,0,1 is four pieces. So a label whose module reads from
/// a later piece moves on to its stage's next chunk. If that does not fill whole chunks, the backward edge is a
/// mistake, and the labels stay as they are for the analysis to report.
void unroll_chunks(const Graph& graph, StatedSplit& stated) {
  const int stages = *stated.stages;
  std::vector<int> pieces = mapped(stated.labels, [](const Label& label) { return label.piece; });
  // A module's path is longer than its parent's, so in this order an inner label overrides an outer one.
  std::vector<int> outermost_first = indices(length(pieces));
  std::ranges::stable_sort(outermost_first, {}, [&](int label) { return stated.labels[label].target.size(); });
  Table<NodeId, int> label_of(graph.nodes.size(), -1);
  for (const int label : outermost_first) {
    for (const NodeId node : working_nodes(graph, stated.labels[label].target)) label_of[node] = label;
  }
  // The latest piece on which each node depends.
  Table<NodeId, int> reached(graph.nodes.size(), 0);
  for (const NodeId node : graph.nodes.ids()) {
    if (graph[node].derived) continue;
    graph.for_producers(node, [&](NodeId producer) { reached[node] = std::max(reached[node], reached[producer]); });
    if (label_of[node] < 0) continue;
    int& piece = pieces[label_of[node]];
    while (piece < reached[node]) piece += stages;
    reached[node] = piece;
  }
  const int used = length(std::set(pieces.begin(), pieces.end()));
  if (used <= stages || used % stages != 0 || std::ranges::max(pieces) != used - 1) return;
  for (int label = 0; label < length(pieces); ++label) stated.labels[label].piece = pieces[label];
  stated.chunks = used / stages;
}

/// The entries of `stage_config` and the `.pipeline_stage` lines, or else all settings if most of them are numbers.
std::vector<Setting> stage_assignments(const Settings& settings) {
  constexpr std::string_view kAttribute = ".pipeline_stage";
  std::vector<Setting> found;
  for (const Setting& setting : settings.all) {
    if (setting.name.find("stage_config.") != std::string::npos) found.push_back(setting);
    if (setting.written.ends_with(kAttribute) && !setting.written.ends_with("parallel_config.pipeline_stage"))
      found.emplace_back(setting).written.resize(setting.written.size() - kAttribute.size());
  }
  if (!found.empty()) return found;
  std::ranges::copy_if(settings.all, std::back_inserter(found), [](const Setting& setting) {
    return !setting.name.ends_with("()") && !setting.name.ends_with("pipeline_stages");
  });
  const auto numbers =
      std::ranges::count_if(found, [](const Setting& setting) { return parse_real(setting.value.text).has_value(); });
  return 2 * numbers >= length(found) ? found : std::vector<Setting>();
}

}  // namespace

std::optional<StatedSplit> read_cell_stages(SettingsReader& in, const Graph& graph, std::optional<int> /*stages*/) {
  StatedSplit stated;
  const auto stated_stages = in.integer("pipeline_stages", 1, limits::kPieces);
  int stages = stated_stages.value_or(0);
  const std::vector<Setting> assignments = stage_assignments(in.settings());
  check_stated_once(assignments);
  for (const Setting& setting : assignments) {
    const std::string& name = setting.written;
    const auto stage = setting.unknowns.empty() ? parse_integer(setting.value.text) : std::nullopt;
    if (!stage || *stage < 0 || *stage >= limits::kPieces) {
      fail("line {}: the stage of '{}' must be a plain number from 0 to {}, not '{}'", setting.line, printable(name),
           limits::kPieces - 1, printable(setting.value.shown()));
    }
    stated.labels.push_back({within(fmt::format("line {}", setting.line), [&] { return graph_name_of(graph, name); }),
                             static_cast<int>(*stage)});
    stages = std::max(stages, static_cast<int>(*stage) + 1);
  }
  if (stated.labels.empty()) return std::nullopt;
  stated.stages = stages;
  unroll_chunks(graph, stated);
  // Otherwise the numbers may as well be pieces, and the options say how many stages hold them.
  if (!stated.chunks && !stated_stages) stated.stages.reset();
  return stated;
}

}  // namespace stagecut
