#include <QDialog>
#include <QMenuBar>

#include "ui/dialogs/dialogs.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace stagecut::ui {

QDialog* open_keys_dialog(const QMenuBar& menus, QWidget* parent) {
  std::vector<Strings> rows{{"Keys", "Action"},
                            {"Drag a boundary", "Move it; Esc puts it back"},
                            {"Drag, wheel", "Pan the graph"},
                            {"Ctrl+wheel, pinch", "Zoom at the pointer"},
                            {"Double click, Enter", "Open or fold a box"},
                            {"Ctrl+click", "Add to the selection"},
                            {"Arrows", "Select the next box"},
                            {"PgUp, PgDown", "Pan the graph"},
                            {"Up, Down, Enter", "Move the selected boundary, and drop it"},
                            {"Esc", "Select nothing"},
                            {"Wheel, drag, arrows", "Zoom and pan the timeline"}};
  for (const QMenu* menu : menus.findChildren<QMenu*>()) {
    for (const QAction* action : menu->actions()) {
      if (!action->shortcut().isEmpty())
        rows.push_back({action->shortcut().toString(QKeySequence::NativeText).toStdString(),
                        action->text().remove('&').toStdString()});
    }
  }
  auto* dialog = new QDialog(parent);
  auto* table = new TableView(QObject::tr("Keys"), "ll", 1);
  fill_column(dialog, {table});
  table->set_rows(std::move(rows));
  dialog->setWindowTitle(QObject::tr("Keys"));
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->resize(520, 640);
  dialog->show();
  return dialog;
}

}  // namespace stagecut::ui
