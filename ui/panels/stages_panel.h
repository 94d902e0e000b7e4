#pragma once

#include "ui/panels/panel.h"

namespace stagecut::ui {

class DrawingView;
class TimeRange;

/// Each stage's time and memory as bars, which follow a drag.
class StagesPanel : public Panel {
 public:
  StagesPanel(Document& document, const TimeRange& range);

 private:
  void refresh() override;
  void contextMenuEvent(QContextMenuEvent* event) override;

  DrawingView* bars_;
};

/// The stage that the selection is on, if any.
StageId selected_stage(const Document& document);

}  // namespace stagecut::ui
