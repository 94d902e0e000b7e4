#include "ui/window/file_commands.h"

#include <QDateTime>
#include <QFile>
#include <QFileInfo>

#include "core/base/lists.h"
#include "core/measured/read/read_run.h"
#include "core/rewrite/bind.h"
#include "ui/dialogs/dialogs.h"
#include "ui/dialogs/launch_dialogs.h"
#include "ui/document/known_files.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

/// A clipboard with more than this is not what the user meant to paste.
constexpr int kLongestOffered = 100'000;

/// The model's symbolic dimensions, if its shapes do not work out with them. None if the fault lies elsewhere.
Dims suspect_dims(const Opening& opening) {
  Dims dims;
  try {
    const Sources sources = find_sources(opening);
    std::vector<Problem> ignored;
    dims = bind_dims(*sources.model, sources.request.graph.dims, ignored);
    bind_model(*sources.model, {.dims = sources.request.graph.dims});
    return {};
  } catch (const Error&) {
    return dims;
  }
}

/// A log can be both a launch and a measured run.
bool is_a_log(const Path& path) {
  return matches_any(".log .out .err .txt", path.extension().string());
}

/// Whether the path should open as a measured run. If looking fails, as in a folder with too many files, the answer is
/// yes, so that opening it as a run shows the error.
bool is_only_a_run(const Path& path) {
  try {
    return !path.empty() && holds_a_run(path);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

FileCommands::FileCommands(Document& document, Banner& banner, QWidget* window,
                           std::function<void(const Path&)> run_lesson)
    : QObject(window),
      document_(document),
      banner_(banner),
      window_(window),
      run_lesson_(std::move(run_lesson)),
      recovery_(document, data_folder("recovery")),
      watch_(document),
      runs_(document, window) {
  connect(&watch_, &ModelWatch::reloaded, this, [this](const QString& outcome) { banner_.inform(outcome); });
  connect(&watch_, &ModelWatch::launch_changed, this, [this] {
    banner_.inform(tr("The launch has changed since it was opened."),
                   {{tr("Open it again"), [this] { reopen_launch(); }}});
  });
  recovery_.setParent(this);
  connect(&document, &Document::opened, this, &FileCommands::follow_opening);
  connect(
      &document.job(), &Job::busy_changed, this,
      [this] {
        if (!save_when_solved_.empty()) save_to(Path(save_when_solved_));
      },
      Qt::QueuedConnection);
  connect(&document, &Document::graph_changed, this, [this] { banner_.withdraw(guesses_); });
  connect(&document, &Document::open_failed, this, &FileCommands::follow_failure);
  for (Job* job : {&save_job_, &export_job_, &baseline_job_})
    connect(job, &Job::failed, this, [this](const QString& message) { show_error(window_, message); });
}

void FileCommands::open(const Opening& opening) {
  if (matches_any("*.lesson.json *.board.json", lower(opening.path.string()))) return run_lesson_(opening.path);
  if (is_only_a_run(opening.path)) return runs_.open({opening.path});
  if (settle_unsaved_changes()) start_opening(opening);
}

void FileCommands::open_dropped(const std::vector<Path>& paths) {
  if (paths.size() == 1) {
    open({paths.front()});
  } else {
    runs_.open(paths);
  }
}

void FileCommands::start_opening(const Opening& opening) {
  dims_job_.cancel();
  opening_ = opening;
  opening_.usual_hardware = last_hardware();
  recovering_.clear();
  document_.open(opening_, is_sample(opening.path));
}

void FileCommands::choose_and_open() {
  const Path path = ask_open_path(
      window_, tr("Open"), Path(recent_files().value(0).toStdString()).parent_path(),
      tr("Models, launches, plans, reports and runs (*.json *.gz *.pt2 *.onnx *.mindir *.txt *.svg *.sh *.slurm "
         "*.sbatch *.yaml *.yml *.toml *.log *.out);;All files (*)"));
  if (!path.empty()) open({path});
}

void FileCommands::paste_launch(const QString& text) {
  try {
    open(pasted_opening(text.toStdString()));
  } catch (const Error&) {
    open_paste_dialog(text.size() < kLongestOffered ? text : QString(), window_,
                      [this](const Opening& opening) { open(opening); });
  }
}

void FileCommands::reopen_launch() {
  const Solution& solution = document_.solution();
  const auto& launch = solution.model->launch;
  if (!launch || launch->path.empty()) return;
  open({.path = solution.model_path,
        .launch = {.path = launch->path, .answers = launch->source.answers, .command = launch->source.command}});
}

void FileCommands::show_launch_settings() {
  if (const auto& launch = document_.solution().model->launch) open_launch_settings_dialog(*launch, window_);
}

void FileCommands::new_model() {
  open_new_model_dialog(data_folder("models").toStdString(), window_,
                        [this](const Opening& opening) { open(opening); });
}

void FileCommands::choose_baseline() {
  const Path path =
      ask_open_path(window_, tr("Compare with"), suggestion("").parent_path(), tr("Plans and reports (*.json *.svg)"));
  if (path.empty()) return;
  baseline_job_.start([path](const Progress& progress) { return open_solution({path}, progress); },
                      [this](Solution baseline) { document_.set_baseline(std::move(baseline)); });
}

void FileCommands::follow_opening() {
  const Opening opening = std::exchange(opening_, {});
  if (const Path& path = opening.launch.path.empty() ? opening.path : opening.launch.path; !path.empty())
    remember_file(path);
  baseline_job_.start([path = opening.path](const Progress& progress) { return open_carried_baseline(path, progress); },
                      [this](std::optional<Solution> baseline) {
                        if (baseline) document_.set_baseline(std::move(baseline));
                      });
  if (!recovering_.isEmpty()) {
    document_.undo_stack().resetClean();
    recovery_.flush();
    QFile::remove(std::exchange(recovering_, {}));
  }
  // Opening clears the banner, but an offer to recover a crashed window's work is then made again.
  banner_.hide();
  if (std::exchange(offering_recovery_, false)) return offer_recovery();
  Strings guessed;
  for (const auto& [name, extent] : document_.graph().dims) {
    if (!document_.solution().plan.request.graph.dims.contains(name))
      guessed.push_back(fmt::format("{} = {}", name, extent));
  }
  if (guessed.empty()) return announce_launch();
  guesses_ = tr("The figures assume %1.").arg(qt(listed(guessed)));
  banner_.inform(guesses_, {{tr("Set dimensions…"), [this] { open_dims_dialog(document_, window_); }}});
}

void FileCommands::announce_launch() {
  const auto& launch = document_.solution().model->launch;
  if (!launch || !document_.plan_path().empty()) return;
  const std::string device = document_.solution().plan.setup.cluster.name();
  std::vector<Banner::Choice> choices{{tr("Show the settings…"), [this] { show_launch_settings(); }}};
  if (is_a_log(launch->path))
    choices.emplace_back(tr("Show what it measured…"), [this, log = launch->path] { runs_.open({log}); });
  banner_.inform(launch_summary(*launch) + tr(" The figures are for %1.").arg(qt(device)), choices);
}

void FileCommands::follow_failure(const QString& message) {
  const QString recovered = std::exchange(recovering_, {});
  const Opening opening = std::exchange(opening_, {});
  const Path plan = recovered.isEmpty() ? opening.path : Path(recovered.toStdString());
  if (plan.empty() && opening.is_empty()) return;  // a lesson's step, which says so itself
  try {
    std::rethrow_exception(document_.job().error());
  } catch (const ModelMissing&) {
    // A report that was sent to someone else names its model as the sender had it.
    const auto locate = [this, plan] {
      const Path model = ask_open_path(window_, tr("Choose the plan's model"), plan.parent_path());
      if (!model.empty()) open({model, plan});
    };
    banner_.inform(tr("%1 names a model that is not there. Where is it now?").arg(qt(plan.filename().string())),
                   {{tr("Locate the model…"), locate}});
  } catch (const LaunchIncomplete& incomplete) {
    ask_about_launch(opening, incomplete.questions());
  } catch (const std::exception&) {
    if (is_a_log(opening.path) && opening.launch.answers.empty())
      return runs_.open({opening.path}, [this, opening, message] { ask_for_dims_or_give_up(opening, message); });
    // One of the user's answers may be at fault, so the questions come back with the answers filled in.
    const Strings answered = mapped(opening.launch.answers, [](const auto& answer) { return answer.first; });
    if (answered.empty()) {
      ask_for_dims_or_give_up(opening, message);
    } else {
      ask_about_launch(opening, {message.toStdString(), answered});
    }
  }
}

void FileCommands::ask_about_launch(const Opening& opening, const LaunchQuestions& questions) {
  const Path& shown_model = document_.solution().model_path;
  open_launch_questions_dialog(opening, questions, is_sample(shown_model) ? Path() : shown_model, window_,
                               [this](const Opening& answered) { start_opening(answered); });
}

void FileCommands::ask_for_dims_or_give_up(const Opening& opening, const QString& message) {
  dims_job_.start([opening](const Progress&) { return suspect_dims(opening); },
                  [this, opening, message](const Dims& suspects) {
                    if (suspects.empty()) return show_error(window_, message);
                    open_dims_dialog(suspects, message, window_, [this, opening](const Dims& dims) {
                      opening_ = opening;
                      opening_.options = [others = opening.options, dims](Request& request) {
                        if (others) others(request);
                        request.graph.dims = dims;
                      };
                      document_.open(opening_);
                    });
                  });
}

void FileCommands::offer_recovery() {
  const QString orphan = recovery_.orphan();
  if (orphan.isEmpty()) return;
  offering_recovery_ = document_.job().busy();
  const auto recover = [this, orphan] {
    if (!settle_unsaved_changes()) return;
    recovering_ = orphan;
    document_.open([path = orphan.toStdString()](const Progress& progress) { return open_solution({path}, progress); });
  };
  banner_.inform(tr("Stagecut ended while a plan had unsaved changes, the last of them at %1.")
                     .arg(QFileInfo(orphan).lastModified().toString("HH:mm 'on' yyyy-MM-dd")),
                 {{tr("Recover"), recover}, {tr("Discard"), [orphan] { QFile::remove(orphan); }}});
}

}  // namespace stagecut::ui
