#pragma once

#include <QString>

#include <functional>

#include "core/base/files.h"

class QWidget;

/// The questions before a board, a lesson or answers are written.
namespace stagecut::ui {

/// Empty if the user cancels. A name typed without a suffix gets `ending`, such as "board.json". A file that is
/// `extended` is not lost, so the user is not asked about replacing it.
Path ask_save_path_ending(QWidget* parent, const QString& title, const Path& suggestion, const QString& ending,
                          bool extended = false);

/// Asks whether to save, discard or cancel. Returns whether the work may go: it is discarded, or `save` returned true.
bool offer_to_save(QWidget* parent, const QString& question, const std::function<bool()>& save);

}  // namespace stagecut::ui
