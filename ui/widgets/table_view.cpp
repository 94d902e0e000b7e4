#include "ui/widgets/table_view.h"

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QScopedValueRollback>
#include <QScrollBar>

#include "core/base/lists.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

class TableView::Rows : public QAbstractTableModel {
 public:
  Rows(std::string_view alignment, QWidget* view)
      : QAbstractTableModel(view), view_(*view), alignment_(alignment), rows_(1, Strings(alignment.size())) {}

  const std::vector<Strings>& rows() const { return rows_; }
  void set(std::vector<Strings> rows, std::vector<RowStyle> styles) {
    beginResetModel();
    rows_ = std::move(rows);
    styles_ = std::move(styles);
    endResetModel();
  }

  int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : length(rows_) - 1; }
  int columnCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : length(alignment_); }
  QVariant data(const QModelIndex& index, int role) const override {
    return index.isValid() ? cell(index.row() + 1, index.column(), role) : QVariant();
  }
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    return orientation == Qt::Horizontal ? cell(0, section, role) : QVariant();
  }

 private:
  QVariant cell(int row, int column, int role) const {
    const std::string& text = rows_[row][column];
    if (role == Qt::DisplayRole) return qt(text);
    if (role == Qt::ToolTipRole && text.size() > 16) return as_tooltip(text);
    if (role == Qt::TextAlignmentRole)
      return static_cast<int>(Qt::AlignVCenter | (alignment_[column] == 'r' ? Qt::AlignRight : Qt::AlignLeft));
    return row > 0 && row <= length(styles_) ? styled(styles_[row - 1], role) : QVariant();
  }

  QVariant styled(RowStyle style, int role) const {
    if (style == RowStyle::Plain) return {};
    const Palette& colors = palette_of(view_);
    if (role == Qt::BackgroundRole)
      return to_qt(style == RowStyle::Heading ? colors.tint(colors.rule, 0.8) : colors.tint(colors.warning, 0.16));
    if (role != Qt::FontRole || style != RowStyle::Heading) return {};
    QFont font = view_.font();
    font.setBold(true);
    return font;
  }

  const QWidget& view_;
  std::string alignment_;
  std::vector<Strings> rows_;
  std::vector<RowStyle> styles_;
};

TableView::TableView(const QString& name, std::string_view alignment, int elastic)
    : rows_(new Rows(alignment, this)), elastic_(elastic) {
  setObjectName(name);
  setAccessibleName(name);
  QTreeView::setModel(rows_);
  setFrameShape(NoFrame);
  setRootIsDecorated(false);
  setUniformRowHeights(true);
  setAlternatingRowColors(true);
  setSelectionMode(ExtendedSelection);
  setTextElideMode(Qt::ElideMiddle);
  header()->setStretchLastSection(false);
  header()->setSectionResizeMode(elastic, QHeaderView::Stretch);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  connect(addAction(tr("Copy")), &QAction::triggered, this, &TableView::copy);
}

void TableView::set_rows(std::vector<Strings> rows, std::vector<RowStyle> styles) {
  if (rows == rows_->rows()) return;
  const QScopedValueRollback quiet(quiet_, true);
  const int scrolled = verticalScrollBar()->value();
  rows_->set(std::move(rows), std::move(styles));
  fit_columns();
  verticalScrollBar()->setValue(scrolled);
}

void TableView::changeEvent(QEvent* event) {
  QTreeView::changeEvent(event);
  if (event->type() != QEvent::FontChange) return;
  header()->setFont(font());  // under a style sheet it would keep an earlier one
  fit_columns();
}

void TableView::fit_columns() {
  for (int column = 0; column < header()->count(); ++column) {
    int widest = 0;
    // The first rows, and a sample of the others.
    for (int row = 0; row < length(rows_->rows()); row += row < 60 ? 1 : 1 + (length(rows_->rows()) / 140))
      widest = std::max(widest, fontMetrics().horizontalAdvance(qt(rows_->rows()[row][column])));
    if (column != elastic_) setColumnWidth(column, std::min(widest + 20, 20 * fontMetrics().height()));
  }
}

void TableView::mark_row(int row) {
  const QScopedValueRollback quiet(quiet_, true);
  if (row != current_row()) setCurrentIndex(rows_->index(row, 0));
}

int TableView::current_row() const {
  return selectionModel()->hasSelection() ? currentIndex().row() : -1;
}

void TableView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
  QTreeView::currentChanged(current, previous);
  if (!quiet_ && current.isValid() && on_choose) on_choose(current.row());
}

void TableView::focusInEvent(QFocusEvent* event) {
  // Qt would make the first row current, which is no choice of the user's.
  QAbstractScrollArea::focusInEvent(event);  // NOLINT(bugprone-parent-virtual-call)
}

void TableView::keyPressEvent(QKeyEvent* event) {
  if (event->matches(QKeySequence::Copy)) {
    copy();
  } else {
    QTreeView::keyPressEvent(event);
  }
}

void TableView::copy() const {
  const bool all = !selectionModel()->hasSelection();
  std::string text;
  for (int row = 0; row < length(rows_->rows()); ++row) {
    if (all || row == 0 || selectionModel()->isRowSelected(row - 1))
      text += join(mapped(rows_->rows()[row], printable), "\t") + "\n";
  }
  QApplication::clipboard()->setText(qt(text));
}

}  // namespace stagecut::ui
