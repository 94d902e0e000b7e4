#pragma once

#include <QDialog>

#include "core/measured/run.h"
#include "ui/document/document.h"
#include "ui/panels/time_view.h"

class QLabel;
class QLineEdit;

namespace stagecut::ui {

/// A measured run by itself, with its findings. It stays open beside the window, so that the run's model can be opened
/// afterwards, and then lays the run over that plan.
class RunDialog : public QDialog {
 public:
  RunDialog(MeasuredRun run, std::string name, Document& document, QWidget* parent);

 private:
  QWidget* make_findings();
  void follow_document();
  void lay_over_plan();

  MeasuredRun run_;
  std::string name_;
  Document& document_;
  TimeRange range_;
  QLabel* question_;
  QLineEdit* split_;
  QPushButton* lay_over_;
  QLabel* failure_;
  bool is_waiting_ = false;  ///< for the plan to be solved with the run
};

}  // namespace stagecut::ui
