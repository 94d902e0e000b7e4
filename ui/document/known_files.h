#pragma once

#include <QStringList>

#include <vector>

#include "core/base/files.h"

namespace stagecut::ui {

/// Where the samples are: beside the build folder, installed, or else where they were when it was built.
Path samples_folder();

struct Sample {
  QString path;
  QString about;
};

/// Those that the folder's about.txt lists.
std::vector<Sample> samples();

bool is_sample(const Path& path);

/// The newest first. They are kept in the user's settings.
QStringList recent_files();
void remember_file(const Path& path);

/// A preset or a hardware file with which new models open. Empty if none was chosen, or if the file is gone.
std::string last_hardware();
void remember_hardware(const std::string& name);

/// Where the window keeps files of its own of one kind.
QString data_folder(const QString& name);

/// A folder within `parent` whose name follows from `content`, so that a file that a saved plan names never changes.
Path folder_for_content(const Path& parent, const std::string& content);

}  // namespace stagecut::ui
