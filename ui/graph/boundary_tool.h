#pragma once

#include "core/picture/draw_landings.h"
#include "ui/document/document.h"

namespace stagecut::ui {

/// One drag of a boundary, by mouse or by keyboard, on the graph or the map. It previews each step, and the drop is one
/// undo step.
class BoundaryTool : public QObject {
 public:
  /// `repaint` is called when landing marks arrive.
  BoundaryTool(Document& document, std::function<void()> repaint);

  bool is_active() const { return stops_.has_value(); }

  // These three are for an active tool.
  const DragStops& stops() const { return *stops_; }
  int stop() const { return stop_; }
  const std::map<int, Landing>& landings() const { return landings_; }  ///< none until they have been weighed

  /// The stops must be from a picture of the document's plan.
  void begin(DragStops stops);
  void move_near(double position);
  void move_by(int steps);

  /// Returns whether the plan changed.
  bool drop();
  void cancel();

 private:
  void move_to(int stop);

  Document& document_;
  std::function<void()> repaint_;
  std::optional<DragStops> stops_;
  int stop_ = 0;
  std::map<int, Landing> landings_;
  Job job_{this};
};

/// The tooltip of a boundary's handle, or of the lock on it.
std::string boundary_tip(const Solution& solution, int boundary, bool on_lock);

}  // namespace stagecut::ui
