#pragma once

#include <QWidget>

#include <functional>

#include "core/learn/lesson.h"

namespace stagecut::ui {

/// A control for each of the whiteboard's settings.
class BoardControls : public QWidget {
 public:
  using Set = std::function<void(const std::string& name, const std::string& value)>;

  explicit BoardControls(Set set);

  /// Shows the board's values, in those controls that the step allows and that matter to the board.
  void show_board(const Board& board, const LessonStep& step);

 private:
  struct Control {
    std::string name;
    QWidget* cell;  ///< with its label
    std::function<void(const QString&)> show_value;
  };

  QWidget* add(const std::string& name, const QString& title, QWidget* control, const QString& tip,
               std::function<void(const QString&)> show_value);
  QWidget* add_number(const std::string& name, const QString& title, int most, const QString& tip = {});
  QWidget* add_choice(const std::string& name, const QString& title, const Strings& choices, const QString& tip = {});
  QWidget* add_times(const std::string& name, const QString& title, const QString& tip);

  Set set_;
  std::vector<Control> controls_;
  std::array<QWidget*, 2> rows_{};
};

}  // namespace stagecut::ui
