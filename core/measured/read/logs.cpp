#include "core/measured/read/logs.h"

#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/measured/run.h"

namespace stagecut {
namespace {

constexpr double kMiB = 0x1p20;
constexpr std::string_view kStagesRow = " pipeline_model_parallel_size .";

/// What follows a label, without the dots and blanks that lead to it.
std::optional<std::string_view> after(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  return line.substr(std::min(line.find_first_not_of(" .:=\t", at + label.size()), line.size()));
}

/// The digits, points and exponent with which a text starts, without commas between thousands.
std::string leading_number(std::string_view text) {
  const auto digits_follow = [&](size_t at) {
    return std::min(text.find_first_not_of("0123456789", at), text.size()) - at;
  };
  std::string number;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',' && at > 0 && digits_follow(at + 1) == 3) continue;
    const bool starts_exponent = text.substr(at).starts_with("e+") || text.substr(at).starts_with("e-");
    if (starts_exponent) return number.append(text.substr(at, 2 + digits_follow(at + 2)));
    if (!is_digit(text[at]) && text[at] != '.') break;
    number += text[at];
  }
  return number;
}

/// The unsigned decimal after a label. One too large to be a time or a size counts as absent.
std::optional<double> number_after(std::string_view line, std::string_view label) {
  const auto rest = after(line, label);
  const auto number = rest ? parse_real(leading_number(*rest)) : std::nullopt;
  return number < 1e15 ? number : std::nullopt;
}

std::optional<int> count_after(std::string_view line, std::string_view label, int most) {
  const auto number = number_after(line, label);
  return number && *number <= most ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// The size with which a text starts, such as "75.2 GiB", or 0. K, M and G are powers of 1024.
double bytes_at(std::string_view text) {
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view unit = trim(text.substr(end));
  const double number = std::min(parse_real(text.substr(0, end)).value_or(0), 1e9);
  if (unit.starts_with('K')) return number * 0x1p10;
  if (unit.starts_with('M')) return number * kMiB;
  if (unit.starts_with('G')) return number * 0x1p30;
  return number;
}

/// "a total capacity of 79.11 GiB", which one release spells "capacty", or "(GPU 0; 79.11 GiB total capacity;".
double capacity_in(std::string_view line) {
  for (const std::string_view label : {"total capacity of", "total capacty of", ";"}) {
    if (const auto rest = after(line, label)) return bytes_at(*rest);
  }
  return 0;
}

/// One start of a job. A log that was appended to holds several.
struct LoggedJob {
  Recording recording;  ///< only what logs say
  std::map<std::pair<int, Pass>, std::vector<double>> timers;
  std::set<std::string_view> starting_lines;  ///< the labels of those that it has printed
  double last_iteration = 0;

  bool has_measurement() const { return !recording.sources.empty(); }
  bool has_its_start() const { return !starting_lines.empty(); }
  bool ran_out() const {
    return std::ranges::any_of(recording.logged, [](const auto& rank) { return rank.second.ran_out; });
  }
};

void merge_rank(const LoggedRank& from, LoggedRank& into) {
  if (from.stage) into.stage = from.stage;
  into.ran_out = into.ran_out || from.ran_out;
  into.peak_bytes = std::max(into.peak_bytes, from.peak_bytes);
  into.capacity_bytes = std::max(into.capacity_bytes, from.capacity_bytes);
}

/// A job may have a log for each node, so sizes that an earlier one gave stay.
void add_job(const LoggedJob& job, std::string_view file_name, Recording& recording) {
  const Recording& own = job.recording;
  for (const auto size : {&Recording::stages, &Recording::logged_chunks, &Recording::world, &Recording::replicas,
                          &Recording::micro_batches}) {
    if (recording.*size == 0) recording.*size = own.*size;
  }
  for (const std::string& source : own.sources) intern(recording.sources, source);
  for (const Problem& problem : own.problems) recording.remark(problem.code, problem.message);
  for (const auto& [number, rank] : own.logged) merge_rank(rank, recording.logged[number]);
  recording.first_layers.insert(own.first_layers.begin(), own.first_layers.end());
  for (const auto& [key, times] : job.timers) {
    LoggedRank& rank = recording.logged[key.first];
    double& seconds = key.second == Pass::Forward ? rank.forward_s : rank.backward_s;
    seconds = median(times);
  }
  if (job.starting_lines.contains(kStagesRow)) recording.logs_with_sizes.emplace_back(file_name);
  if (own.logged_steps_s.empty()) return;
  recording.logs_with_steps.emplace_back(file_name);
  // The first report includes warming up.
  append(recording.logged_steps_s, std::span(own.logged_steps_s).subspan(own.logged_steps_s.size() > 1 ? 1 : 0));
}

class LogReader {
 public:
  void read(std::string_view line) {
    if (line.empty() || read_timer(line)) return;
    notice_restart(line);
    read_sizes(line);
    read_megatron(line);
    read_deepspeed(line);
    if (line.find("out of memory. Tried to allocate") != std::string_view::npos) read_out_of_memory(line);
  }

  /// Adds the last job that measured something. False if none did.
  bool finish(std::string_view file_name, Recording& recording) const {
    const bool reads_earlier = earlier_ && !job_.has_measurement();
    if (reads_earlier) add_job(*earlier_, file_name, recording);
    // A job's errors may have been put before its output. So a job that lacks its start takes the one that follows.
    if (!reads_earlier || !earlier_->has_its_start()) add_job(job_, file_name, recording);
    if (earlier_) recording.remark(Code::RunIncomplete, fmt::format("{} {}.", file_name, what_was_read(*earlier_)));
    return reads_earlier || job_.has_measurement();
  }

 private:
  std::string_view what_was_read(const LoggedJob& earlier) const {
    if (job_.has_measurement() && ran_out_earlier_)
      return "holds several runs, and only the last is read. An out-of-memory message before it is left out";
    if (job_.has_measurement()) return "holds several runs, and only the last is read";
    if (!earlier.has_its_start())
      return "has its settings after its measurements. They are taken to be of the same run";
    return "holds several runs, and the last measured nothing. So the one before is read, whose settings may not be "
           "the log's last arguments";
  }

  void found(const std::string& source) { intern(recording_.sources, source); }

  /// "forward-compute:" and then "rank  0: 12.34" on a line for each rank.
  bool read_timer(std::string_view line) {
    const auto rank = timer_ ? count_after(line, " rank ", limits::kDevices - 1) : std::nullopt;
    const auto time = rank ? number_after(*after(line, " rank "), ":") : std::nullopt;
    if (time) {
      job_.timers[{*rank, *timer_}].push_back(*time / 1000);
      found("Megatron's log");
      return true;
    }
    timer_.reset();
    if (trim(line).ends_with("forward-compute:")) timer_ = Pass::Forward;
    if (trim(line).ends_with("backward-compute:")) timer_ = Pass::Backward;
    return timer_.has_value();
  }

  /// A job prints each of these lines once, as it starts. So one that follows a measurement starts another job, even if
  /// the log lacks the start of the one before. One that merely comes again does so only if it opens Megatron's log,
  /// since other ranks may repeat the rest.
  void notice_restart(std::string_view line) {
    const auto notice = [&](std::string_view label, bool opens_the_log) {
      if (!after(line, label)) return;
      if (job_.has_measurement() || (opens_the_log && job_.starting_lines.contains(label))) start_another_job();
      job_.starting_lines.insert(label);
    };
    notice("using world size", true);
    notice("- arguments -", true);
    notice(kStagesRow, false);
    notice("CONFIG: micro_batches", false);
    notice("RANK=0 STAGE=0", false);
  }

  /// Only the first node prints the starting lines. In another's log, a restart shows as an iteration that goes back,
  /// or that follows running out of memory.
  void notice_iteration(std::optional<double> iteration) {
    if (!iteration || job_.has_its_start()) return;
    if (*iteration < job_.last_iteration || (job_.ran_out() && *iteration != job_.last_iteration)) start_another_job();
    job_.last_iteration = *iteration;
  }

  void start_another_job() {
    ran_out_earlier_ = ran_out_earlier_ || job_.ran_out();
    if (job_.has_measurement()) earlier_ = std::move(job_);
    job_ = {};
  }

  /// The first of each size holds, since DeepSpeed later calls its replicas `world_size`.
  void read_sizes(std::string_view line) {
    const auto take = [&](int& count, int most, std::initializer_list<std::string_view> labels) {
      for (const std::string_view label : labels)
        count = count > 0 ? count : count_after(line, label, most).value_or(0);
    };
    take(recording_.stages, limits::kPieces, {kStagesRow, "pipeline-model-parallel size"});
    take(recording_.logged_chunks, limits::kPieces, {" virtual_pipeline_model_parallel_size ."});
    take(recording_.world, limits::kDevices, {" world_size .", "using world size"});
    take(recording_.replicas, limits::kDevices, {" data_parallel_size .", "data-parallel size"});
    take(recording_.micro_batches, limits::kMicroBatches,
         {"microbatches to constant", "micro-batches to constant", "CONFIG: micro_batches"});
  }

  void read_megatron(std::string_view line) {
    if (const auto step = number_after(line, "elapsed time per iteration (ms)")) {
      notice_iteration(number_after(line, "iteration"));
      recording_.logged_steps_s.push_back(*step / 1000);
      found("Megatron's log");
    }
    if (const auto peak = number_after(line, "| max allocated")) {
      notice_iteration(number_after(line, "(after"));
      double& peak_bytes = recording_.logged[count_after(line, "[Rank ", limits::kDevices - 1).value_or(0)].peak_bytes;
      peak_bytes = std::max(peak_bytes, *peak * kMiB);
      found("Megatron's log");
    }
  }

  /// Reads the split from "RANK=2 STAGE=1 LAYERS=9 [8, 17)", the step time, and the peak memory, which only rank 0
  /// prints. The pass timers are sums since an unknown earlier print, so they are not used.
  void read_deepspeed(std::string_view line) {
    const auto rank = count_after(line, "RANK=", limits::kDevices - 1);
    const auto stage = count_after(line, " STAGE=", limits::kPieces - 1);
    if (const std::string_view range = after(line, " LAYERS=").value_or(""); rank && stage && !range.empty()) {
      recording_.logged[*rank].stage = stage;
      recording_.first_layers[*stage] = count_after(range, "[", limits::kNodes).value_or(0);
      recording_.first_layers[*stage + 1] = count_after(range, ",", limits::kNodes).value_or(0);
    }
    if (const auto step = number_after(line, "iter time (s)")) {
      notice_iteration(number_after(line, "steps:"));
      recording_.logged_steps_s.push_back(*step);
      found("DeepSpeed's log");
    }
    // Its reports from before the first step leave out activations and the optimizer.
    if (const auto peak = after(line, "Max_MA"); peak && !recording_.logged_steps_s.empty()) {
      double& peak_bytes = recording_.logged[0].peak_bytes;
      peak_bytes = std::max(peak_bytes, bytes_at(*peak));
      recording_.logged[0].stage = 0;
      found("DeepSpeed's log");
    }
  }

  void read_out_of_memory(std::string_view line) {
    std::optional<int> number = count_after(line, "[rank", limits::kDevices - 1);
    if (!number) {
      number = count_after(line, "GPU ", limits::kDevices - 1).value_or(0);
      recording_.remark(Code::RunInferred,
                        "The out-of-memory message names no rank, so its GPU's number on its node stands for that.");
    }
    // Older releases write "; 75.2 GiB already allocated".
    const std::string_view held =
        after(line, "Of the allocated memory").value_or(after(line, "total capacity;").value_or(""));
    LoggedRank& rank = recording_.logged[*number];
    rank.ran_out = true;
    rank.capacity_bytes = capacity_in(line);
    rank.peak_bytes = std::max(rank.peak_bytes, bytes_at(held) + bytes_at(*after(line, "Tried to allocate")));
    found("PyTorch's out-of-memory message");
  }

  LoggedJob job_;
  Recording& recording_ = job_.recording;
  std::optional<LoggedJob> earlier_;  ///< the last one before job_ that measured something
  bool ran_out_earlier_ = false;      ///< in any job before job_
  std::optional<Pass> timer_;         ///< whose lines are being read
};

}  // namespace

bool add_log(StreamWindow& window, std::string_view file_name, Recording& recording) {
  LogReader reader;
  for_each_line(window, [&](std::string_view line) { reader.read(line); });
  return reader.finish(file_name, recording);
}

}  // namespace stagecut
