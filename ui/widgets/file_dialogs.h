#pragma once

#include <QString>

#include <functional>

#include "core/base/files.h"

class QWidget;

/// Asking for files, and saying what went wrong with them.
namespace stagecut::ui {

/// Empty if the user cancels. A name typed without a suffix gets that of `suggestion`.
Path ask_save_path(QWidget* parent, const QString& title, const Path& suggestion, const QString& filter);
Path ask_open_path(QWidget* parent, const QString& title, const Path& folder, const QString& filter = {});

/// A dialog that does not block.
void show_error(QWidget* parent, const QString& message);

/// Runs `work`, and shows any Error that it throws. Returns whether there was none.
bool reporting_errors(QWidget* parent, const std::function<void()>& work);

}  // namespace stagecut::ui
