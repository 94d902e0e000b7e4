#include "core/solve/launch/open_launch.h"

#include "core/base/lists.h"
#include "core/rewrite/bind.h"
#include "core/solve/launch/remarks.h"
#include "core/trainers/launcher.h"

namespace stagecut {
namespace {

[[noreturn]] void ask(const LaunchSource& source, LaunchQuestions questions) {
  Strings ways;
  if (!questions.variables.empty())
    ways.push_back("add " + join(mapped(questions.variables,
                                        [](const std::string& name) { return fmt::format("--set {}=VALUE", name); }),
                                 " "));
  if (questions.wants_model) ways.emplace_back("give the model, with this file as --launch");
  if (questions.wants_new_cut) ways.emplace_back("state a split with --layers, or find one with --cut best");
  if (!questions.commands.empty()) {
    ways.push_back("choose one with --launch-command N: " +
                   listed(mapped(indices(length(questions.commands)),
                                 [&](int at) { return fmt::format("{} ({})", at + 1, questions.commands[at]); }),
                          20, "or"));
  }
  const std::string text = fmt::format("{}: {}; {}", source.name, questions.reason, join(ways, ", or "));
  throw LaunchIncomplete(text, std::move(questions));
}

/// Puts the launch's name before an Error, and lets a question pass as it is.
template <class Work>
auto within_launch(const LaunchSource& source, const Work& work) {
  try {
    return work();
  } catch (const LaunchIncomplete&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", source.name, error.what());
  }
}

struct Commands {
  std::vector<FoundLaunch> launches;
  std::map<std::string, std::string> files;
  std::set<std::string> used_answers;
};

Commands commands_in(const LaunchInput& input) {
  const LaunchSource& source = input.source;
  NamedFiles files(source.files, input.path.empty() ? std::nullopt : std::optional(input.path.parent_path()));
  const Language language = language_of(source.text);
  if (language == Language::Python) {
    fail(
        "it is a Python program, which is never run; open the command that starts it, the arguments in its log, or "
        "the run_config.yaml of a checkpoint");
  }
  ReadSettings read = read_settings(source.text, language, source.answers, files);
  if (input.position >= 0 && *input.position < length(read.commands)) read.commands = {read.commands[*input.position]};
  std::vector<FoundLaunch> launches = find_launches(read, files);
  if (input.position && !launches.empty()) launches[0].position = *input.position;
  return {std::move(launches), files.found(), std::move(read.used_answers)};
}

OpenedLaunch chosen_command(const LaunchInput& input) {
  Commands commands = commands_in(input);
  const int count = length(commands.launches);
  const std::optional<int> choice = input.position ? std::optional(1) : input.source.command;
  if (count == 0) fail("it has no training command or settings of Megatron-LM, torchtitan, DeepSpeed or MindFormers");
  if (count > 1 && !choice)
    ask(input.source, {.reason = fmt::format("it has {} different training commands", count),
                       .commands = launch_titles(commands.launches)});
  if (choice > count) fail("it has only {}", counted(count, "training command"));
  OpenedLaunch launch{.source = input.source,
                      .path = input.path,
                      .found = commands.launches[choice.value_or(1) - 1],
                      .commands = count,
                      .used_answers = std::move(commands.used_answers)};
  launch.source.files = std::move(commands.files);
  return launch;
}

/// Calls a form's readers in turn, and asks the user for what they cannot know.
class LaunchReader {
 public:
  LaunchReader(const LaunchInput& input, std::optional<Model> model)
      : launch_(chosen_command(input)), form_(*launch_.found.form), in_(launch_.found.reader(input.source.answers)) {
    launch_.is_the_model = !model;
    if (model) model_ = *std::move(model);
    stated_.launch = unless_unknown([&] { return form_.read(in_); });
    stated_.launch.request.trainer = launch_.found.trainer->name;
    append(unknowns_, in_.take_unknowns());
    if (form_.read_devices != nullptr) stated_.devices = form_.read_devices(in_);
    device_unknowns_ = in_.take_unknowns();
    stated_.hardware = slurm_hardware(in_);
    launch_.ranks = stated_.devices;
    launch_.states_cluster = stated_.devices || stated_.launch.replicas;
  }

  const StatedLaunch& stated() const { return stated_; }
  const Model& model() const { return model_; }

  /// The user gave no cluster, so variables in the launch's count of ranks must be asked for, unless it states
  /// replicas.
  void need_devices() {
    if (!stated_.launch.replicas) append(unknowns_, device_unknowns_);
  }

  /// Builds the model from the launch's sizes. If a model was given, only warns where the two differ.
  void read_model() {
    std::optional<TransformerSpec> shape;
    if (form_.read_shape != nullptr) shape = unless_unknown([&] { return form_.read_shape(in_); });
    Strings for_shape = in_.take_unknowns();
    if (!launch_.is_the_model) {
      const bool can_compare = shape && for_shape.empty() && model_.transformer;
      if (auto difference = can_compare ? shape_difference(*shape, *model_.transformer) : std::nullopt)
        model_.problems.push_back(*std::move(difference));
      return;
    }
    if (shape && shape->vocabulary == 0 && for_shape.empty() && unknowns_.empty())
      ask(launch_.source, {"it leaves the size of its vocabulary to the tokenizer", {"vocab_size"}, {}, true});
    if (!for_shape.empty() || !unknowns_.empty()) ask_for_unknowns(for_shape, !shape && for_shape.empty());
    if (!shape)
      ask(launch_.source, {.reason = "it does not give the sizes of its model" + model_hint(), .wants_model = true});
    model_ = {
        .name = Path(launch_.source.name).stem().string(), .format = std::string(form_.title), .transformer = shape};
  }

  /// A split that cannot be used is kept as a failure, and not thrown, since the user may be replacing it anyway.
  void read_split(const Graph& graph) {
    try {
      const auto split =
          form_.read_split != nullptr ? form_.read_split(in_, graph, stated_.launch.request.stages) : std::nullopt;
      if (split) stated_.split = checked_split(*split);
    } catch (const Error& error) {
      stated_.split_failure = error.what();
    }
    append(unknowns_, in_.take_unknowns());
  }

  void ask_for_unknowns(const Strings& for_shape = {}, bool wants_model = false) const {
    Strings names;
    for (const Strings* some : {&unknowns_, &for_shape}) {
      for (const std::string& name : *some) intern(names, name);
    }
    if (names.empty()) return;
    constexpr int kMostNamed = 20;
    ask(launch_.source, {fmt::format("its plan depends on {}, which it does not set", listed(names, kMostNamed)),
                         names,
                         {},
                         wants_model || (unknowns_.empty() && launch_.is_the_model)});
  }

  Model finish(const std::vector<Problem>& assumptions) && {
    if (form_.refusals != nullptr) launch_.refusals = form_.refusals(in_, stated_.launch);
    launch_.uses = setting_uses(in_, form_);
    launch_.used_answers.insert(in_.used_answers().begin(), in_.used_answers().end());
    append(model_.problems, assumptions);
    append(model_.problems, launch_remarks(launch_, in_));
    model_.launch = std::make_shared<const OpenedLaunch>(std::move(launch_));
    return std::move(model_);
  }

 private:
  /// Runs a reader. If it fails while some values are unknown, asks for those, since the failure may follow from them.
  template <class Read>
  std::invoke_result_t<Read> unless_unknown(const Read& read) {
    try {
      return read();
    } catch (const Error&) {
      ask_for_unknowns(in_.take_unknowns());
      throw;
    }
  }

  std::string model_hint() const {
    Strings names;
    for (const std::string_view name : split(form_.model_names, ' ')) {
      if (const Setting* setting = in_.peek(name)) names.push_back(printable(setting->value.shown()));
    }
    return names.empty() ? "" : fmt::format(" ({})", join(names, " "));
  }

  OpenedLaunch launch_;
  const LaunchForm& form_;
  SettingsReader in_;
  Model model_;
  StatedLaunch stated_;
  Strings unknowns_;
  Strings device_unknowns_;
};

}  // namespace

bool holds_a_launch(const LaunchInput& input) {
  return !commands_in(input).launches.empty();
}

LaunchedPlan open_launch(const LaunchInput& input, std::optional<Model> model, const Overrides& overrides) {
  return within_launch(input.source, [&] {
    LaunchReader reader(input, std::move(model));
    if (!overrides.names.contains("devices") && !overrides.names.contains("replicas")) reader.need_devices();
    reader.read_model();
    reader.ask_for_unknowns();
    Request settings = overridden_settings(reader.stated().launch, reader.model(), overrides);
    const Graph graph = bind_model(reader.model(), settings.graph);
    reader.read_split(graph);
    reader.ask_for_unknowns();
    if (const std::string& failure = reader.stated().split_failure;
        !failure.empty() && keeps_split(settings, reader.stated().launch))
      ask(input.source, {.reason = failure, .wants_new_cut = true});
    LaunchRequest completed = complete_request(std::move(settings), reader.stated(), graph, overrides.names);
    return LaunchedPlan{std::move(reader).finish(completed.assumptions), std::move(completed.request)};
  });
}

Model attach_launch(const LaunchInput& input, std::optional<Model> model, const Request& request) {
  return within_launch(input.source, [&] {
    LaunchReader reader(input, std::move(model));
    reader.read_model();
    reader.read_split(bind_model(reader.model(), request.graph));
    return std::move(reader).finish({});
  });
}

}  // namespace stagecut
