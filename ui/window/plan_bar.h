#pragma once

#include <QToolBar>

#include "ui/document/document.h"

class QComboBox;
class QLabel;
class QSpinBox;

namespace stagecut::ui {

class WrappingRow;

/// The settings that people change most, always at hand, with the products that they make.
class PlanBar : public QToolBar {
 public:
  explicit PlanBar(Document& document);

  void add_button(QAction* action, const QString& tip);

 private:
  QSpinBox* make_number(const QString& name, std::string_view number, int digits);
  QComboBox* make_choice(const QString& name, const std::string& option);
  void add_hardware();
  void refresh();

  Document& document_;
  WrappingRow* row_;
  QWidget* buttons_;
  QWidget* experts_ = nullptr;
  QWidget* sequence_ = nullptr;
  QLabel* devices_;
  QSpinBox* global_batch_ = nullptr;
  QComboBox* schedule_ = nullptr;
  QComboBox* hardware_ = nullptr;
  QComboBox* trainer_ = nullptr;
};

}  // namespace stagecut::ui
