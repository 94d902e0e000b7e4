#include "ui/window/run_opener.h"

#include <QFileDialog>
#include <QProgressDialog>

#include "core/base/lists.h"
#include "core/measured/read/read_run.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/window/run_dialog.h"

namespace stagecut::ui {

RunOpener::RunOpener(Document& document, QWidget* window) : QObject(window), document_(document), window_(window) {
  connect(&job_, &Job::busy_changed, this, [this](bool busy) {
    if (progress_) progress_->deleteLater();
    if (!busy) return;
    progress_ = new QProgressDialog(tr("Reading the run"), tr("Cancel"), 0, 100, window_);
    progress_->setMinimumDuration(300);
    progress_->setAutoClose(false);
    connect(progress_, &QProgressDialog::canceled, &job_, &Job::cancel);
  });
  connect(&job_, &Job::progressed, this, [this](const QString&, double fraction) {
    if (progress_) progress_->setValue(qRound(fraction * 100));
  });
  connect(&job_, &Job::failed, this, [this](const QString& message) {
    if (otherwise_) {
      otherwise_();
    } else {
      show_error(window_, message);
    }
  });
}

void RunOpener::open(const std::vector<Path>& paths, std::function<void()> otherwise) {
  if (paths.empty()) return;
  otherwise_ = std::move(otherwise);
  const Path name = paths.size() == 1 ? paths.front() : paths.front().parent_path();
  job_.start(
      [paths](const Progress& progress) { return read_run(paths, progress); },
      [this, name](MeasuredRun run) { (new RunDialog(std::move(run), name.string(), document_, window_))->show(); });
}

void RunOpener::choose_files() {
  const QStringList names =
      QFileDialog::getOpenFileNames(window_, tr("Open a measured run"), {},
                                    tr("Traces and logs (*.json *.gz *.log *.out *.err *.txt);;All files (*)"));
  open(mapped(names, [](const QString& name) { return Path(name.toStdString()); }));
}

void RunOpener::choose_folder() {
  const QString folder = QFileDialog::getExistingDirectory(window_, tr("Open a folder of traces or logs"));
  if (!folder.isEmpty()) open({folder.toStdString()});
}

}  // namespace stagecut::ui
