#include "ui/document/known_files.h"

#include <QCoreApplication>
#include <QDir>
#include <QSettings>

namespace stagecut::ui {

Path samples_folder() {
  for (const char* place : {"/../samples", "/../share/stagecut/samples"}) {
    const QDir folder(QCoreApplication::applicationDirPath() + place);
    if (folder.exists()) return folder.canonicalPath().toStdString();
  }
  return STAGECUT_SAMPLES_DIR;
}

std::vector<Sample> samples() {
  const QDir folder(QString::fromStdString(samples_folder().string()));
  QFile list(folder.filePath("about.txt"));
  std::vector<Sample> found;
  for (const QString& line :
       QString::fromUtf8(list.open(QIODevice::ReadOnly) ? list.readAll() : QByteArray()).split('\n')) {
    const QString name = line.section(':', 0, 0);
    if (!name.isEmpty() && folder.exists(name))
      found.push_back({folder.filePath(name), line.section(':', 1).trimmed()});
  }
  return found;
}

QStringList recent_files() {
  return QSettings().value("recent").toStringList();
}

void remember_file(const Path& path) {
  QStringList files = recent_files();
  files.prepend(QFileInfo(QString::fromStdString(path.string())).absoluteFilePath());
  files.removeDuplicates();
  QSettings().setValue("recent", files.mid(0, 10));
}

bool is_sample(const Path& path) {
  return QFileInfo(QString::fromStdString(path.string()))
      .canonicalFilePath()
      .startsWith(QString::fromStdString(samples_folder().string()) + "/");
}

}  // namespace stagecut::ui
