#include "ui/learn/saving.h"

#include <QFileDialog>
#include <QMessageBox>

#include "ui/widgets/text.h"

namespace stagecut::ui {

Path ask_save_path_ending(QWidget* parent, const QString& title, const Path& suggestion, const QString& ending,
                          bool extended) {
  QFileDialog dialog(parent, title, qt(suggestion.string()), "*." + ending);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(ending);
  dialog.setOption(QFileDialog::DontConfirmOverwrite, extended);
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().front().toStdString() : "";
}

bool offer_to_save(QWidget* parent, const QString& question, const std::function<bool()>& save) {
  const auto answer = QMessageBox::question(
      parent, "Stagecut", question, QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

}  // namespace stagecut::ui
