#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

#include "ui/document/document.h"

namespace stagecut::ui {

/// Reads the document's model again when its file changes.
class ModelWatch : public QObject {
  Q_OBJECT

 public:
  explicit ModelWatch(Document& document);

 Q_SIGNALS:
  /// After any reload, asked for or not. `outcome` says what became of the plan.
  void reloaded(const QString& outcome);
  /// It is not read again unasked, since that would drop the user's edits.
  void launch_changed();

 private:
  void watch();
  void notice_reload();

  Document& document_;
  std::weak_ptr<const Model> model_;  ///< as it was last seen
  QFileSystemWatcher watcher_;
  QFileSystemWatcher launch_watcher_;
  QTimer quiet_;  ///< an exporter takes a while to write a model
};

}  // namespace stagecut::ui
