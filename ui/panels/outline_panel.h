#pragma once

#include "ui/panels/panel.h"

class QLineEdit;
class QTreeView;

namespace stagecut::ui {

class OutlineModel;
class TableView;

/// The model as a tree. While there is something to find, the matches take its place.
class OutlinePanel : public Panel {
  Q_OBJECT

 public:
  explicit OutlinePanel(Document& document);

  void focus_find();

 Q_SIGNALS:
  void find_left();  ///< by Esc, after which the keys belong to the graph again

 private:
  void refresh() override;
  bool eventFilter(QObject* watched, QEvent* event) override;
  void follow_selection();
  void find();
  void show_matches(std::vector<NodeId> matches);

  QLineEdit* query_;
  OutlineModel* model_;
  QTreeView* tree_;
  TableView* results_;
  std::vector<NodeId> matches_;
  bool following_ = false;
  Job job_{this};
};

}  // namespace stagecut::ui
