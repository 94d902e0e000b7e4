#pragma once

#include <QToolBar>

#include "ui/document/document.h"

class QComboBox;
class QSpinBox;

namespace stagecut::ui {

/// The settings that people change most, always at hand.
class PlanBar : public QToolBar {
 public:
  explicit PlanBar(Document& document);

  void add_button(QAction* action, const QString& tip);

 private:
  QSpinBox* add_number(const QString& name, int most, const std::function<void(int)>& set);
  QComboBox* add_choice(const QString& name, const std::string& option);
  void add_labelled(const QString& name, QWidget* control);
  void refresh();

  Document& document_;
  QSpinBox* stages_;
  QSpinBox* shards_;
  QSpinBox* replicas_;
  QSpinBox* micro_batches_;
  QComboBox* schedule_;
  QComboBox* hardware_ = nullptr;
  QComboBox* trainer_;
};

}  // namespace stagecut::ui
