#pragma once

#include <functional>
#include <span>

#include "core/base/files.h"
#include "core/base/progress.h"
#include "core/measured/run.h"

namespace stagecut {

/// Reads traces, timelines and logs, plain or gzipped, or a run's summary. A path is a file or a folder, whose other
/// files are passed over. Errors name the file.
MeasuredRun read_run(std::span<const Path> paths, const Progress& progress = {});

/// The same for one file's inflated content.
MeasuredRun parse_run(std::string_view bytes, std::string_view file_name);

/// Whether a file, or one in a folder, starts like a trace, a timeline or a summary. Logs are not told from launches.
bool holds_a_run(const Path& path);

/// Fills the start of a buffer, and returns how much. That is 0 only at the end.
using ByteSource = std::function<size_t(std::span<char>)>;

/// The first number in a name, up to the limit on devices, or 0.
int64_t number_in_name(std::string_view name);

}  // namespace stagecut
