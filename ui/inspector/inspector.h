#pragma once

#include "core/analysis/shares.h"
#include "core/picture/drawing.h"
#include "ui/inspector/describe.h"
#include "ui/panels/panel.h"

class QComboBox;

namespace stagecut::ui {

class RichText;
class DrawingView;
class StrategyPicker;

/// Everything about the selection, or with none about the plan.
class Inspector : public Panel {
 public:
  explicit Inspector(Document& document);

 private:
  void refresh() override;
  void contextMenuEvent(QContextMenuEvent* event) override;
  void follow_link(const QString& target);
  void weigh_plan();
  void show_destinations();
  Drawing draw(double width, const Palette& palette) const;
  NodeId single_node() const;

  RichText* summary_;
  QComboBox* destination_;
  QWidget* move_row_;
  DrawingView* picture_;
  StrategyPicker* picker_;
  RichText* wiring_;

  // What takes too long to work out for each step of a drag, and the plan that it is for.
  std::shared_ptr<const Analysis> weighed_;
  PlanInsights insights_;
  std::optional<StepShares> step_parts_;
  Job job_{this};
  Job speedup_job_{this};
};

}  // namespace stagecut::ui
