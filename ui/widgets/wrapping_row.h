#pragma once

#include <QWidget>

#include <vector>

namespace stagecut::ui {

/// Widgets side by side, which go on in a further line where the width ends. It is as tall as its lines.
class WrappingRow : public QWidget {
 public:
  WrappingRow();
  void add(QWidget* widget);

 protected:
  bool event(QEvent* event) override;

 private:
  void arrange();

  std::vector<QWidget*> widgets_;
};

}  // namespace stagecut::ui
