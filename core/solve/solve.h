#pragma once

#include <memory>

#include "core/analysis/analysis.h"
#include "core/base/files.h"
#include "core/base/progress.h"

namespace stagecut {

struct Frame;
struct MeasuredRun;

/// A model with a plan and all that follows from it. The large parts are shared, so it is cheap to copy, and it is safe
/// to read from any thread.
struct Solution {
  Path model_path;  ///< empty if the model came from no file
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Graph> graph;
  Plan plan;
  std::shared_ptr<const Costs> costs;
  std::shared_ptr<const Analysis> analysis;
  std::shared_ptr<const Frame> frame;  ///< lets `revise` keep the graph
  bool is_from_a_plan_file = false;    ///< so its cut stays when a command line adds other options

  /// Null if the plan has none.
  const MeasuredRun* run() const;
};

/// Binds the model, searches strategies, cuts and analyses. Throws an Error if the request cannot be used.
Solution solve(std::shared_ptr<const Model> model, const Request& request, const Progress& progress = {});

/// What to search for again even if the request does not call for it.
struct Redo {
  bool cut = false;              ///< "Re-run cut": an automatic cut that keeps the locked boundaries
  bool strategies = false;       ///< "Search strategies"
  bool only_if_it_fits = false;  ///< the caller has no use for a plan that does not fit: see Effort::IfItFits
};

/// `before` under another request. A new piece count or cut option cuts again, new shards or a search option search
/// again, and other choices stay.
Solution revise(const Solution& before, Request request, Redo redo = {}, const Progress& progress = {});

/// `before` on a model that was read again. Choices stay where names still match, and a problem lists the rest.
Solution rebase(const Solution& before, std::shared_ptr<const Model> model, const Progress& progress = {});

/// `before` with another cut. It only analyses, and searches the order again under `--schedule auto`, so it can follow
/// a drag.
Solution with_cut(const Solution& before, Cut cut);

}  // namespace stagecut
