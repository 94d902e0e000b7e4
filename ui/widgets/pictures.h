#pragma once

#include <QMenu>

#include <functional>

#include "core/base/files.h"
#include "core/picture/draw_slide.h"

/// Drawings as files and on the clipboard.
namespace stagecut::ui {

inline constexpr const char* kPictureFilter = "SVG (*.svg);;PNG (*.png);;PDF (*.pdf)";

bool is_written_as_svg(const Path& path);

/// PNG or PDF if the path's suffix says so, and otherwise SVG, which embeds `plan`. Throws an Error. Any thread may
/// call it.
void write_picture(const Path& path, const Drawing& drawing, std::string_view title, std::string_view plan = {});

/// Draws for paper, in the light palette. It runs on another thread, so it must own all that it reads.
using Picture = std::function<Drawing()>;

/// For a drawing that was quick to make.
inline Picture as_picture(Drawing drawing) {
  return [drawing = std::move(drawing)] { return drawing; };
}

// These work in the background, and show any error.
void export_picture(QWidget* parent, const std::string& title, Picture picture);
void copy_picture(QWidget* parent, const std::string& title, Picture picture);
/// The playback, as one animated SVG, or as a file for each frame with its number after the name that is chosen.
void export_film(QWidget* parent, Slide slide);
void export_frames(QWidget* parent, Slide slide);

bool has_pictures_under_way(const QWidget& window);

/// Adds "Export picture" and "Copy picture".
void add_picture_actions(QMenu& menu, QWidget* parent, const std::string& title, const std::function<Picture()>& take);

}  // namespace stagecut::ui
