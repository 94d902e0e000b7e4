#include "ui/graph/boundary_tool.h"

#include "core/picture/scene/captions.h"

namespace stagecut::ui {

BoundaryTool::BoundaryTool(Document& document, std::function<void()> repaint)
    : document_(document), repaint_(std::move(repaint)) {
  connect(&document, &Document::changed, this, &BoundaryTool::cancel);
}

void BoundaryTool::begin(DragStops stops) {
  stops_ = std::move(stops);
  stop_ = stops_->origin();
  landings_.clear();
  // Each stop that is weighed takes an analysis, so a larger graph gets fewer.
  constexpr int kNodesToWeigh = 2'000'000;
  const int most = std::clamp(kNodesToWeigh / std::max(1, document_.graph().nodes.size()), 16, 128);
  job_.start([places = *stops_, before = document_.solution(),
              most](const Progress& progress) { return weigh_landings(places, before, most, progress); },
             [this](std::map<int, Landing> landings) {
               landings_ = std::move(landings);
               repaint_();
             });
}

void BoundaryTool::move_near(double position) {
  if (stops_) move_to(stops_->nearest(position));
}

void BoundaryTool::move_by(int steps) {
  if (stops_) move_to(std::clamp(stop_ + steps, 0, stops_->count() - 1));
}

void BoundaryTool::move_to(int stop) {
  if (std::exchange(stop_, stop) != stop) document_.preview(stops_->moved(document_.solution(), stop));
}

bool BoundaryTool::drop() {
  const bool moved = stops_ && document_.shown().plan.cut.pieces != document_.solution().plan.cut.pieces;
  if (!moved) {
    cancel();
    return false;
  }
  stops_.reset();
  job_.cancel();
  return document_.commit(tr("Move boundary"), document_.shown());
}

void BoundaryTool::cancel() {
  if (!stops_) return;
  stops_.reset();
  job_.cancel();
  document_.preview(std::nullopt);
}

std::string boundary_tip(const Solution& solution, int boundary, bool on_lock) {
  if (!on_lock)
    return std::string(
        trim(crossing_tip(solution, boundary) + "\n\nDrag to move this boundary, or click to inspect it."));
  return solution.plan.cut.locked.contains(boundary) ? "Re-run cut keeps this boundary. Click to free it."
                                                     : "Click to make Re-run cut keep this boundary.";
}

}  // namespace stagecut::ui
