#pragma once

#include <QVariant>

#include <map>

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
  using RowStages = std::pair<QVariant, QVariant>;  ///< as text, and the first one's colour

  void refresh() override;
  bool eventFilter(QObject* watched, QEvent* event) override;
  void repaint_moved_rows();
  void follow_selection();
  void find();
  void show_matches(std::vector<NodeId> matches);

  QLineEdit* query_;
  OutlineModel* model_;
  QTreeView* tree_;
  TableView* results_;
  std::vector<NodeId> matches_;
  std::map<GroupId, RowStages> stages_in_view_;
  bool following_ = false;
  Job job_{this};
};

}  // namespace stagecut::ui
