#pragma once

#include <QWidget>

#include "core/solve/explain.h"
#include "ui/document/document.h"

class QCheckBox;
class QPushButton;

namespace stagecut::ui {

class TableView;

/// A node's legal strategies with their costs, any of which can be pinned.
class StrategyPicker : public QWidget {
 public:
  explicit StrategyPicker(Document& document);

  /// With no node, it hides.
  void show_node(NodeId node);

 private:
  void list(std::vector<Alternative> found);
  void pin();

  Document& document_;
  TableView* table_;
  QCheckBox* every_layer_;
  QPushButton* unpin_;
  NodeId node_;
  std::shared_ptr<const Costs> costs_;  ///< which the list is for
  std::vector<Alternative> alternatives_;
  Job job_{this};
};

}  // namespace stagecut::ui
