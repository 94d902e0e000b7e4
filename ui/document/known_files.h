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

}  // namespace stagecut::ui
