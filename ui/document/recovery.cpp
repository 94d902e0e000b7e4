#include "ui/document/recovery.h"

#include <QDir>
#include <QUuid>

#include "core/solve/save.h"

namespace stagecut::ui {

Recovery::Recovery(Document& document, const QString& folder)
    : document_(document),
      folder_(folder),
      file_(QDir(folder).filePath(QUuid::createUuid().toString(QUuid::Id128) + ".plan.json")),
      lock_(file_ + ".lock") {
  QDir().mkpath(folder);
  lock_.tryLock();
  pause_.setSingleShot(true);
  pause_.setInterval(1000);
  connect(&pause_, &QTimer::timeout, this, &Recovery::flush);
  connect(&document, &Document::changed, &pause_, qOverload<>(&QTimer::start));
  connect(&document.undo_stack(), &QUndoStack::cleanChanged, &pause_, qOverload<>(&QTimer::start));
}

Recovery::~Recovery() {
  QFile::remove(file_);
}

QString Recovery::orphan() const {
  for (const QFileInfo& file : QDir(folder_).entryInfoList({"*.plan.json"}, QDir::Files, QDir::Time)) {
    QLockFile lock(file.filePath() + ".lock");
    lock.setStaleLockTime(0);  // only its owner's death frees it
    if (file.filePath() != file_ && lock.tryLock()) return file.filePath();
  }
  return {};
}

void Recovery::flush() {
  if (!document_.is_open() || !document_.is_modified()) {
    job_.cancel();
    QFile::remove(file_);
    return;
  }
  const Path path = file_.toStdString();
  job_.start([solution = document_.solution(), path](const Progress&) { return plan_text(solution, path); },
             [path](const std::string& text) {
               try {
                 write_file(path, text);
               } catch (const Error& error) {
                 qWarning("No copy is kept for recovery: %s", error.what());
               }
             });
}

}  // namespace stagecut::ui
