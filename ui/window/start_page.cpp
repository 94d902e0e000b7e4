#include "ui/window/start_page.h"

#include <QAction>
#include <QDir>
#include <QEvent>

#include "core/picture/text_width.h"
#include "ui/document/known_files.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/rich_text.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

constexpr std::string_view kExportRecipe = R"(with torch.device("meta"):
    model, example = MyModel(), torch.zeros(1, 4096, dtype=torch.long)
program = torch.export.export(model, (example,))
torch.export.save(program, "model.pt2"))";

}  // namespace

StartPage::StartPage(const QList<QAction*>& actions, QList<QAction*> lessons, std::function<void(const Path&)> open)
    : lessons_(std::move(lessons)),
      open_(std::move(open)),
      lists_(new RichText("Samples, lessons and recent files", [this](const QString& target) { follow(target); })) {
  auto* welcome = new RichText("Welcome");
  welcome->set_html(
      tr("<h1>Stagecut</h1><p>See which operator runs on which pipeline stage, move a boundary, and watch what that "
         "does to time and memory. Open or drop your launch script or trainer's configuration, a config.json, a .pt2, "
         "ONNX or MindIR file, a graph file, a profile, a plan or a report.</p>"
         "<p>Any PyTorch module becomes a .pt2 file, at any size and without its weights:</p>") +
      "<pre>" + escaped(kExportRecipe) + "</pre>");
  QWidget* buttons = make_row({});
  for (QAction* action : actions)
    buttons->layout()->addWidget(make_button(action->text(), [action] { action->trigger(); }));

  auto* column = new QWidget;
  column->setFixedWidth(800);
  fill_column(column, {nullptr, welcome, make_row({buttons, nullptr}), lists_, nullptr}, 12, 18);
  fill_column(this, {make_scrolling(make_row({nullptr, column, nullptr}))});
}

void StartPage::follow(const QString& target) {
  const int index = target.section(':', 1).toInt();
  if (target.startsWith("lesson:")) {
    lessons_[index]->trigger();
  } else {
    open_(listed_[index].toStdString());
  }
}

bool StartPage::event(QEvent* event) {
  if (event->type() == QEvent::Show || event->type() == QEvent::PaletteChange) list_files();
  return QWidget::event(event);
}

void StartPage::list_files() {
  listed_.clear();
  const auto line = [this](const QString& html, const QString& remark) {
    return "<div style='margin-top:4px'>" + html + " &nbsp;" +
           colored(escaped(remark.toStdString()), palette_of(*this).muted) + "</div>";
  };
  const auto file_line = [&](const QString& path, const QString& remark) {
    const QFileInfo file(path);
    listed_ += path;
    const QString name = file.fileName() == "config.json" ? file.dir().dirName() : file.fileName();
    return line(link(QString("file:%1").arg(listed_.size() - 1), escaped(name.toStdString())), remark);
  };
  QString html = tr("<table width='100%'><tr><td width='60%'><h3>Samples</h3>");
  for (const Sample& sample : samples()) html += file_line(sample.path, sample.about);
  html += tr("</td><td><h3>Lessons</h3>");
  for (int i = 0; i < lessons_.size(); ++i)
    html += line(link(QString("lesson:%1").arg(i), escaped(lessons_[i]->iconText().toStdString())), {});
  html += "</td></tr></table>";
  if (!recent_files().isEmpty()) html += tr("<h3>Recent</h3>");
  for (const QString& path : recent_files())
    html += file_line(path, qt(elided_left(QFileInfo(path).path().toStdString(), {}, 440)));
  lists_->set_html(html);
}

}  // namespace stagecut::ui
