#pragma once

#include <QWidget>

#include "ui/document/document.h"

namespace stagecut::ui {

/// A view of the document that does its work only while it can be seen.
class Panel : public QWidget {
 protected:
  using Signal = void (Document::*)();

  /// It refreshes after any of `causes`, and when the theme changes.
  Panel(Document& document, std::initializer_list<Signal> causes);

  /// Called only while a document is open.
  virtual void refresh() = 0;
  /// Refreshes now if the panel can be seen, and otherwise when it is next shown.
  void invalidate();
  bool event(QEvent* event) override;

  Document& document() const { return document_; }

 private:
  Document& document_;
  bool stale_ = true;
};

}  // namespace stagecut::ui
