#include "core/measured/read/read_run.h"

#include <zlib.h>

#include <atomic>
#include <memory>
#include <numeric>

#include "core/base/error.h"
#include "core/base/in_parallel.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/measured/read/logs.h"
#include "core/measured/read/profile.h"
#include "core/measured/read/timelines.h"
#include "core/measured/run_file.h"
#include "core/measured/summarise.h"

namespace stagecut {
namespace {

constexpr std::string_view kNoRun =
    "it holds no measured run: no torch.profiler trace, no timeline of passes, and no log of Megatron or DeepSpeed "
    "with times or memory";

using InflatedFile = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

/// zlib reads a file that is not gzipped as it is.
InflatedFile open_inflated(const Path& path) {
  InflatedFile file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) fail("cannot be read ({})", lower(std::generic_category().message(errno)));
  gzbuffer(file.get(), 1U << 18U);
  return file;
}

bool starts_like_json(std::string_view text) {
  text = trim(text.substr(0, 256));
  return text.starts_with('{') ? trim(text.substr(1)).starts_with('"')
                               : text.starts_with('[') && trim(text.substr(1)).starts_with('{');
}

bool is_binary(std::string_view text) {
  return contains(text.substr(0, 4096), '\0');
}

/// For text that must be decoded as a whole. It stops just past the limit of that.
std::string whole_text(StreamWindow& window) {
  std::string text;
  do {
    text += window.text();
    window.consume(window.text().size());
  } while (text.size() <= limits::kTextBytes && window.refill());
  return text;
}

ByteSource source_of(std::string_view bytes) {
  return [bytes](std::span<char> buffer) mutable {
    const size_t count = bytes.copy(buffer.data(), buffer.size());
    bytes.remove_prefix(count);
    return count;
  };
}

/// What one pass over a JSON file gathers. Only then is it known which kind of file it is.
struct ScannedJson {
  Profile profile;
  StragglerTimeline timeline;
  StreamedJson json;
};

ScannedJson scan_json(StreamWindow& window) {
  ScannedJson scanned;
  scanned.json = stream_events(window, [&](Event event) {
    const EventFields fields(event);
    scanned.profile.add(fields);
    scanned.timeline.add(fields);
  });
  return scanned;
}

/// `on_read` is told how many bytes of the file itself have been read.
ByteSource inflating_source(const InflatedFile& file, std::function<void(double)> on_read) {
  return [stream = file.get(), on_read = std::move(on_read)](std::span<char> buffer) {
    on_read(static_cast<double>(gzoffset(stream)));
    if (gztell(stream) > limits::kTraceBytes) fail("it inflates past the limit of {} GiB", limits::kTraceBytes >> 30);
    const int count = gzread(stream, buffer.data(), static_cast<unsigned>(buffer.size()));
    if (count < 0) fail("it is damaged, or cannot be read");
    return static_cast<size_t>(count);
  };
}

/// Scans a JSON file out of turn. Nothing for a log, for a pipe, which can be read only once, and for a file with a
/// fault: those are read in their turn, so that the first fault is the one reported.
std::optional<ScannedJson> scan_ahead(const Path& path, const std::function<void(double)>& on_read) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  try {
    const InflatedFile file = open_inflated(path);
    const ByteSource source = inflating_source(file, on_read);
    StreamWindow window(source);
    if (is_binary(window.text()) || !starts_like_json(window.text())) return std::nullopt;
    return scan_json(window);
  } catch (const Error&) {
    return std::nullopt;
  }
}

class RunReader {
 public:
  /// False if the file is of no kind that a run has.
  bool add(const ByteSource& source, std::string_view name) {
    StreamWindow window(source);
    if (is_utf16(window.text())) {
      const std::string text = decode_text(whole_text(window));
      return add(source_of(text), name);
    }
    if (is_binary(window.text())) return false;
    return starts_like_json(window.text()) ? add(scan_json(window), name) : add_log(window, name, recording_);
  }

  bool add(ScannedJson scanned, std::string_view name) {
    auto& [profile, timeline, json] = scanned;
    if (json.events > 0 && json.is_cut_short)
      recording_.remark(Code::RunIncomplete, fmt::format("{} is cut short, and is used as far as it goes.", name));
    if (json.damaged > 0)
      recording_.remark(Code::RunIncomplete,
                        fmt::format("{} has {} that cannot be read.", name, counted(json.damaged, "event")));
    const Field root = Field::parse(json.rest);
    if (!timeline.is_empty()) {
      timeline.add_to(recording_);
    } else if (!profile.is_empty()) {
      add_profile(std::move(profile), root, name, recording_);
    } else if (is_primus_rank(root)) {
      add_primus_rank(root, name, recording_);
    } else if (root.find("format") && root.at("format").is_text() && root.at("format").text() == kRunFormat) {
      if (json.is_cut_short) fail("it is cut short");
      summary_ = parse_run_file(root);
    } else {
      if (is_primus_config(root)) add_primus_config(root, recording_);
      return false;
    }
    return true;
  }

  /// A saved summary is used only if no trace or log lies beside it.
  MeasuredRun finish() && {
    if (recording_.sources.empty() && !summary_) fail("{}", kNoRun);
    return recording_.sources.empty() ? *std::move(summary_) : summarise_recording(std::move(recording_));
  }

 private:
  Recording recording_;
  std::optional<MeasuredRun> summary_;
};

/// The file itself, or the files of a folder that could be traces or logs, sorted. It looks two folders down, because
/// torchtitan writes a folder of traces with a folder for each profiled step in it.
std::vector<Path> files_at(const Path& path) {
  constexpr int kDeepest = 2;
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<Path> files;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (entry.depth() >= kDeepest || name.starts_with('.')) entry.disable_recursion_pending();
    if (entry->is_regular_file(error) && !name.starts_with('.') &&
        matches_any("*.json *.gz *.log *.txt *.out *.err stdout stderr", lower(name)))
      files.push_back(entry->path());
    if (length(files) > limits::kRunFiles)
      fail("{}: it has more files than the limit of {}", path.string(), limits::kRunFiles);
    error.clear();
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

int64_t number_in_name(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_of("0123456789"), name.size()));
  return std::min<int64_t>(parse_integer(name.substr(0, name.find_first_not_of("0123456789"))).value_or(0),
                           limits::kDevices - 1);
}

MeasuredRun read_run(std::span<const Path> paths, const Progress& progress) {
  std::vector<Path> files;
  for (const Path& path : paths) append(files, files_at(path));
  const std::vector<double> sizes = mapped(files, [](const Path& file) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(file, error);
    return error ? 0.0 : static_cast<double>(size);
  });
  const double total = std::accumulate(sizes.begin(), sizes.end(), 1.0);
  double done = 0;
  const auto report = [&](double bytes) { progress.report("Reading the run", std::min((done + bytes) / total, 1.0)); };

  // Scanning takes nearly all the time, so a few files are scanned at once. More would take too much memory.
  constexpr int kFilesAtOnce = 4;
  RunReader reader;
  for (int first = 0; first < length(files); first += kFilesAtOnce) {
    std::vector<std::optional<ScannedJson>> scanned(std::min(kFilesAtOnce, length(files) - first));
    std::vector<std::atomic<double>> read(scanned.size());
    in_parallel(length(scanned), [&](int i) {
      scanned[i] = scan_ahead(files[first + i], [&](double bytes) {
        read[i] = bytes;
        report(std::accumulate(read.begin(), read.end(), 0.0));
      });
    });
    for (int i = 0; i < length(scanned); ++i) {
      const Path& path = files[first + i];
      const std::string name = path.filename().string();
      within(path.string(), [&] {
        const bool is_part = scanned[i] ? reader.add(*std::move(scanned[i]), name)
                                        : reader.add(inflating_source(open_inflated(path), report), name);
        if (!is_part && paths.size() == 1 && path == paths.front()) fail("{}", kNoRun);
      });
      done += sizes[first + i];
    }
  }
  return within(paths.front().string(), [&] { return std::move(reader).finish(); });
}

MeasuredRun parse_run(std::string_view bytes, std::string_view file_name) {
  RunReader reader;
  reader.add(source_of(bytes), file_name);
  return std::move(reader).finish();
}

bool holds_a_run(const Path& path) {
  constexpr int kLookedAt = 64;
  for (const Path& name : files_at(path) | std::views::take(kLookedAt)) {
    std::error_code error;
    const InflatedFile file(std::filesystem::is_regular_file(name, error) ? gzopen(name.c_str(), "rb") : nullptr,
                            gzclose);
    std::string start(1U << 16U, '\0');
    start.resize(file ? std::max(gzread(file.get(), start.data(), static_cast<unsigned>(start.size())), 0) : 0);
    if (starts_like_json(start) && !matches_glob(R"(*"stagecut-plan"*)", start) &&
        matches_any(R"(*"traceEvents"* *"distributedInfo"* *"fwd_start"* *"model_chunk"* *"stagecut-measured"*)",
                    start))
      return true;
  }
  return false;
}

}  // namespace stagecut
