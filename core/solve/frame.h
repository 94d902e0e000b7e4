#pragma once

#include <memory>
#include <optional>

#include "core/measured/run.h"
#include "core/plan/plan.h"
#include "core/rewrite/bind.h"
#include "core/trainers/stated_split.h"

namespace stagecut {

/// All that decides which graph a model becomes.
struct Binding {
  GraphOptions options;
  Fitting fitting;

  bool operator==(const Binding&) const = default;
};

/// What follows from a model and a request before anything is searched.
struct Frame {
  std::shared_ptr<const Graph> graph;
  Binding binding;
  Setup setup;
  StatedSplit stated;  ///< the user's own cut, from whichever option states it
  bool by_labels = false;
  std::shared_ptr<const MeasuredRun> run;
  std::vector<Problem> run_problems;

  bool is_automatic() const { return !stated.layers && !by_labels; }
};

/// Binds the model, unless `earlier` has the same graph, and fills in every default.
/// Throws an Error that names the options if they do not agree with each other or with the model.
Frame make_frame(const Model& model, const Request& request, const Frame* earlier = nullptr);

/// The cut that the user stated. The frame must not be automatic.
Cut stated_cut(const Frame& frame, const Request& request);

/// The length of a list of devices or of memories, if the request has one.
std::optional<int> listed_stages(const Request& request);

}  // namespace stagecut
