#include "core/measured/run_file.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/text.h"
#include "core/schedule/schedule_csv.h"

namespace stagecut {
namespace {

using RunJson = nlohmann::ordered_json;

constexpr std::array kRunCodes = {Code::HeavyStage, Code::SlowRank,       Code::SlowTransfers, Code::LongUpdate,
                                  Code::Pauses,     Code::RanOutOfMemory, Code::RunInferred,   Code::RunIncomplete};

template <class Number>
RunJson null_if_unknown(Number number) {
  return number > 0 ? RunJson(number) : RunJson();
}

Code code_in(const Field& field) {
  const auto* const code = std::ranges::find(kRunCodes, field.text(), [](Code each) { return name_of(each); });
  if (code == kRunCodes.end()) field.reject("it is no problem of a measured run");
  return *code;
}

int count_in(const Field& root, std::string_view key, int most) {
  return root.find(key) ? static_cast<int>(root.at(key).integer(0, most)) : 0;
}

void read_pieces(const Field& root, MeasuredRun& run) {
  for (const Field& piece : root.items_of("pieces")) {
    piece.allow_only({"stage", "forward_s", "backward_s", "weight_grad_s"});
    run.stage_of_piece.add(StageId{static_cast<int>(piece.at("stage").integer(0, run.stages.size() - 1))});
    run.pieces.add(std::nullopt);
    if (!piece.find("forward_s")) continue;
    const double backward_s = piece.amount_or("backward_s", 0);
    run.pieces.back() = {piece.at("forward_s").amount(), backward_s,
                         std::min(piece.amount_or("weight_grad_s", 0), backward_s)};
  }
  if (run.pieces.size() != run.stages.size() * std::max(run.chunks, 1))
    fail("it needs a piece for each stage and chunk");
  if (int64_t{run.pieces.size()} * run.micro_batches > limits::kPasses)
    fail("pieces x micro-batches are over the limit of {}", limits::kPasses);
}

void read_timeline(const Field& root, MeasuredRun& run) {
  const std::vector<Field> orders = root.items_of("orders");
  const std::vector<Field> spans = root.items_of("spans_s");
  if (orders.empty()) return;
  if (length(orders) != run.stages.size() || spans.size() != orders.size() || run.chunks == 0)
    fail("it needs its chunks, and an order and its spans for each stage");
  for (const StageId stage : run.stages.ids()) {
    const std::vector<Field> actions = orders[stage.index].items();
    const std::vector<Field> times = spans[stage.index].items();
    if (times.size() != 2 * actions.size()) spans[stage.index].reject("it needs a start and an end for each pass");
    StageTimeline& row = run.timeline.stages[run.timeline.stages.add({})];
    for (size_t i = 0; i < actions.size(); ++i) {
      const std::optional<Action> action = parse_action(lower(actions[i].text()));
      if (!action || action->piece.index >= run.pieces.size() || run.stage_of_piece[action->piece] != stage ||
          action->micro_batch >= run.micro_batches)
        actions[i].reject("it is no pass of this stage");
      const double start = times[2 * i].amount();
      row.blocks.push_back({*action, start, std::max(start, times[(2 * i) + 1].amount())});
    }
  }
  complete_timeline(run.timeline, root.amount_or("shown_step_s", 0));
}

Problem problem_in(const Field& field, int pieces) {
  const std::string severity = field.text_or("severity", "note");
  return {severity == "note" ? Severity::Note : Severity::Warning,
          code_in(field.at("code")),
          field.at("message").text(),
          {},
          mapped(field.items_of("pieces"),
                 [&](const Field& piece) { return PieceId{static_cast<int>(piece.integer(0, pieces - 1))}; })};
}

}  // namespace

RunJson run_json(const MeasuredRun& run) {
  const StageId slowest = run.slowest_stage();
  RunJson json = {{"format", kRunFormat},
                  {"version", 1},
                  {"source", run.source},
                  {"stages", null_if_unknown(run.stages.size())},
                  {"chunks", null_if_unknown(run.chunks)},
                  {"replicas", null_if_unknown(run.replicas)},
                  {"micro_batches", null_if_unknown(run.micro_batches)},
                  {"steps", run.steps},
                  {"step_s", null_if_unknown(run.step_s)},
                  {"transfer_s", null_if_unknown(run.transfer_s)},
                  {"update_s", null_if_unknown(run.update_s)},
                  {"slowest_stage", slowest ? RunJson(slowest.index) : RunJson()}};
  json["pieces"] = mapped(run.pieces.ids(), [&](PieceId id) {
    const std::optional<PieceTimes>& times = run.pieces[id];
    const auto part = [&](double PieceTimes::* member) { return times ? RunJson((*times).*member) : RunJson(); };
    return RunJson{{"stage", run.stage_of_piece[id].index},
                   {"forward_s", part(&PieceTimes::forward)},
                   {"backward_s", part(&PieceTimes::backward)},
                   {"weight_grad_s", part(&PieceTimes::weight_grad)}};
  });
  json["devices"] = mapped(run.stages, [](const MeasuredStage& stage) {
    return RunJson{
        {"slowness", stage.slowness}, {"peak_bytes", null_if_unknown(stage.peak_bytes)}, {"ran_out", stage.ran_out}};
  });
  if (!run.split.empty()) json["split"] = run.split;
  if (run.logged_chunks > 0) json["logged_chunks"] = run.logged_chunks;
  for (const auto& [rank, each] : run.unplaced) {
    json["unplaced"].push_back({{"rank", rank},
                                {"forward_s", each.forward_s},
                                {"backward_s", each.backward_s},
                                {"peak_bytes", each.peak_bytes},
                                {"ran_out", each.ran_out},
                                {"capacity_bytes", each.capacity_bytes}});
  }
  json["losses"] = mapped(
      run.losses, [](const Loss& loss) { return RunJson{{"code", name_of(loss.cause)}, {"seconds", loss.seconds}}; });
  json["problems"] = mapped(run.problems, [](const Problem& problem) {
    return RunJson{{"severity", name_of(problem.severity)},
                   {"code", name_of(problem.code)},
                   {"message", problem.message},
                   {"nodes", problem.nodes},
                   {"pieces", indices_of(problem.pieces)}};
  });
  json["orders"] = mapped(run.timeline.stages, [](const StageTimeline& row) {
    return mapped(row.blocks, [](const Block& block) { return to_string(block.action); });
  });
  json["shown_step_s"] = run.timeline.length;
  json["spans_s"] = mapped(run.timeline.stages, [](const StageTimeline& row) {
    std::vector<double> times;  // to a microsecond
    for (const Block& block : row.blocks)
      append(times, std::array{std::round(block.start * 1e6) / 1e6, std::round(block.end * 1e6) / 1e6});
    return times;
  });
  return json;
}

std::string run_file_text(const MeasuredRun& run) {
  return to_text(run_json(run));
}

MeasuredRun parse_run_file(const Field& root) {
  root.check_format(kRunFormat, 1);
  root.allow_only({"format",        "version", "source",       "stages",        "chunks",   "replicas",
                   "micro_batches", "steps",   "step_s",       "transfer_s",    "update_s", "slowest_stage",
                   "pieces",        "devices", "split",        "logged_chunks", "unplaced", "losses",
                   "problems",      "orders",  "shown_step_s", "spans_s"});
  MeasuredRun run{.source = root.text_or("source", "a summary"),
                  .chunks = count_in(root, "chunks", limits::kPieces),
                  .replicas = count_in(root, "replicas", limits::kDevices),
                  .micro_batches = count_in(root, "micro_batches", limits::kMicroBatches),
                  .steps = count_in(root, "steps", limits::kRecordedEvents),
                  .step_s = root.amount_or("step_s", 0),
                  .transfer_s = root.amount_or("transfer_s", 0),
                  .update_s = root.amount_or("update_s", 0),
                  .split = root.text_or("split", ""),
                  .logged_chunks = count_in(root, "logged_chunks", limits::kPieces)};
  for (const Field& each : root.items_of("unplaced")) {
    each.allow_only({"rank", "forward_s", "backward_s", "peak_bytes", "ran_out", "capacity_bytes"});
    run.unplaced[count_in(each, "rank", limits::kDevices - 1)] = {
        each.amount_or("forward_s", 0), each.amount_or("backward_s", 0), each.amount_or("peak_bytes", 0),
        each.flag_or("ran_out", false), each.amount_or("capacity_bytes", 0)};
  }
  for (const Field& device : root.items_of("devices")) {
    device.allow_only({"slowness", "peak_bytes", "ran_out"});
    run.stages.add({std::max(device.amount_or("slowness", 1), 1.0), device.amount_or("peak_bytes", 0),
                    device.flag_or("ran_out", false)});
  }
  if (root.find("stages") && count_in(root, "stages", limits::kPieces) != run.stages.size())
    root.at("stages").reject(fmt::format("it has {}", counted(run.stages.size(), "device")));
  if (int64_t{run.stages.size()} * std::max(run.chunks, 1) > limits::kPieces)
    fail("it has more pieces than the limit of {}", limits::kPieces);
  read_pieces(root, run);
  read_timeline(root, run);
  for (const Field& loss : root.items_of("losses"))
    run.losses.push_back({code_in(loss.at("code")), loss.at("seconds").amount()});
  for (const Field& problem : root.items_of("problems")) run.problems.push_back(problem_in(problem, run.pieces.size()));
  return run;
}

}  // namespace stagecut
