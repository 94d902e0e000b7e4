#include "ui/document/known_files.h"

#include <QCoreApplication>
#include <QCryptographicHash>
#include <QDir>
#include <QSettings>
#include <QStandardPaths>

#include "core/base/error.h"
#include "core/options/options.h"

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

std::string last_hardware() {
  std::string name = QSettings().value("hardware").toString().toStdString();
  try {
    Request request;
    set_option(request, "hardware", name);
    return name;
  } catch (const Error&) {
    return "";
  }
}

void remember_hardware(const std::string& name) {
  QSettings().setValue("hardware", QString::fromStdString(name));
}

QString data_folder(const QString& name) {
  return QStandardPaths::writableLocation(QStandardPaths::AppDataLocation) + "/" + name;
}

Path folder_for_content(const Path& parent, const std::string& content) {
  const QByteArray digest = QCryptographicHash::hash(QByteArray::fromStdString(content), QCryptographicHash::Sha256);
  return parent / digest.toHex().left(12).toStdString();
}

}  // namespace stagecut::ui
