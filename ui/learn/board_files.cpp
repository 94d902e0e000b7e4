#include "ui/learn/board_files.h"

#include "core/learn/board_file.h"
#include "ui/learn/saving.h"
#include "ui/learn/whiteboard.h"
#include "ui/widgets/file_dialogs.h"

namespace stagecut::ui {

BoardFiles::BoardFiles(Whiteboard& whiteboard) : QObject(&whiteboard), whiteboard_(whiteboard) {}

void BoardFiles::open(const Path& path) {
  reporting_errors(whiteboard_.window(), [&] {
    const Board board = read_board(path);
    if (!settle_unsaved_changes()) return;
    Q_EMIT about_to_show();
    whiteboard_.start(board);
    path_ = is_csv_path(path) ? Path() : path;
    Q_EMIT path_changed();
  });
}

void BoardFiles::choose_and_open() {
  const Path path = ask_open_path(whiteboard_.window(), tr("Open a schedule"), path_.parent_path(),
                                  tr("Boards and PyTorch's schedules (*.json *.csv)"));
  if (!path.empty()) open(path);
}

void BoardFiles::save() {
  if (path_.empty()) {
    save_as();
  } else {
    save_to(path_);
  }
}

void BoardFiles::save_as() {
  const Path path = ask_save_path_ending(whiteboard_.window(), tr("Save board"),
                                         path_.empty() ? Path("schedule.board.json") : path_, "board.json");
  if (!path.empty()) save_to(path);
}

void BoardFiles::save_to(const Path& path) {
  if (!reporting_errors(whiteboard_.window(), [&] { write_file(path, board_text(whiteboard_.board())); })) return;
  path_ = path;
  whiteboard_.undo_stack().setClean();
  Q_EMIT path_changed();
}

void BoardFiles::forget_path() {
  path_.clear();
  Q_EMIT path_changed();
}

bool BoardFiles::settle_unsaved_changes() {
  const auto is_saved = [this] { return whiteboard_.undo_stack().isClean(); };
  if (is_saved() || (path_.empty() && !whiteboard_.board().order)) return true;
  return offer_to_save(whiteboard_.window(), tr("Save the changes to the whiteboard?"), [&] {
    save();
    return is_saved();
  });
}

}  // namespace stagecut::ui
