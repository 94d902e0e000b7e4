#pragma once

#include <QString>

#include <functional>

#include "core/solve/launch/opened_launch.h"
#include "core/solve/open.h"

class QDialog;
class QWidget;

/// Each opens a dialog without blocking. The dialog deletes itself when it closes.
namespace stagecut::ui {

using Opener = std::function<void(const Opening&)>;

/// Throws an Error that says why, unless the text is a launch.
Opening pasted_opening(const std::string& text);

/// Takes a launch's text, which starts as `text`.
QDialog* open_paste_dialog(const QString& text, QWidget* parent, const Opener& open);

/// Asks what `opening` lacked, and passes it on with the answers. `likely_model` is offered if a model is wanted.
QDialog* open_launch_questions_dialog(const Opening& opening, const LaunchQuestions& questions,
                                      const Path& likely_model, QWidget* parent, const Opener& open);

/// Lists what became of each of a launch's settings.
QDialog* open_launch_settings_dialog(const OpenedLaunch& launch, QWidget* parent);

/// One sentence of counts.
QString launch_summary(const OpenedLaunch& launch);

}  // namespace stagecut::ui
