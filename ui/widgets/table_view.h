#pragma once

#include <QTreeView>

#include <functional>
#include <string>
#include <vector>

#include "core/base/text.h"

namespace stagecut::ui {

enum class RowStyle : uint8_t { Plain, Heading, Marked };

/// Rows of plain text under a header. Copy puts the selected rows on the clipboard, as a spreadsheet takes them.
class TableView : public QTreeView {
 public:
  /// `alignment` has an 'l' or an 'r' for each column. Column `elastic` takes up, or gives up, the spare width.
  TableView(const QString& name, std::string_view alignment, int elastic);

  /// The first row is the header. `styles`, if any, are for the rows below it.
  void set_rows(std::vector<Strings> rows, std::vector<RowStyle> styles = {});

  /// Marks a row, or with -1 none, without calling on_choose.
  void mark_row(int row);
  int current_row() const;

  std::function<void(int row)> on_choose;

 protected:
  void keyPressEvent(QKeyEvent* event) override;
  void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
  void focusInEvent(QFocusEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  class Rows;
  void copy() const;
  void fit_columns();

  Rows* rows_;
  int elastic_;
  bool quiet_ = false;
};

}  // namespace stagecut::ui
