#pragma once

#include "ui/document/job.h"
#include "ui/panels/panel.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QSpinBox;

namespace stagecut::ui {

class TableView;

/// What one rank runs in a step: its forward and backward passes and its update, layer by layer.
class ProgramPanel : public Panel {
 public:
  explicit ProgramPanel(Document& document);

 private:
  void refresh() override;

  QSpinBox* rank_;
  QComboBox* phase_;
  QCheckBox* only_traffic_;
  QLabel* caption_;
  TableView* table_;
  std::vector<NodeId> origins_;
  Job job_{this};
};

}  // namespace stagecut::ui
