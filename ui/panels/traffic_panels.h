#pragma once

#include "core/program/listing.h"
#include "ui/panels/panel.h"

class QLabel;

namespace stagecut::ui {

class TableView;

/// What is sent between stages: all of it, or what crosses the selected boundary.
class TransfersPanel : public Panel {
 public:
  explicit TransfersPanel(Document& document);

 private:
  void refresh() override;

  QLabel* caption_;
  TableView* table_;
  int boundary_ = -1;
  std::vector<Transfer> listed_;
};

/// All traffic of a step, by its total time on the stage where that is longest.
class CollectivesPanel : public Panel {
 public:
  explicit CollectivesPanel(Document& document);

 private:
  void refresh() override;

  TableView* table_;
  std::vector<NodeId> listed_;
  Job job_{this};
};

}  // namespace stagecut::ui
