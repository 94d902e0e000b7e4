#include "ui/document/model_watch.h"

#include <QFileInfo>

#include "core/solve/launch/opened_launch.h"
#include "ui/document/edits.h"

namespace stagecut::ui {
namespace {

QFileInfo model_file(const Document& document) {
  const QFileInfo model(document.solution().model_path);
  return model.isDir() ? QFileInfo(model.filePath() + "/config.json") : model;
}

}  // namespace

ModelWatch::ModelWatch(Document& document) : document_(document) {
  quiet_.setSingleShot(true);
  quiet_.setInterval(400);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &quiet_, qOverload<>(&QTimer::start));
  connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
    // A file that was deleted and written anew has dropped out of the watch.
    if (watcher_.files().isEmpty() && model_file(document_).isFile()) quiet_.start();
  });
  connect(&quiet_, &QTimer::timeout, this, [this] {
    if (document_.job().busy()) return quiet_.start();
    watch();
    if (!watcher_.files().isEmpty()) reload_model(document_);
  });
  connect(&document, &Document::opened, this, [this] {
    model_ = document_.solution().model;
    quiet_.stop();
    if (!launch_watcher_.files().isEmpty()) launch_watcher_.removePaths(launch_watcher_.files());
    const auto& launch = document_.solution().model->launch;
    if (launch && QFileInfo(launch->path).isFile()) launch_watcher_.addPath(QFileInfo(launch->path).filePath());
    watch();
  });
  connect(&launch_watcher_, &QFileSystemWatcher::fileChanged, this, &ModelWatch::launch_changed);
  // Queued, so that the undo stack has taken the change.
  connect(&document, &Document::changed, this, &ModelWatch::notice_reload, Qt::QueuedConnection);
}

void ModelWatch::watch() {
  if (const QStringList watched = watcher_.files() + watcher_.directories(); !watched.isEmpty())
    watcher_.removePaths(watched);
  if (document_.solution().model_path.empty()) return;
  const QFileInfo model = model_file(document_);
  watcher_.addPath(model.absolutePath());
  if (model.isFile()) watcher_.addPath(model.filePath());
}

void ModelWatch::notice_reload() {
  const Solution& solution = document_.solution();
  const bool undone = document_.undo_stack().canRedo();
  if (std::exchange(model_, solution.model).lock() == solution.model || undone) return;
  const std::vector<Problem>& problems = solution.analysis->problems;
  const auto stale = std::ranges::find(problems, Code::StalePlan, &Problem::code);
  Q_EMIT reloaded(
      tr("The model was read again. %1")
          .arg(stale == problems.end() ? tr("The plan still fits it.") : QString::fromStdString(stale->message)));
}

}  // namespace stagecut::ui
