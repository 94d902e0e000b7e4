#include "core/write/edited_launch.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/options/options.h"
#include "core/solve/launch/open_launch.h"
#include "core/trainers/launcher.h"
#include "core/write/nearest.h"

namespace stagecut {
namespace {

std::vector<int> layer_counts(const Solution& solution) {
  return mapped(solution.analysis->pieces, [](const PieceFigures& piece) { return length(piece.layers); });
}

/// The sizes in which a launch differs from the plan, each as "64 devices in place of 32".
Strings differing_sizes(const Solution& launched, const Solution& planned) {
  Strings differences;
  const auto compare = [&](std::string_view noun, int64_t in_launch, int64_t in_plan) {
    if (in_launch != in_plan)
      differences.push_back(fmt::format("{} in place of {}", counted(in_launch, noun), in_plan));
  };
  const Setup& has = launched.plan.setup;
  const Setup& wants = planned.plan.setup;
  compare("device", has.devices(), wants.devices());
  compare("stage", has.stages, wants.stages);
  compare("chunk", has.chunks, wants.chunks);
  compare("shard", has.shards, wants.shards);
  compare("micro-batch", has.micro_batches, wants.micro_batches);
  if (layer_counts(launched) != layer_counts(planned))
    differences.emplace_back("another split (some kinds of launch can state only an even one)");
  return differences;
}

bool has_other_figures(const Analysis& launched, const Analysis& planned) {
  constexpr double kTolerance = 1e-3;
  return std::abs(launched.step_s - planned.step_s) > kTolerance * planned.step_s ||
         std::abs(launched.peak_bytes - planned.peak_bytes) > kTolerance * planned.peak_bytes;
}

/// The options that the plan sets, and the launch does not.
Strings unstated_options(const Request& launched, const Request& planned) {
  Strings names;
  for (const Option& option : plan_options()) {
    const bool is_checked_otherwise = option.group == "Cut" || option.group == "Cluster" ||
                                      matches_any("micro-batches global-batch search", option.name);
    if (!is_checked_otherwise && option.get(launched) != option.get(planned)) names.push_back("--" + option.name);
  }
  return names;
}

class LaunchEditor {
 public:
  LaunchEditor(const Solution& solution, const Progress& progress)
      : planned_(solution),
        launch_(*solution.model->launch),
        form_(*launch_.found.form),
        progress_(progress),
        text_(launch_.source.text) {
    // An answer for a setting that the text lacks is no part of the launch, so that setting must be written too.
    const SettingsReader in = launch_.found.reader({});
    NamedFiles files(launch_.source.files);
    const auto variables = read_settings(text_, language(), launch_.source.answers, files).used_answers;
    for (const auto& [name, value] : launch_.source.answers) {
      if (variables.contains(name) || in.peek(setting_name(name)) != nullptr) answers_[name] = value;
    }
  }

  /// Opens the text as a plan, edits the groups of settings in which that differs from the wanted plan, and opens it
  /// again. It takes a few rounds, since an edit may bring a default into play that the next round finds to differ.
  EditedLaunch run() && {
    constexpr int kRounds = 3;
    std::optional<Solution> launched = reopened();
    // If it does not open, its sizes or its split may be all that is wrong, so those are mended first.
    if (!launched) {
      const auto is_a_size = [](const Change& change) {
        return matches_any("*parallel_size *_degree *pipeline_stage *offset *batch_size *nodes", change.name);
      };
      for (const ChangeGroup& group : unmet_groups(launched)) {
        if (std::ranges::any_of(group, is_a_size)) apply(group);
      }
      launched = reopened();
    }
    for (int round = 0; round < kRounds; ++round) {
      const std::string before = text_;
      for (const ChangeGroup& group : unmet_groups(launched)) apply(group);
      if (const auto settings = form_.mend != nullptr ? reread(text_) : std::nullopt)
        text_ = form_.mend(text_, *settings);
      if (text_ == before) break;
      launched = reopened();
    }
    std::vector<Problem> problems =
        launched ? shortfalls(*launched)
                 : std::vector{not_stated(Severity::Error, "It no longer opens: " + failure_ + '.')};
    if (launched)
      std::ranges::copy_if(launched->model->problems, std::back_inserter(problems),
                           [](const Problem& problem) { return problem.code == Code::LaunchRefused; });
    append(problems, side_effects());
    append(problems, reminders());
    return {launch_.source.as_saved(text_), std::move(problems)};
  }

 private:
  Language language() const { return launch_.found.settings.language; }

  std::optional<Settings> reread(const std::string& text) const {
    try {
      NamedFiles files(launch_.source.files);
      ReadSettings read = read_settings(text, language(), answers_, files);
      const int position = launch_.found.position;
      if (position >= length(read.commands)) return std::nullopt;
      return std::move(position < 0 ? read.unused : read.commands[position]);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// The parts of the plan that this kind of launch cannot state, such as the hardware. They are supplied when the text
  /// is opened again, so that they do not show as differences.
  Overrides beside_the_launch() const {
    Overrides overrides{.names = {"hardware"}};
    if (!launch_.states_cluster) overrides.names.insert("replicas");
    if (form_.read_split == nullptr) overrides.names.insert("stages");
    overrides.apply = [this](Request& request) {
      const Request& planned = planned_.plan.request;
      request.hardware = planned.hardware;
      request.memory_bytes = planned.memory_bytes;
      request.reserve = planned.reserve;
      request.routing_skew = planned.routing_skew;
      request.graph.times = planned.graph.times;
      request.graph.dims.insert(planned.graph.dims.begin(), planned.graph.dims.end());
      request.replicas = planned.replicas;
      if (form_.read_split != nullptr) return;
      request.stages = planned_.plan.setup.stages;
      request.cut.layers = layout_string({layer_counts(planned_)});
    };
    return overrides;
  }

  Model bare_model() const {
    Model model = *planned_.model;
    model.problems.clear();
    return model;
  }

  bool starts_other_ranks(const Solution& launched) const {
    return launched.model->launch->ranks.value_or(planned_.plan.setup.devices()) != planned_.plan.setup.devices();
  }

  /// The text as it now stands, opened and solved. Nothing if that fails, and `failure_` then says why.
  std::optional<Solution> reopened() {
    LaunchInput input{.source = launch_.source, .position = launch_.found.position};
    input.source.text = text_;
    input.source.answers = answers_;
    try {
      LaunchedPlan plan = open_launch(input, bare_model(), beside_the_launch());
      return solve(std::make_shared<const Model>(std::move(plan.model)), plan.request, progress_);
    } catch (const Error& error) {
      failure_ = error.what();
      return std::nullopt;
    }
  }

  /// The groups of settings that the plan needs and the launch does not yet state. Both are written by the same writer
  /// and then compared, so the user's own spelling of an equal thing is left alone.
  std::vector<ChangeGroup> unmet_groups(const std::optional<Solution>& launched) const {
    const Settings settings = reread(text_).value_or(launch_.found.settings);
    std::vector<ChangeGroup> wanted = form_.write(view_of(planned_), settings);
    if (!launched) return wanted;
    std::vector<ChangeGroup> stated = form_.write(view_of(*launched), settings);
    if (starts_other_ranks(*launched)) std::erase(stated, device_changes(settings, planned_.plan.setup.devices()));
    const Strings remedies =
        mapped(launched->model->launch->refusals, [](const Refusal& refusal) { return refusal.remedy; });
    const auto is_a_remedy = [&](const Change& change) { return contains(remedies, change.name); };
    std::erase_if(wanted, [&](const ChangeGroup& group) {
      return contains(stated, group) && std::ranges::none_of(group, is_a_remedy);
    });
    return wanted;
  }

  void apply(const ChangeGroup& group) {
    const auto matters = [this](const std::string& name) {
      const Setting* setting = launch_.found.settings.find(name);
      return setting != nullptr && !is_harmless(*setting, form_);
    };
    EditContext context{[this](const std::string& text) { return reread(text); }, matters};
    for (const Change& change : group) {
      progress_.report("Editing the launch", 0);
      if (auto edited = with_change(text_, change, context)) {
        text_ = *std::move(edited);
        unmade_.erase(change.name);
        changed_.insert(change.name);
      } else {
        unmade_.insert(change.name);
      }
      if (!change.is_usual && !change.value.is_off()) context.near = change.name;
    }
  }

  static Problem not_stated(Severity severity, const std::string& detail) {
    return {severity, Code::LaunchNotStated, "The launch could not be made to state the whole plan. " + detail};
  }

  std::vector<Problem> shortfalls(const Solution& launched) const {
    const std::string by_hand =
        unmade_.empty() ? "" : fmt::format(" Change {} by hand.", listed(Strings(unmade_.begin(), unmade_.end()), 8));
    if (starts_other_ranks(launched)) {
      return {not_stated(Severity::Error,
                         fmt::format("It starts {} in place of {}. Change its launcher by hand.",
                                     counted(*launched.model->launch->ranks, "rank"), planned_.plan.setup.devices()))};
    }
    if (const Strings sizes = differing_sizes(launched, planned_); !sizes.empty())
      return {not_stated(Severity::Error, fmt::format("It has {}.{}", listed(sizes, 8), by_hand))};
    const Analysis& figures = *launched.analysis;
    if (unmade_.empty() && !has_other_figures(figures, *planned_.analysis)) return {};
    const Strings options = unstated_options(launched.plan.request, planned_.plan.request);
    const bool runs_out = planned_.analysis->fits && !figures.fits;
    return {not_stated(runs_out ? Severity::Error : Severity::Warning,
                       fmt::format("{}As it stands, its step takes {} and its peak is {}{}.{}",
                                   options.empty() ? "" : fmt::format("It differs in {}. ", listed(options, 8)),
                                   format_seconds(figures.step_s), format_bytes(figures.peak_bytes),
                                   runs_out ? ", which does not fit" : "", by_hand))};
  }

  /// Warns of settings that changed without being edited, as when an edited variable is also part of a path or a name.
  std::vector<Problem> side_effects() const {
    const std::optional<Settings> before = reread(launch_.source.text);
    const std::optional<Settings> after = reread(text_);
    if (!before || !after) return {};
    Strings moved;
    for (const Setting& setting : after->all) {
      const Setting* old = before->find(setting.name);
      const bool differs = old != nullptr && old->value != after->find(setting.name)->value;
      if (differs && !setting.is_outer() && !changed_.contains(setting.name)) intern(moved, printable(setting.title()));
    }
    if (moved.empty()) return {};
    return {{Severity::Warning, Code::LaunchNotStated,
             fmt::format("The launch makes {} from a value that has changed. Check that this is still what you want.",
                         listed(moved, 8))}};
  }

  /// What the user must still do for the launch to run the plan.
  std::vector<Problem> reminders() const {
    Strings sentences;
    if (const int devices = planned_.plan.setup.devices(); launch_.ranks.value_or(devices) != devices)
      sentences.push_back(
          fmt::format("The plan has {}, where the launch had {}.", counted(devices, "rank"), *launch_.ranks));
    if (!launch_.states_cluster)
      sentences.push_back(
          fmt::format("The launch does not say how many ranks it has. Start {}.", planned_.plan.setup.devices()));
    if (form_.read_split == nullptr) {
      sentences.push_back(fmt::format("The split has no place in {}. Take it from the export for {}.", form_.title,
                                      launch_.found.trainer->title));
    }
    const Strings answers = mapped(answers_, [](const auto& answer) { return answer.first + '=' + answer.second; });
    if (!answers.empty())
      sentences.push_back(fmt::format("The launch states the plan when it is run with {}.", listed(answers, 12)));
    if (launch_.commands > 1)
      sentences.emplace_back("Its other training commands change too where they share a variable with this one.");
    return mapped(sentences,
                  [](const std::string& sentence) { return Problem{Severity::Note, Code::LaunchNotStated, sentence}; });
  }

  const Solution& planned_;
  const OpenedLaunch& launch_;
  const LaunchForm& form_;
  const Progress& progress_;
  std::string text_;
  std::map<std::string, std::string> answers_;
  std::set<std::string> unmade_;  ///< changes for which no edit was found
  std::set<std::string> changed_;
  std::string failure_;
};

}  // namespace

EditedLaunch edited_launch(const Solution& solution, const Progress& progress) {
  const OpenedLaunch& launch = *solution.model->launch;
  if (launch.found.form->write == nullptr) {
    fail("{} is {}, which starts no run; export to {} for the flags", launch.source.name, launch.found.form->title,
         launch.found.trainer->exports.front().name);
  }
  return LaunchEditor(solution, progress).run();
}

}  // namespace stagecut
