#pragma once

#include <QStatusBar>
#include <QTimer>

#include "core/picture/drawing.h"
#include "ui/document/document.h"

class QProgressBar;

namespace stagecut::ui {

class DrawingView;

/// The plan's headline figures, live, and the progress of whatever is being solved.
class VerdictBar : public QStatusBar {
 public:
  explicit VerdictBar(Document& document);

  /// The figures are the model's, so they go when it is out of sight.
  void show_figures(bool shown);

 private:
  Drawing draw(Size size, const Palette& palette);

  Document& document_;
  DrawingView* verdict_;
  QProgressBar* progress_;
  QWidget* working_;
  bool figures_shown_ = false;
  QTimer patience_;  ///< quick work shows no progress
};

}  // namespace stagecut::ui
