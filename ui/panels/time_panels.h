#pragma once

#include "ui/panels/panel.h"
#include "ui/panels/time_view.h"

namespace stagecut::ui {

/// Long enough for every timeline in view, so that a drag shows the step shrinking.
double axis_length(const Document& document);

/// A row of passes for each stage. A measured run and a baseline lie below it, on the same axis.
class TimelinePanel : public Panel {
 public:
  TimelinePanel(Document& document, TimeRange& range);

 private:
  void refresh() override;

  TimeView* own_;
  TimeView* measured_;
  TimeView* baseline_;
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
