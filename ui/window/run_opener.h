#pragma once

#include <QPointer>

#include "ui/document/document.h"

class QProgressDialog;

namespace stagecut::ui {

/// Reads measured runs in the background, with progress that can be cancelled, and shows each in a RunDialog.
class RunOpener : public QObject {
 public:
  RunOpener(Document& document, QWidget* window);

  /// If the files hold no run, `otherwise` runs in place of the error.
  void open(const std::vector<Path>& paths, std::function<void()> otherwise = {});
  void choose_files();
  void choose_folder();

 private:
  Document& document_;
  QWidget* window_;
  std::function<void()> otherwise_;
  QPointer<QProgressDialog> progress_;
  Job job_{this};
};

}  // namespace stagecut::ui
