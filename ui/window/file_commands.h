#pragma once

#include "core/picture/scene/scene.h"
#include "core/solve/launch/opened_launch.h"
#include "ui/document/model_watch.h"
#include "ui/document/recovery.h"
#include "ui/window/run_opener.h"

namespace stagecut::ui {

class Banner;

/// Opening, saving and exporting, with the questions that keep work from being lost. file_commands.cpp opens, and
/// file_saving.cpp writes.
class FileCommands : public QObject {
 public:
  /// `run_lesson` takes the lessons and boards that are opened.
  FileCommands(Document& document, Banner& banner, QWidget* window, std::function<void(const Path&)> run_lesson);

  /// Asks about unsaved changes first.
  void open(const Opening& opening);
  /// Several files can only be a measured run.
  void open_dropped(const std::vector<Path>& paths);
  void choose_and_open();
  RunOpener& runs() { return runs_; }
  /// Opens the text if it is a launch, and else offers it for editing.
  void paste_launch(const QString& text);
  /// Starts over from the launch's file.
  void reopen_launch();
  void show_launch_settings();
  void new_model();
  void choose_baseline();

  // These write in the background. If an edit is still being solved, the save waits for it.
  void save();
  void save_as();
  void save_to(const Path& path);

  /// Asks whether to save any unsaved changes. Returns whether the plan is now saved or given up, and so may be
  /// replaced.
  bool settle_unsaved_changes();

  /// In the background. `scene` is the graph as the user has folded it, or null.
  void export_report(const Path& path, std::shared_ptr<const Scene> scene);
  Path ask_report_path();

  /// Waits for the reports and pictures that are being written.
  void finish_exports();

  /// Offers what a crashed window left, if anything.
  void offer_recovery();

 private:
  /// A path to offer for saving: the model's name and `suffix`, beside the plan, the launch or the model.
  Path suggestion(std::string_view suffix) const;
  /// Runs the event loop, without user input, until no save is under way or waiting.
  void finish_saving();
  void start_opening(const Opening& opening);
  void follow_opening();
  void announce_launch();
  void follow_failure(const QString& message);
  void ask_about_launch(const Opening& opening, const LaunchQuestions& questions);
  void ask_for_dims_or_give_up(const Opening& opening, const QString& message);

  Document& document_;
  Banner& banner_;
  QWidget* window_;
  std::function<void(const Path&)> run_lesson_;
  Recovery recovery_;
  ModelWatch watch_;
  RunOpener runs_;
  QString recovering_;              ///< the crashed window's file, while it is being opened
  QString guesses_;                 ///< what the banner said of the dimensions
  bool offering_recovery_ = false;  ///< the offer was made while a model was opening, and must be made again
  Opening opening_;                 ///< while it is under way
  Path save_when_solved_;           ///< where to save once the edit that is being solved is done
  Job save_job_{this};
  Job export_job_{this};
  Job baseline_job_{this};
  Job dims_job_{this};
};

}  // namespace stagecut::ui
