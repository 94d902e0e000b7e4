#include "ui/widgets/file_dialogs.h"

#include <QFileDialog>
#include <QMessageBox>

#include "core/base/error.h"
#include "ui/document/setting_words.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

Path ask_save_path(QWidget* parent, const QString& title, const Path& suggestion, const QString& filter) {
  QFileDialog dialog(parent, title, qt(suggestion.string()), filter);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(suggestion.string().ends_with(".plan.json") ? "plan.json"
                                                                      : qt(suggestion.extension().string()));
  QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog,
                   [&](const QString& chosen) { dialog.setDefaultSuffix(chosen.section("*.", 1).chopped(1)); });
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().front().toStdString() : "";
}

Path ask_open_path(QWidget* parent, const QString& title, const Path& folder, const QString& filter) {
  return QFileDialog::getOpenFileName(parent, title, qt(folder.string()), filter).toStdString();
}

void show_error(QWidget* parent, const QString& message) {
  const QString text = qt(joined(without_flags(message.toStdString())));
  auto* box = new QMessageBox(QMessageBox::Warning, "Stagecut", text, QMessageBox::Ok, parent);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

bool reporting_errors(QWidget* parent, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    show_error(parent, qt(error.what()));
    return false;
  }
}

}  // namespace stagecut::ui
