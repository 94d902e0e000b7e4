#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/schedule/dual_pipe.h"
#include "core/schedule/order_search.h"
#include "core/schedule/schedule_csv.h"
#include "core/write/formats/formats.h"
#include "core/write/formats/schedule_result.h"
#include "core/write/report.h"

namespace stagecut {
namespace {

struct ScheduleArguments {
  std::map<std::string, std::string> plan_options;
  std::string forward;
  std::string backward;
  std::string weight_grad = "0";
  std::string transfer = "0";
  std::string output;
  bool json = false;

  /// The number of pieces that a list of times implies, or 1.
  int listed_pieces() const {
    return 1 + static_cast<int>(std::max({std::ranges::count(forward, ','), std::ranges::count(backward, ','),
                                          std::ranges::count(weight_grad, ',')}));
  }
};

/// `count` times, from one for all or a list.
std::vector<double> times_from(std::string_view option, std::string_view text, int count, std::string_view of_what) {
  constexpr double kLongest = 1e100;
  std::vector<double> times = mapped(split(text, ','), [&](std::string_view word) {
    const auto time = parse_real(word);
    if (!time || *time < 0 || *time > kLongest) fail("{}: '{}' is not a time of 0 or more", option, word);
    return *time;
  });
  if (times.size() == 1) times.resize(count, times[0]);
  if (length(times) != count) fail("{} has {} times; give one, or {} for the {}", option, times.size(), count, of_what);
  return times;
}

Workload workload_from(const ScheduleArguments& arguments, const Schedule& schedule) {
  const int pieces = schedule.pieces();
  const auto forward = times_from("--forward", arguments.forward, pieces, "pieces");
  const auto backward = times_from("--backward", arguments.backward, pieces, "pieces");
  const auto weight_grad = times_from("--weight-grad", arguments.weight_grad, pieces, "pieces");
  // The last piece sends nothing on, so its entry may be there or not.
  const bool for_each_piece = length(split(arguments.transfer, ',')) == pieces;
  const auto transfer =
      times_from("--transfer", arguments.transfer, for_each_piece ? pieces : pieces - 1, "boundaries");
  Workload workload;
  for (int piece = 0; piece < pieces; ++piece) {
    if (weight_grad[piece] > backward[piece])
      fail("--weight-grad is a part of --backward, but {} is more than {}", weight_grad[piece], backward[piece]);
    const PieceId id = workload.pieces.add({forward[piece], backward[piece], weight_grad[piece]});
    if (piece == 0) continue;
    const double delay =
        schedule.stage_of_piece[id] == schedule.stage_of_piece[id.previous()] ? 0 : transfer[piece - 1];
    workload.links.push_back({id.previous(), id, delay, delay});
  }
  return workload;
}

Schedule own_schedule(const Request& request) {
  Schedule schedule =
      within(request.schedule_file.name, [&] { return parse_schedule_csv(request.schedule_file.text); });
  for (const auto& [name, given, found] :
       {std::tuple{"stages", request.stages, schedule.stages()},
        {"micro-batches", request.micro_batches, schedule.micro_batches},
        {"chunks", request.chunks, static_cast<int>(ceil_divide(schedule.pieces(), schedule.stages()))}}) {
    if (given && *given != found) fail("--{} is {}, but the schedule file has {}", name, *given, found);
  }
  return schedule;
}

ScheduleKind kind_from(const Request& request) {
  return request.schedule.value_or(request.chunks.value_or(1) > 1 ? ScheduleKind::Interleaved : ScheduleKind::OneFOneB);
}

Schedule named_schedule(const Request& request, int listed_pieces) {
  constexpr int kUsual = 4;  // stages, and micro-batches for each
  const int chunks = request.chunks.value_or(default_chunks(kind_from(request)));
  const int stages =
      request.stages.value_or(listed_pieces > 1 ? static_cast<int>(ceil_divide(listed_pieces, chunks)) : kUsual);
  const int micro_batches = request.micro_batches.value_or(kUsual * stages);
  if (int64_t{stages} * chunks > limits::kPieces)
    fail("--stages x --chunks is over the limit of {} pieces", limits::kPieces);
  if (int64_t{stages} * chunks * micro_batches > limits::kPasses)
    fail("--micro-batches x pieces is over the limit of {}", limits::kPasses);
  return make_schedule(kind_from(request), stages, chunks, micro_batches);
}

Schedule searched_schedule(const ScheduleArguments& arguments, const Schedule& sized,
                           std::optional<int> max_in_flight) {
  const int chunks = sized.pieces() / sized.stages();
  if (max_in_flight.value_or(chunks) < chunks)
    fail("--max-in-flight: one micro-batch alone has {} forward passes on a stage", chunks);
  const std::vector<Schedule> found =
      mapped(builtin_rivals(sized.stages(), chunks, sized.micro_batches), [&](const std::vector<Schedule>& rivals) {
        return search_order(rivals, workload_from(arguments, rivals.front()), {max_in_flight});
      });
  return std::ranges::min(found, {},
                          [&](const Schedule& each) { return simulate(each, workload_from(arguments, each)).length; });
}

std::string schedule_file_text(const Path& path, const std::string& title, const Schedule& schedule,
                               const Timeline& timeline) {
  const std::string suffix = lower(path.extension().string());
  if (suffix == ".csv" && title == kDualPipe) fail("-o: PyTorch's CSV cannot say that micro-batches go both ways");
  if (suffix == ".csv") return schedule_csv(schedule);
  if (suffix == ".json") return trace_text(timeline, 1e-3);
  if (suffix == ".png" || suffix == ".pdf") fail("-o: {} cannot be written; choose .svg, .csv or .json", path.string());
  return schedule_svg(schedule, timeline, title);
}

Status run_schedule(ScheduleArguments arguments) {
  if (arguments.plan_options.contains("schedule") && arguments.plan_options.contains("schedule-file"))
    fail("give --schedule or --schedule-file, not both");
  // DualPipe is no plan's schedule. It takes the sizes and the times of a pipeline that goes one way.
  const auto named = arguments.plan_options.find("schedule");
  const bool is_two_way = named != arguments.plan_options.end() && lower(named->second) == kDualPipe;
  if (is_two_way) named->second = name_of(ScheduleKind::OneFOneB);
  Request request;
  for (const auto& [name, value] : arguments.plan_options) set_option(request, name, value);
  if (is_two_way && request.inference) fail("dualpipe is for training, not --inference");
  if (arguments.backward.empty() && !request.inference) fail("--backward is required, unless there is --inference");
  if (arguments.backward.empty()) arguments.backward = "0";
  Schedule schedule =
      request.schedule_file ? own_schedule(request) : named_schedule(request, arguments.listed_pieces());
  if (request.inference) schedule = forward_only(std::move(schedule));
  if (request.max_in_flight && request.schedule != ScheduleKind::Auto) fail("--max-in-flight is for --schedule auto");
  if (request.schedule == ScheduleKind::Auto && !request.inference)
    schedule = searched_schedule(arguments, schedule, request.max_in_flight);
  Workload workload = workload_from(arguments, schedule);
  std::string title = request.schedule_file ? request.schedule_file.name : std::string(name_of(kind_from(request)));
  if (is_two_way) {
    schedule = dual_pipe(schedule.stages(), schedule.micro_batches);
    workload = both_ways(workload);
    title = kDualPipe;
  }
  const Timeline timeline = simulate(schedule, workload);
  check_output_beside_json(arguments.output, arguments.json);
  if (!arguments.output.empty())
    write_output(arguments.output, schedule_file_text(arguments.output, title, schedule, timeline));
  if (!goes_to_standard_output(arguments.output))
    print(arguments.json ? schedule_result_json(schedule, workload, timeline)
                         : schedule_result_text(schedule, workload, timeline));
  return timeline.wait_cycle.empty() ? Status::Fine : Status::PlanHasErrors;
}

}  // namespace

Command schedule_command(CLI::App& program) {
  const auto arguments = std::make_shared<ScheduleArguments>();
  CLI::App& app = *program.add_subcommand("schedule", "Times a schedule without a model.");
  app.add_option("--forward", arguments->forward, "The forward time of a piece, in any unit: one for all, or a list.")
      ->type_name("T")
      ->required();
  app.add_option("--backward", arguments->backward, "The time of its whole backward pass.")->type_name("T");
  app.add_option("--weight-grad", arguments->weight_grad, "The part of --backward that can wait (0).")->type_name("T");
  app.add_option("--transfer", arguments->transfer, "The time to cross a boundary between stages (0).")->type_name("T");
  for (const std::string_view name :
       {"stages", "chunks", "micro-batches", "schedule", "schedule-file", "max-in-flight"}) {
    const Option& option = find_option(name);
    const std::string choices =
        name == "schedule" ? fmt::format(" [{}, {}]", join(option.choices, ", "), kDualPipe) : "";
    app.add_option_function<std::string>(
           "--" + option.name,
           [arguments, name](const std::string& value) { arguments->plan_options[std::string(name)] = value; },
           option.help + choices)
        ->type_name(option.placeholder);
  }
  app.add_flag_callback(
      "--inference", [arguments] { arguments->plan_options["inference"] = "true"; }, "Runs only the forward passes.");
  app.add_option("-o,--output", arguments->output,
                 "Also writes a picture (.svg), PyTorch's CSV (.csv) or a Perfetto trace (.json).")
      ->type_name("FILE");
  app.add_flag("--json", arguments->json, "Prints one JSON object.");
  app.footer(
      "Examples:\n"
      "  stagecut-cli schedule --schedule zb-h1 --forward 1 --backward 2 --weight-grad 1\n"
      "  stagecut-cli schedule --forward 1,1,1,1.5 --backward 2,2,2,3 -o timeline.svg");
  return {&app, [arguments] { return run_schedule(*arguments); }};
}

}  // namespace stagecut
