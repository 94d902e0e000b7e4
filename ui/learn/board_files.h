#pragma once

#include <QObject>

#include "core/base/files.h"

namespace stagecut::ui {

class Whiteboard;

/// Opening and saving the whiteboard, with the question that keeps work from being lost. Errors are shown.
class BoardFiles : public QObject {
  Q_OBJECT

 public:
  explicit BoardFiles(Whiteboard& whiteboard);

  /// Empty until the board has a file of its own. A CSV is none, since it has no times.
  const Path& path() const { return path_; }

  /// A board or PyTorch's CSV.
  void open(const Path& path);
  void choose_and_open();

  void save();
  void save_as();

  /// Call it when the whiteboard shows something other than the file's board.
  void forget_path();

  /// Returns whether the board is saved or given up. A few settings on a board without a file are not worth a question.
  bool settle_unsaved_changes();

 Q_SIGNALS:
  void about_to_show();  ///< a board that has been read
  void path_changed();

 private:
  void save_to(const Path& path);

  Whiteboard& whiteboard_;
  Path path_;
};

}  // namespace stagecut::ui
