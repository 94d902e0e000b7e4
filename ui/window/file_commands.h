#pragma once

#include <QFileSystemWatcher>

#include "core/picture/scene/scene.h"
#include "ui/document/recovery.h"

namespace stagecut::ui {

class Banner;

/// Opening, saving and exporting, with the questions that keep work from being lost.
class FileCommands : public QObject {
 public:
  FileCommands(Document& document, Banner& banner, QWidget* window);

  /// Asks about unsaved changes first.
  void open(const Opening& opening);
  void choose_and_open();
  void new_model();
  void choose_baseline();

  /// These return whether the plan is safe now.
  bool save();
  bool save_as();
  bool settle_unsaved_changes();

  /// In the background. `scene` is the graph as the user has folded it, or null.
  void export_report(const Path& path, std::shared_ptr<const Scene> scene);
  Path ask_report_path();

  /// Offers what a crashed window left, if anything.
  void offer_recovery();

 private:
  Path suggestion(std::string_view suffix) const;
  void follow_opening();
  void follow_failure(const QString& message);
  void watch_model();

  Document& document_;
  Banner& banner_;
  QWidget* window_;
  Recovery recovery_;
  QString recovering_;
  bool offering_recovery_ = false;
  Path opening_;
  QFileSystemWatcher watcher_;
  QTimer quiet_;  ///< an exporter takes a while to write a model
  Job export_job_{this};
  Job baseline_job_{this};
};

}  // namespace stagecut::ui
