#include "ui/dialogs/manual_dialog.h"

#include <QDesktopServices>
#include <QDialog>
#include <QDir>
#include <QListWidget>
#include <QTextBrowser>

#include "ui/document/known_files.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

/// Beside the samples in the source, and under share/doc once installed.
QDir manual_folder() {
  const QString samples = qt(samples_folder().string());
  const QDir in_source(QDir::cleanPath(samples + "/../docs"));
  return in_source.exists() ? in_source : QDir(QDir::cleanPath(samples + "/../../doc/stagecut/docs"));
}

QString first_heading(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readLine()).remove('#').trimmed() : path;
}

/// Shrinks pictures to the page.
class ManualPage : public QTextBrowser {
 protected:
  QVariant loadResource(int type, const QUrl& name) override {
    constexpr int kWidestPicture = 720;
    QVariant resource = QTextBrowser::loadResource(type, name);
    if (type != QTextDocument::ImageResource) return resource;
    const QImage image = QImage::fromData(resource.toByteArray());
    return image.width() > kWidestPicture ? image.scaledToWidth(kWidestPicture, Qt::SmoothTransformation) : resource;
  }
};

}  // namespace

void open_manual(QWidget* parent) {
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(QDialog::tr("Stagecut manual"));
  dialog->resize(QSize(1020, 760).boundedTo(parent->size()));
  auto* contents = named(new QListWidget, QDialog::tr("Manual's pages"));
  auto* page = named(new ManualPage, QDialog::tr("Manual page"));
  contents->setFixedWidth(220);
  page->setOpenLinks(false);
  page->document()->setDocumentMargin(16);
  fill_column(dialog, {make_row({contents, page}, 3)});

  const QDir folder = manual_folder();
  const QStringList files = folder.entryList({"*.md"}, QDir::Files, QDir::Name);
  for (const QString& file : files) contents->addItem(first_heading(folder.filePath(file)));
  QObject::connect(contents, &QListWidget::currentRowChanged, page, [=](int row) {
    if (row >= 0) page->setSource(QUrl::fromLocalFile(folder.filePath(files[row])));
  });
  QObject::connect(page, &QTextBrowser::anchorClicked, contents, [=](const QUrl& link) {
    const QUrl target = page->source().resolved(link);
    const qsizetype row = target.isLocalFile() ? files.indexOf(target.fileName()) : -1;
    if (row >= 0) {
      contents->setCurrentRow(static_cast<int>(row));
    } else {
      QDesktopServices::openUrl(target);
    }
  });
  contents->setCurrentRow(static_cast<int>(files.indexOf("window.md")));
  if (files.isEmpty()) page->setPlainText(QDialog::tr("The manual is not installed in %1.").arg(folder.path()));
  dialog->show();
}

}  // namespace stagecut::ui
