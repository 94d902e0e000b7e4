#include "core/measured/read/logs.h"

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/measured/run.h"

namespace stagecut {
namespace {

constexpr double kMiB = 0x1p20;

/// What follows a label, without the dots and blanks that lead to it.
std::optional<std::string_view> after(std::string_view line, std::string_view label) {
  const size_t at = line.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  return line.substr(std::min(line.find_first_not_of(" .:=\t", at + label.size()), line.size()));
}

/// The unsigned decimal after a label. One too large to be a time or a size counts as absent.
std::optional<double> number_after(std::string_view line, std::string_view label) {
  const std::string_view rest = after(line, label).value_or("");
  const auto number = parse_real(rest.substr(0, rest.find_first_not_of("0123456789.")));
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

class LogReader {
 public:
  explicit LogReader(Recording& recording) : recording_(recording) {}

  void read(std::string_view line) {
    if (line.empty() || read_timer(line)) return;
    read_sizes(line);
    read_megatron(line);
    read_deepspeed(line);
    if (line.find("out of memory. Tried to allocate") != std::string_view::npos) read_out_of_memory(line);
  }

  /// Adds what was gathered over the whole log. False if it held no measurement.
  bool finish(std::string_view file_name) {
    if (has_sizes_) recording_.logs_with_sizes.emplace_back(file_name);
    if (!steps_s_.empty()) recording_.logs_with_steps.emplace_back(file_name);
    for (const auto& [key, times] : timers_) {
      LoggedRank& rank = recording_.logged[key.first];
      double& seconds = key.second == Pass::Forward ? rank.forward_s : rank.backward_s;
      seconds = median(times);
    }
    // The first report includes warming up.
    if (steps_s_.size() > 1) steps_s_.erase(steps_s_.begin());
    append(recording_.logged_steps_s, steps_s_);
    return has_measurement_;
  }

 private:
  void found(const std::string& source) {
    has_measurement_ = true;
    intern(recording_.sources, source);
  }

  /// "forward-compute:" and then "rank  0: 12.34" on a line for each rank.
  bool read_timer(std::string_view line) {
    const auto rank = timer_ ? count_after(line, " rank ", limits::kDevices - 1) : std::nullopt;
    const auto time = rank ? number_after(*after(line, " rank "), ":") : std::nullopt;
    if (time) {
      timers_[{*rank, *timer_}].push_back(*time / 1000);
      found("Megatron's log");
      return true;
    }
    timer_.reset();
    if (trim(line).ends_with("forward-compute:")) timer_ = Pass::Forward;
    if (trim(line).ends_with("backward-compute:")) timer_ = Pass::Backward;
    return timer_.has_value();
  }

  void read_sizes(std::string_view line) {
    const auto take = [&](int& count, int most, std::initializer_list<std::string_view> labels) {
      for (const std::string_view label : labels)
        count = count > 0 ? count : count_after(line, label, most).value_or(0);
    };
    take(recording_.stages, limits::kPieces, {" pipeline_model_parallel_size .", "pipeline-model-parallel size"});
    has_sizes_ = has_sizes_ || after(line, " pipeline_model_parallel_size .").has_value();
    take(recording_.logged_chunks, limits::kPieces, {" virtual_pipeline_model_parallel_size ."});
    take(recording_.world, limits::kDevices, {" world_size .", "using world size"});
    take(recording_.replicas, limits::kDevices, {" data_parallel_size .", "data-parallel size"});
    take(recording_.micro_batches, limits::kMicroBatches,
         {"microbatches to constant", "micro-batches to constant", "CONFIG: micro_batches"});
  }

  void read_megatron(std::string_view line) {
    if (const auto step = number_after(line, "elapsed time per iteration (ms)")) {
      steps_s_.push_back(*step / 1000);
      found("Megatron's log");
    }
    if (const auto peak = number_after(line, "| max allocated")) {
      recording_.logged[count_after(line, "[Rank ", limits::kDevices - 1).value_or(0)].peak_bytes = *peak * kMiB;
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
      steps_s_.push_back(*step);
      found("DeepSpeed's log");
    }
    // Its reports from before the first step leave out activations and the optimizer.
    if (const auto peak = after(line, "Max_MA"); peak && !steps_s_.empty()) {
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

  Recording& recording_;
  std::optional<Pass> timer_;  ///< whose lines are being read
  std::map<std::pair<int, Pass>, std::vector<double>> timers_;
  std::vector<double> steps_s_;
  bool has_sizes_ = false;
  bool has_measurement_ = false;
};

}  // namespace

bool add_log(StreamWindow& window, std::string_view file_name, Recording& recording) {
  LogReader reader(recording);
  for_each_line(window, [&](std::string_view line) { reader.read(line); });
  return reader.finish(file_name);
}

}  // namespace stagecut
