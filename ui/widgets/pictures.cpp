#include "ui/widgets/pictures.h"

#include <QApplication>
#include <QBuffer>
#include <QClipboard>
#include <QMainWindow>
#include <QMimeData>
#include <QStatusBar>

#include "core/base/error.h"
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

bool has_pictures_under_way(const QWidget& window) {
  return std::ranges::any_of(window.findChildren<Job*>(kErrand), &Job::busy);
}

void add_picture_actions(QMenu& menu, QWidget* parent, const std::string& title, const std::function<Picture()>& take) {
  menu.addAction(QObject::tr("Export picture…"), parent, [=] { export_picture(parent, title, take()); });
  menu.addAction(QObject::tr("Copy picture"), parent, [=] { copy_picture(parent, title, take()); });
}

}  // namespace stagecut::ui
