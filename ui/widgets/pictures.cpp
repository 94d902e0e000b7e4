#include "ui/widgets/pictures.h"

#include <QApplication>
#include <QBuffer>
#include <QClipboard>
#include <QMainWindow>
#include <QMimeData>
#include <QStatusBar>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/write/svg.h"
#include "ui/document/job.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

constexpr const char* kErrand = "Picture errand";

/// A job for one piece of work, which goes away when that is done.
Job& errand(QWidget* parent) {
  auto* job = new Job(parent);
  job->setObjectName(kErrand);
  QObject::connect(job, &Job::failed, parent, [parent](const QString& message) { show_error(parent, message); });
  QObject::connect(job, &Job::busy_changed, job, [job](bool busy) {
    if (!busy) job->deleteLater();
  });
  return *job;
}

void confirm(const QWidget* parent, const QString& message) {
  if (const auto* window = qobject_cast<QMainWindow*>(parent->window()))
    window->statusBar()->showMessage("  " + message, 4000);
}

}  // namespace

bool is_written_as_svg(const Path& path) {
  const std::string suffix = lower(path.extension().string());
  return suffix != ".png" && suffix != ".pdf";
}

void write_picture(const Path& path, const Drawing& drawing, std::string_view title, std::string_view plan) {
  const std::string suffix = lower(path.extension().string());
  if (suffix == ".png") {
    QBuffer buffer;
    const QImage image = to_image(drawing, kLightPalette.paper);
    if (image.width() < 0.75 * drawing.size.width || !image.save(&buffer, "PNG"))
      fail("{}: the picture is too large for a PNG that could be read; fold the graph, or choose SVG or PDF",
           path.string());
    write_file(path, buffer.data().toStdString());
  } else {
    write_file(path, suffix == ".pdf" ? to_pdf(drawing, qt(title)).toStdString()
                                      : to_svg(drawing, title, kLightPalette.paper, plan));
  }
}

void export_picture(QWidget* parent, const std::string& title, Picture picture) {
  const Path path = ask_save_path(parent, QObject::tr("Export picture"), title + ".svg", kPictureFilter);
  if (path.empty()) return;
  errand(parent).start(
      [path, title, picture = std::move(picture)](const Progress&) {
        write_picture(path, picture(), title);
        return QObject::tr("Wrote %1").arg(qt(path.string()));
      },
      [parent](const QString& message) { confirm(parent, message); });
}

void copy_picture(QWidget* parent, const std::string& title, Picture picture) {
  errand(parent).start(
      [title, picture = std::move(picture)](const Progress&) {
        const Drawing drawing = picture();
        return std::pair(to_image(drawing, kLightPalette.paper),
                         QByteArray::fromStdString(to_svg(drawing, title, kLightPalette.paper)));
      },
      [parent](const std::pair<QImage, QByteArray>& forms) {
        auto* data = new QMimeData;
        data->setImageData(forms.first);
        data->setData("image/svg+xml", forms.second);
        QApplication::clipboard()->setMimeData(data);
        confirm(parent, QObject::tr("Copied the picture."));
      });
}

void export_film(QWidget* parent, Slide slide) {
  const Path path = ask_save_path(parent, QObject::tr("Export playback"), "playback.svg", "SVG (*.svg)");
  if (path.empty()) return;
  errand(parent).start(
      [path, slide = std::move(slide)](const Progress&) {
        const std::vector<double> moments = film_moments(slide);
        const auto frame = [&](int number) { return draw_slide(slide, kLightPalette, moments[number]); };
        write_file(path, to_animated_svg(length(moments), frame, playing_seconds(slide.lanes.front().timeline),
                                         slide.title, kLightPalette.paper));
        return QObject::tr("Wrote %1").arg(qt(path.string()));
      },
      [parent](const QString& message) { confirm(parent, message); });
}

void export_frames(QWidget* parent, Slide slide) {
  const Path path = ask_save_path(parent, QObject::tr("Export frames"), "frame.svg", kPictureFilter);
  if (path.empty()) return;
  errand(parent).start(
      [path, slide = std::move(slide)](const Progress&) {
        const std::vector<double> moments = frame_moments(slide);
        const std::vector<Path> paths = mapped(indices(length(moments)), [&](int index) {
          return path.parent_path() /
                 fmt::format("{}-{:03}{}", path.stem().string(), index + 1, path.extension().string());
        });
        // The dialog has asked only about the name without a number.
        std::error_code ignored;
        for (const Path& each : paths) {
          if (std::filesystem::exists(each, ignored)) fail("{} is there already; choose another name", each.string());
        }
        for (const int index : indices(length(paths)))
          write_picture(paths[index], draw_slide(slide, kLightPalette, moments[index]), slide.title);
        return QObject::tr("Wrote %1 frames, from %2 on").arg(paths.size()).arg(qt(paths.front().string()));
      },
      [parent](const QString& message) { confirm(parent, message); });
}

bool has_pictures_under_way(const QWidget& window) {
  return std::ranges::any_of(window.findChildren<Job*>(kErrand), &Job::busy);
}

void add_picture_actions(QMenu& menu, QWidget* parent, const std::string& title, const std::function<Picture()>& take) {
  menu.addAction(QObject::tr("Export picture…"), parent, [=] { export_picture(parent, title, take()); });
  menu.addAction(QObject::tr("Copy picture"), parent, [=] { copy_picture(parent, title, take()); });
}

}  // namespace stagecut::ui
