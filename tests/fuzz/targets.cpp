#include "tests/fuzz/targets.h"

#include <array>
#include <fstream>

#include "core/base/lists.h"
#include "core/learn/answers.h"
#include "core/learn/board_file.h"
#include "core/learn/board_run.h"
#include "core/learn/lesson.h"
#include "core/measured/read/read_run.h"
#include "core/measured/run_file.h"
#include "core/options/options.h"
#include "core/picture/draw_run.h"
#include "core/read/config/config.h"
#include "core/read/formats.h"
#include "core/read/read.h"
#include "core/rewrite/bind.h"
#include "core/schedule/schedule_csv.h"
#include "core/solve/launch/open_launch.h"
#include "core/solve/open.h"
#include "core/solve/plan_file.h"
#include "core/solve/save.h"
#include "core/write/export.h"
#include "core/write/results_json.h"
#include "core/write/results_text.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

// Larger inputs are legal, but a fuzzer learns nothing from waiting for them.
constexpr int kMostSolvedNodes = 150;
constexpr int kMostBuiltLayers = 8;
constexpr int kMostSolvedPasses = 2000;

constexpr std::string_view kSmallModel = R"({"model_type": "llama", "num_hidden_layers": 4, "hidden_size": 16,
    "intermediate_size": 32, "num_attention_heads": 4, "vocab_size": 64, "max_position_embeddings": 8})";

std::shared_ptr<const Model> small_model() {
  static const auto model = std::make_shared<const Model>(parse_model(kSmallModel, "small"));
  return model;
}

/// `variety` picks among the slower results, so that each is reached by some inputs.
void write_results(const Solution& solution, size_t variety) {
  const Analysis& analysis = *solution.analysis;
  cut_text(solution);
  plan_text(solution, "fuzz.plan.json");
  const RankId rank{static_cast<int>(variety % solution.plan.setup.devices())};
  program_text(solution, list_program(solution.plan.setup, *solution.costs, analysis, rank));
  if (variety % 4 == 0) cut_json(solution, {});
  if (variety % 4 == 1) explain_text(solution, NodeId{static_cast<int>(variety % solution.graph->nodes.size())});
  if (const size_t kind = variety % 31; kind < export_formats().size() && !export_formats()[kind].is_the_launch())
    export_plan(solution, export_formats()[kind]);
}

/// The input's size stands in for the options that a user might give.
void use_model(Model read, size_t variety) {
  if (read.transformer && read.transformer->layers > kMostBuiltLayers) return;
  const auto model = std::make_shared<const Model>(std::move(read));
  Request request{.graph = {.combine = variety % 5 == 0}, .micro_batches = 2, .inference = variety % 11 == 0};
  const Graph graph = bind_model(*model, request.graph);
  info_text(*model, graph, true);
  if (length(graph.nodes) > kMostSolvedNodes) return;
  constexpr std::array kSearches = {SearchKind::Dp, SearchKind::Batch, SearchKind::Propagate, SearchKind::Recursive,
                                    SearchKind::Dp, SearchKind::Dp,    SearchKind::Megatron};
  if (const SearchKind kind = kSearches[variety % kSearches.size()]; model->transformer || kind != SearchKind::Megatron)
    request.search.kind = kind;
  if (variety % 3 != 0) request.devices = 4;
  if (variety % 13 == 0) request.search.cost = CostKind::MindSpore;
  write_results(solve(model, request), variety);
}

template <Model (*read)(std::string_view)>
void binary_model(std::string_view bytes) {
  use_model(read(bytes), bytes.size());
}

template <Model (*read)(const Field&)>
void json_model(std::string_view bytes) {
  use_model(read(Field::parse(decode_text(bytes))), bytes.size());
}

/// It also covers telling the format from the content.
void pipedream(std::string_view bytes) {
  use_model(parse_model(bytes, "fuzz"), bytes.size());
}

bool is_quick(const Request& request) {
  return int64_t{request.stages.value_or(4)} * request.chunks.value_or(1) *
                 request.global_batch.value_or(request.micro_batches.value_or(4 * request.stages.value_or(4))) <=
             kMostSolvedPasses &&
         request.devices.value_or(request.replicas) <= 64;
}

void use_request(const Request& request, size_t variety) {
  if (is_quick(request)) write_results(solve(small_model(), request), variety);
}

/// Options may name files, and no input must lead out of the scratch folder.
bool may_name_another_folder(std::string_view bytes) {
  return std::ranges::any_of(std::array<std::string_view, 6>{"\"/", "&quot;/", "..", "\\/", "\\u", {"\0", 1}},
                             [&](std::string_view sign) { return bytes.find(sign) != std::string_view::npos; });
}

void plan(std::string_view bytes) {
  if (may_name_another_folder(bytes)) return;
  static const Scratch scratch;
  static const Path model = scratch.write("config.json", kSmallModel);
  const Opening opening{.path = model, .plan = scratch / "fuzz.plan.json"};
  std::ofstream(opening.plan, std::ios::binary) << bytes;
  if (is_quick(find_sources(opening).request)) write_results(open_solution(opening), bytes.size());
}

bool names_a_file(const std::pair<std::string, std::string>& setting) {
  return find_option(setting.first).kind == OptionKind::File;
}

void lesson(std::string_view bytes) {
  const Lesson read = parse_lesson(decode_text(bytes));
  const LessonStep& step = read.steps[bytes.size() % read.steps.size()];
  Figures figures;
  if (step.model.empty()) {
    figures = figures_of(board_of(step, true));
  } else if (read.models.contains(step.model) && std::ranges::none_of(step.options, names_a_file)) {
    figures = figures_of(solution_of(read, step));
  }
  with_figures(step.text, figures);
  if (step.task) is_done(*step.task, figures);
}

void board(std::string_view bytes) {
  run_with_rival(parse_board(decode_text(bytes)));
}

void answers(std::string_view bytes) {
  parse_answers(decode_text(bytes));
}

void hardware(std::string_view bytes) {
  use_request({.stages = 2, .devices = 4, .hardware = {"fuzz", decode_text(bytes)}}, bytes.size());
}

void schedule(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  const Schedule read = parse_schedule_csv(text);
  if (parse_schedule_csv(schedule_csv(read)).pieces() != read.pieces()) throw std::logic_error("it did not read back");
  use_request({.schedule_file = {"fuzz", text}}, bytes.size());
}

void labels(std::string_view bytes) {
  use_request({.cut = {.label_file = {"fuzz", decode_text(bytes)}}, .micro_batches = 2}, bytes.size());
}

void times(std::string_view bytes) {
  use_request({.graph = {.times = {"fuzz", decode_text(bytes)}}}, bytes.size());
}

/// The file's kind is told from its content, so each target differs only in its seeds.
void measured_run(std::string_view bytes) {
  const MeasuredRun run = parse_run(bytes, "rank0.json");
  if (run.pieces.size() * std::max(run.micro_batches, 4) > kMostSolvedPasses || run.replicas > 64) return;
  draw_run(run, 900, kLightPalette);
  const std::string summary = run_file_text(run);
  if (error_of([&] { parse_run(summary, "run.json"); }) != "no error") throw std::logic_error("it did not read back");
  // An even cut keeps the time in the readers and the calibration, and out of the cut search.
  use_request({.cut = {.kind = CutKind::Even}, .measured = {.run = {"fuzz", summary}}}, bytes.size());
}

/// Lines of "name value": pins, layouts, sizes and all the other text that options take.
void options(std::string_view bytes) {
  Request request;
  for (const std::string_view line : split(trim(bytes), '\n')) {
    const std::string_view name = line.substr(0, line.find(' '));
    if (find_option(name).kind != OptionKind::File)
      set_option(request, name, std::string(trim(line.substr(name.size()))));
  }
  use_request(request, bytes.size());
}

/// The text is read in one language whatever it looks like, and then opened, given another split and written back.
template <Language kLanguage>
void launch(std::string_view bytes) {
  const LaunchInput input{launch_source("fuzz", bytes)};
  NamedFiles no_files;
  read_settings(input.source.text, kLanguage, {}, no_files);
  if (bytes.size() % 2 == 0 && input.source.text.find("000") == std::string::npos) {
    try {
      attach_launch(input, std::nullopt, {});
    } catch (const LaunchIncomplete&) {  // NOLINT(bugprone-empty-catch): it is tried with a model next
    }
  }
  LaunchedPlan plan = open_launch(input, *small_model(), {});
  if (!is_quick(plan.request)) return;
  const Solution solution = solve(std::make_shared<const Model>(std::move(plan.model)), plan.request);
  info_text(*solution.model, *solution.graph, false);
  if (!parse_plan_file(plan_text(solution, "fuzz.plan.json"), {})) throw std::logic_error("it did not read back");
  Request moved = solution.plan.request;
  set_option(moved, "layers", bytes.size() % 3 == 0 ? "1,1,1,1" : "3,1");
  set_option(moved, "recompute", "full");
  set_option(moved, "schedule", "interleaved");
  if (kLanguage != Language::Log) export_plan(revise(solution, moved), find_export_format("launch"));
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr std::array kTargets = {
      FuzzTarget{"onnx", binary_model<read_onnx>, true},
      FuzzTarget{"mindir", binary_model<read_mindir>, true},
      FuzzTarget{"pt2", binary_model<read_pt2>},
      FuzzTarget{"program", binary_model<read_exported_program>},
      FuzzTarget{"graph", json_model<read_graph_file>},
      FuzzTarget{"config", json_model<read_config>},
      FuzzTarget{"placement", json_model<read_placement_profile>},
      FuzzTarget{"pipedream", pipedream},
      FuzzTarget{"plan", plan},
      FuzzTarget{"lesson", lesson},
      FuzzTarget{"board", board},
      FuzzTarget{"answers", answers},
      FuzzTarget{"hardware", hardware},
      FuzzTarget{"schedule", schedule},
      FuzzTarget{"labels", labels},
      FuzzTarget{"shell", launch<Language::Shell>},
      FuzzTarget{"log", launch<Language::Log>},
      FuzzTarget{"yaml", launch<Language::Yaml>},
      FuzzTarget{"toml", launch<Language::Toml>},
      FuzzTarget{"json", launch<Language::Json>},
      FuzzTarget{"times", times},
      FuzzTarget{"trace", measured_run},
      FuzzTarget{"timeline", measured_run},
      FuzzTarget{"timers", measured_run},
      FuzzTarget{"summary", measured_run},
      FuzzTarget{"options", options},
  };
  return kTargets;
}

}  // namespace stagecut::test
