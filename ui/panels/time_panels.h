#pragma once

#include "ui/panels/panel.h"
#include "ui/panels/timeline_view.h"

class QLabel;

namespace stagecut::ui {

/// Long enough for every timeline in view, so that a drag shows the step shrinking.
double axis_length(const Document& document);

/// The open plan's timeline, with its measured run and its baseline if it has them.
Slide slide_of(const Document& document, const TimelineLook& look);

/// A row of passes for each stage, which can be put in another order. A measured run and a baseline lie below it, on
/// the same axis.
class TimelinePanel : public Panel {
 public:
  TimelinePanel(Document& document, TimeRange& range);

 private:
  void refresh() override;
  void say(const QString& text, bool is_refusal);
  void compare_with_searched_order();

  TimeRange& range_;
  DrawingView* machine_;
  TimelineView* own_;
  TimelineView* measured_;
  TimelineView* baseline_;
  QLabel* message_;
  Job search_{this};
};

/// Each stage's memory over the step, against the limit.
class MemoryPanel : public Panel {
 public:
  MemoryPanel(Document& document, TimeRange& range);

 private:
  void refresh() override { curves_->refresh(); }

  TimeView* curves_;
};

}  // namespace stagecut::ui
