#include "ui/widgets/pictures.h"

#include <QApplication>
#include <QBuffer>
#include <QClipboard>
#include <QMimeData>

#include "core/base/error.h"
#include "core/write/svg.h"
#include "ui/document/job.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/paint.h"

namespace stagecut::ui {
namespace {

/// A job for one piece of work, which goes away when that is done.
Job& errand(QWidget* parent) {
  auto* job = new Job(parent);
  QObject::connect(job, &Job::failed, parent, [parent](const QString& message) { show_error(parent, message); });
  QObject::connect(job, &Job::busy_changed, job, [job](bool busy) {
    if (!busy) job->deleteLater();
  });
  return *job;
}

}  // namespace

void write_picture(const Path& path, const Drawing& drawing, std::string_view title, std::string_view plan) {
  const std::string suffix = lower(path.extension().string());
  if (suffix == ".png") {
    QBuffer buffer;
    if (!to_image(drawing, kLightPalette.paper).save(&buffer, "PNG"))
      fail("{}: the picture is too large for a PNG", path.string());
    write_file(path, buffer.data().toStdString());
  } else {
    write_file(path,
               suffix == ".pdf" ? to_pdf(drawing).toStdString() : to_svg(drawing, title, kLightPalette.paper, plan));
  }
}

void export_picture(QWidget* parent, const std::string& title, Picture picture) {
  const Path path = ask_save_path(parent, QObject::tr("Export picture"), title + ".svg", kPictureFilter);
  if (path.empty()) return;
  errand(parent).start(
      [path, title, picture = std::move(picture)](const Progress&) {
        write_picture(path, picture(), title);
        return true;
      },
      [](bool) {});
}

void copy_picture(QWidget* parent, const std::string& title, Picture picture) {
  errand(parent).start(
      [title, picture = std::move(picture)](const Progress&) {
        const Drawing drawing = picture();
        return std::pair(to_image(drawing, kLightPalette.paper),
                         QByteArray::fromStdString(to_svg(drawing, title, kLightPalette.paper)));
      },
      [](const std::pair<QImage, QByteArray>& forms) {
        auto* data = new QMimeData;
        data->setImageData(forms.first);
        data->setData("image/svg+xml", forms.second);
        QApplication::clipboard()->setMimeData(data);
      });
}

void add_picture_actions(QMenu& menu, QWidget* parent, const std::string& title, const std::function<Picture()>& take) {
  menu.addAction(QObject::tr("Export picture…"), parent, [=] { export_picture(parent, title, take()); });
  menu.addAction(QObject::tr("Copy picture"), parent, [=] { copy_picture(parent, title, take()); });
}

}  // namespace stagecut::ui
