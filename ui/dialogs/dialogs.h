#pragma once

#include <functional>

#include "core/rewrite/dims.h"
#include "ui/document/document.h"

class QDialog;
class QMenuBar;
class QWidget;

/// Each opens a dialog without blocking. The dialog deletes itself when it closes.
namespace stagecut::ui {

/// The plan in a trainer's words, with what stands in the way and the nearest plan that has no such obstacle.
QDialog* open_export_dialog(Document& document, QWidget* parent);

/// Asks for a language model's sizes, writes its config.json below `folder`, and passes on how to open it.
QDialog* open_new_model_dialog(const Path& folder, QWidget* parent, const std::function<void(const Opening&)>& open);

/// Takes a split in any trainer's syntax.
QDialog* open_split_dialog(Document& document, QWidget* parent);

/// Edits the figures of the plan's device, and keeps the result as a hardware file below `folder`.
QDialog* open_hardware_dialog(Document& document, const Path& folder, QWidget* parent);

/// Asks for the model's symbolic dimensions.
QDialog* open_dims_dialog(Document& document, QWidget* parent);

/// The same for a model that would not open with the dimensions that were guessed.
QDialog* open_dims_dialog(const Dims& guessed, const QString& failure, QWidget* parent,
                          const std::function<void(const Dims&)>& open);

/// Lists the menus' shortcuts, and what the mouse and the other keys do.
QDialog* open_keys_dialog(const QMenuBar& menus, QWidget* parent);

}  // namespace stagecut::ui
