#pragma once

#include <QWidget>

#include <functional>
#include <utility>
#include <vector>

class QHBoxLayout;
class QLabel;

namespace stagecut::ui {

/// A strip that says something without stopping the user's work.
class Banner : public QWidget {
 public:
  using Choice = std::pair<QString, std::function<void()>>;

  Banner();

  /// Any choice also closes it.
  void inform(const QString& text, const std::vector<Choice>& choices = {});
  void warn(const QString& text);
  /// Closes it if it is still saying this.
  void withdraw(const QString& text);
  bool is_warning() const { return warning_; }

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QLabel* label_;
  QWidget* buttons_ = nullptr;
  bool warning_ = false;
};

}  // namespace stagecut::ui
