#pragma once

#include <memory>
#include <optional>

#include "core/measured/run.h"
#include "core/plan/plan.h"
#include "core/rewrite/bind.h"
#include "core/trainers/stated_split.h"

namespace stagecut {

/// All that decides which graph a model becomes. Equal bindings of one model give equal graphs, so one can be reused.
struct Binding {
  GraphOptions options;
  PlanNeeds needs;

  bool operator==(const Binding&) const = default;
};

/// The fixed ground of a plan: its graph, its sizes and schedule, and any cut that the user stated. It follows from a
/// model and a request alone. `settle` adds what has to be searched: the strategies, and an automatic cut.
struct Frame {
  std::shared_ptr<const Graph> graph;
  Binding binding;
  Setup setup;
  StatedSplit stated;                      ///< the user's own cut, from whichever option states it
  bool by_labels = false;                  ///< labels are the cut itself, and not only locks on an automatic one
  std::shared_ptr<const MeasuredRun> run;  ///< null without one
  std::vector<Problem> run_problems;

  bool is_automatic() const { return !stated.layers && !by_labels; }
};

/// Binds the model, unless `earlier` has the same graph, and fills in every default.
/// Throws an Error that names the options if they do not agree with each other or with the model.
Frame make_frame(const Model& model, const Request& request, const Frame* earlier = nullptr);

/// Each node's label, or kUnlabelled: from the label file or else the model's own file, and from `--assign`.
Table<NodeId, int> stated_labels(const Frame& frame, const Request& request);

/// The cut that the user stated. The frame must not be automatic.
Cut stated_cut(const Frame& frame, const Request& request);

/// The number of stages that the request implies by a list in `--hardware` or `--memory`, if it has one.
std::optional<int> listed_stages(const Request& request);

}  // namespace stagecut
