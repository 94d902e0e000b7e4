// The half of FileCommands that writes: saving plans, exporting reports, and waiting for both.

#include <QCoreApplication>
#include <QDir>
#include <QMessageBox>

#include "core/base/text.h"
#include "core/solve/overwrite.h"
#include "core/solve/save.h"
#include "core/write/report.h"
#include "ui/document/known_files.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/pictures.h"
#include "ui/widgets/text.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {

Path FileCommands::suggestion(std::string_view suffix) const {
  const Solution& solution = document_.solution();
  Path beside = document_.plan_path();
  if (beside.empty() && solution.model->launch) beside = solution.model->launch->path;
  if (beside.empty()) beside = solution.model_path;
  return (beside.empty() || is_sample(beside) ? Path(QDir::homePath().toStdString()) : beside.parent_path()) /
         (replace_all(document_.graph().name, "/", "-") + std::string(suffix));
}

void FileCommands::save() {
  if (!save_when_solved_.empty()) return;
  finish_saving();
  if (document_.plan_path().empty()) {
    save_as();
  } else {
    save_to(document_.plan_path());
  }
}

void FileCommands::save_as() {
  const Path path = ask_save_path(window_, tr("Save plan"), suggestion(".plan.json"), tr("Plans (*.plan.json)"));
  if (!path.empty()) save_to(path);
}

void FileCommands::save_to(const Path& path) {
  // The edit that is being solved belongs in the file.
  if (document_.is_being_edited()) {
    save_when_solved_ = path;
    return;
  }
  save_when_solved_.clear();
  finish_saving();
  save_job_.start(
      [solution = document_.solution(), path](const Progress&) {
        save_plan(solution, path);
        return solution;
      },
      [this, path](const Solution& written) {
        document_.mark_saved(path, written);
        remember_file(path);
      });
}

void FileCommands::finish_saving() {
  while (save_job_.busy() || !save_when_solved_.empty())
    QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents | QEventLoop::ExcludeUserInputEvents);
}

void FileCommands::finish_exports() {
  while (export_job_.busy() || has_pictures_under_way(*window_))
    QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents | QEventLoop::ExcludeUserInputEvents);
}

bool FileCommands::settle_unsaved_changes() {
  finish_saving();
  if (!document_.is_modified() && !document_.is_being_edited()) return true;
  const auto answer =
      QMessageBox::question(window_, "Stagecut", tr("Save the changes to this plan?"),
                            QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
  if (answer == QMessageBox::Save) save();
  finish_saving();
  return answer == QMessageBox::Discard ||
         (answer == QMessageBox::Save && !document_.is_modified() && !document_.is_being_edited());
}

Path FileCommands::ask_report_path() {
  return ask_save_path(window_, tr("Export report"), suggestion(".svg"), kPictureFilter);
}

void FileCommands::export_report(const Path& path, std::shared_ptr<const Scene> scene) {
  export_job_.start(
      [solution = document_.solution(),
       options = ReportOptions{.destination = path,
                               .baseline = document_.baseline(),
                               .scene = std::move(scene),
                               .embeds_plan = is_written_as_svg(path)}](const Progress& progress) {
        protect_sources(solution, options.destination);
        write_picture(options.destination, draw_report(solution, options, progress), solution.graph->name,
                      report_plan_text(solution, options));
        return options.destination;
      },
      [this, has_launch = document_.solution().model->launch && is_written_as_svg(path)](const Path& written) {
        const QString notice = has_launch ? tr(". It carries the launch's text, with any paths in it.") : QString();
        banner_.inform(tr("Wrote %1").arg(qt(written.string())) + notice);
      });
}

}  // namespace stagecut::ui
