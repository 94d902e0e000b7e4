#include "core/measured/read/timelines.h"

#include <set>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {

void StragglerTimeline::add(const EventFields& event) {
  if (event.phase == "M" && event.name == "thread_name" && event.argument_text("name").starts_with("PP rank"))
    thread_names_[{event.process, event.thread}] = event.argument_text("name");
  if (event.phase != "X" || event.category != event.name) return;
  const int64_t step = saturated(event.argument("step", -1));
  if (step < 0) return;
  const double end = event.start_s + event.seconds;
  auto& [first, last] = step_spans_.try_emplace(step, event.start_s, end).first->second;
  first = std::min(first, event.start_s);
  last = std::max(last, end);
  if (event.name != "forward-compute" && event.name != "backward-compute") return;
  if (event.seconds == 0) fail("a {} of step {} has no duration", event.name, step);
  const Pass pass = event.name == "forward-compute" ? Pass::Forward : Pass::Backward;
  passes_.push_back({{event.process, event.thread},
                     step,
                     saturated(event.argument("model_chunk", 0)),
                     {{PieceId{}, pass, -1}, event.start_s, end}});
}

void StragglerTimeline::add_to(Recording& recording) const {
  int64_t stages = 0;
  for (const auto& [thread, name] : thread_names_) stages = std::max(stages, number_in_name(name) + 1);
  std::map<Thread, std::map<int64_t, RecordedStep>> steps;
  std::set<int64_t> replicas;
  for (const ListedPass& listed_pass : passes_) {
    const auto name = thread_names_.find(listed_pass.thread);
    if (name == thread_names_.end()) fail("a thread with passes has no name such as 'PP rank 3, TP rank 0, compute'");
    // Chunks are dealt to the stages in turn: piece = chunk x stages + stage.
    const int64_t piece =
        (std::clamp<int64_t>(listed_pass.chunk, 0, limits::kPieces) * stages) + number_in_name(name->second);
    if (piece >= limits::kPieces) fail("it has more pieces than the limit of {}", limits::kPieces);
    const auto [start, end] = step_spans_.at(listed_pass.step);
    RecordedStep& step = steps[listed_pass.thread]
                             .try_emplace(listed_pass.step, RecordedStep{listed_pass.step, start, end})
                             .first->second;
    step.passes.emplace_back(listed_pass.pass).action.piece = PieceId{static_cast<int>(piece)};
    replicas.insert(listed_pass.thread.first);
  }
  std::map<Thread, int> pipelines;  // by replica and shard
  for (auto& [thread, own] : steps) {
    const std::string& name = thread_names_.at(thread);
    const int64_t shard = number_in_name(name.substr(std::min(name.find(','), name.size())));
    RecordedRank& rank = recording.ranks.emplace_back(RecordedRank{
        fmt::format("the rank of replica {}, shard {}", thread.first, shard), static_cast<int>(number_in_name(name)),
        pipelines.try_emplace({thread.first, shard}, length(pipelines)).first->second});
    for (auto& [number, step] : own) {
      std::ranges::sort(step.passes, {}, &RecordedPass::start);
      rank.steps.push_back(std::move(step));
    }
  }
  recording.stages = std::max(recording.stages, static_cast<int>(stages));
  recording.replicas = length(replicas);
  intern(recording.sources, std::string("a timeline of ByteDance's straggler analysis"));
}

bool is_primus_rank(const Field& root) {
  const auto members = root.members();
  return !members.empty() && is_number(members.front().first) && members.front().second.is_object() &&
         members.front().second.find("fwd_start");
}

void add_primus_rank(const Field& root, std::string_view file_name, Recording& recording) {
  constexpr double kMillisecond = 1e-3;
  const auto stage =
      static_cast<int>(number_in_name(file_name.substr(std::min(file_name.rfind("rank"), file_name.size()))));
  RecordedRank& rank = recording.ranks.emplace_back(RecordedRank{fmt::format("rank {}", stage), stage});
  const auto members = root.members();
  for (const auto& [number, entry] : members) {
    if (number == "1" && members.size() > 1) continue;  // the first step includes warming up
    RecordedStep& step = rank.steps.emplace_back(
        RecordedStep{parse_integer(number).value_or(0), 0, entry.at("total").amount() * kMillisecond});
    for (const auto& [prefix, pass] : {std::pair{"fwd", Pass::Forward}, {"bwd", Pass::Backward}}) {
      const std::vector<Field> starts = entry.items_of(fmt::format("{}_start", prefix));
      const std::vector<Field> ends = entry.items_of(fmt::format("{}_end", prefix));
      if (starts.size() != ends.size()) entry.reject(fmt::format("{0}_start and {0}_end differ in length", prefix));
      for (size_t i = 0; i < starts.size(); ++i)
        step.passes.push_back({{PieceId{}, pass, -1},
                               starts[i].amount() * kMillisecond,
                               std::max(starts[i].amount(), ends[i].amount()) * kMillisecond});
    }
    std::ranges::sort(step.passes, {}, &RecordedPass::start);
    rank.peak_bytes = std::max(rank.peak_bytes, entry.amount_or("memory", 0) * 0x1p30);
  }
  intern(recording.sources, std::string("Primus's pipeline data"));
  recording.remark(Code::RunInferred,
                   "The peaks are reserved memory, which is some 3% to 15% more than was allocated.");
}

bool is_primus_config(const Field& root) {
  return root.find("pp_size") && root.find("num_mbs");
}

void add_primus_config(const Field& root, Recording& recording) {
  recording.stages = static_cast<int>(root.at("pp_size").integer(1, limits::kPieces));
  recording.micro_batches = static_cast<int>(root.at("num_mbs").integer(1, limits::kMicroBatches));
  if (const auto replicas = root.find("dp_size"))
    recording.replicas = static_cast<int>(replicas->integer(1, limits::kDevices));
}

}  // namespace stagecut
