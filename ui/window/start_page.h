#pragma once

#include <QStringList>
#include <QWidget>

#include <functional>

#include "core/base/files.h"

namespace stagecut::ui {

/// Where the samples are: beside the build folder, installed, or else where they were when it was built.
Path samples_folder();

struct Sample {
  QString path;
  QString about;
};

/// Those that the folder's about.txt lists.
std::vector<Sample> samples();

/// The newest first. They are kept in the user's settings.
QStringList recent_files();
void remember_file(const Path& path);

class RichText;

/// What the window shows while no model is open.
class StartPage : public QWidget {
 public:
  /// `actions` become buttons, and `lessons` links.
  StartPage(const QList<QAction*>& actions, QList<QAction*> lessons, std::function<void(const Path&)> open);

 protected:
  bool event(QEvent* event) override;

 private:
  void list_files();
  void follow(const QString& target);

  QList<QAction*> lessons_;
  std::function<void(const Path&)> open_;
  RichText* lists_;
  QStringList listed_;
};

}  // namespace stagecut::ui
