#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/solve/solve.h"
#include "core/trainers/trainer.h"

/// A plan in a trainer's own words, or in another tool's format.
namespace stagecut {

struct ExportFormat {
  std::string_view name;    ///< as `--to` spells it
  std::string_view title;   ///< "Graphviz DOT"
  std::string_view suffix;  ///< of a file that holds it: ".dot"
  std::function<std::string(const Solution&)> write;
  std::optional<TrainerDef> trainer;  ///< whose rules apply, if any

  /// Whether this is the format that edits the opened launch. It has no `write`, and takes its trainer and its suffix
  /// from that launch.
  bool is_the_launch() const { return !write; }
};

/// The trainers' exports in the order of their table, the opened launch, and then the other tools' formats.
std::span<const ExportFormat> export_formats();

/// Throws an Error with a suggestion if there is none.
const ExportFormat& find_export_format(std::string_view name);

struct Export {
  /// The plan as it is, if there are no obstacles. Otherwise `nearest`, under a comment that says so, or empty if there
  /// is no nearest plan.
  std::string text;
  std::vector<Problem> obstacles;   ///< exactly what the trainer cannot express or would refuse to launch
  std::optional<Solution> nearest;  ///< with obstacles: the nearest plan that has none, analysed again, if there is one
  std::string difference;           ///< how `nearest` differs, its step time, and whether it fits
  std::vector<Problem> warnings;    ///< what is known to break there, for the plan in `text`
};

/// A plan that the trainer cannot express gives obstacles and does not throw. Finding the nearest one may solve again,
/// so this can take a while.
Export export_plan(const Solution& solution, const ExportFormat& format, const Progress& progress = {});

}  // namespace stagecut
