#pragma once

#include <QStringList>
#include <QWidget>

#include <functional>

#include "core/base/files.h"

namespace stagecut::ui {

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
