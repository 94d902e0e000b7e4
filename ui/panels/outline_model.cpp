#include "ui/panels/outline_model.h"

#include <QWidget>

#include "core/base/lists.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

OutlineModel::OutlineModel(Document& document, QWidget* owner)
    : QAbstractItemModel(owner), document_(document), owner_(*owner), outline_(document.outline()) {
  connect(&document, &Document::graph_changed, this, [this] {
    beginResetModel();
    outline_ = document_.outline();
    endResetModel();
  });
}

QModelIndex OutlineModel::index_of(GroupId group) const {
  if (!group || group == kRootGroup) return {};
  return createIndex(group.index - (*outline_)[(*outline_)[group].parent].first_child.index, 0, group.index);
}

QModelIndex OutlineModel::index(int row, int column, const QModelIndex& parent) const {
  return hasIndex(row, column, parent) ? createIndex(row, column, (*outline_)[group_of(parent)].child(row).index)
                                       : QModelIndex();
}

QModelIndex OutlineModel::parent(const QModelIndex& child) const {
  return child.isValid() ? index_of((*outline_)[group_of(child)].parent) : QModelIndex();
}

int OutlineModel::rowCount(const QModelIndex& parent) const {
  return outline_ && parent.column() <= 0 ? (*outline_)[group_of(parent)].children : 0;
}

QVariant OutlineModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid() || outline_ != document_.outline()) return {};
  const Group& group = (*outline_)[group_of(index)];
  const auto nodes = outline_->nodes_of(group_of(index));
  const auto stage_of = [&](NodeId node) {
    return document_.shown().plan.setup.stage_of(document_.shown().analysis->placement.home(node));
  };
  if (index.column() == 0) {
    if (role == Qt::DisplayRole) return qt(group.title);
    if (role == Qt::DecorationRole) return to_qt(palette_of(owner_).stage(stage_of(nodes.front())));
    if (role == Qt::ToolTipRole)
      return as_tooltip(group.title + "\n" +
                        (group.node ? document_.graph()[group.node].op : counted(group.count, "operator")));
    return {};
  }
  if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
  if (role == Qt::ForegroundRole) return to_qt(palette_of(owner_).muted);
  if (role != Qt::DisplayRole) return {};
  std::vector<StageId> stages;
  for (const NodeId node : nodes) intern(stages, stage_of(node));
  std::ranges::sort(stages);
  return qt(as_ranges(indices_of(stages)) + " ");
}

}  // namespace stagecut::ui
