#include <QDir>
#include <QFontDatabase>
#include <QPlainTextEdit>

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/config/config.h"
#include "core/trainers/stated_split.h"
#include "ui/dialogs/dialogs.h"
#include "ui/dialogs/form_dialog.h"
#include "ui/document/edits.h"
#include "ui/document/known_files.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

Path write_config(const Path& folder, const ModelSizes& sizes) {
  const std::string text = config_text(sizes);
  const Path home = folder_for_content(folder, text) / replace_all(sizes.name, "/", "-");
  QDir().mkpath(qt(home.string()));
  write_file(home / "config.json", text);
  return home / "config.json";
}

/// Adds a box for each dimension. Returns what reads them.
std::function<Dims()> add_dims(FormDialog& dialog, const Dims& dims) {
  std::map<std::string, QSpinBox*> boxes;
  for (const auto& [name, extent] : dims) {
    QSpinBox* box = boxes[name] = make_spin_box(qt(name), extent == 0 ? 0 : 1, 1 << 30);
    box->setKeyboardTracking(true);
    box->setValue(static_cast<int>(std::min<int64_t>(extent, box->maximum())));
    dialog.form().addRow(make_plain_label(qt(name)), box);
  }
  return [boxes] {
    Dims typed;
    for (const auto& [name, box] : boxes) typed[name] = box->value();
    return typed;
  };
}

}  // namespace

QDialog* open_new_model_dialog(const Path& folder, QWidget* parent, const std::function<void(const Opening&)>& open) {
  auto* dialog =
      new FormDialog(QObject::tr("New model"),
                     QObject::tr("Start from a well-known language model, and change any of its sizes."), parent);
  auto* start = named(new QComboBox, QObject::tr("Start from"));
  for (const ModelSizes& known : well_known_models()) start->addItem(qt(known.name));
  dialog->form().addRow(start->objectName(), start);
  const auto add = [&](const QString& name, int least, int most, const QString& zero = QObject::tr("as usual")) {
    QSpinBox* box = make_spin_box(name, least, most);
    box->setKeyboardTracking(true);
    if (least == 0) box->setSpecialValueText(zero);
    dialog->form().addRow(name, box);
    return box;
  };
  QSpinBox* layers = add(QObject::tr("Layers"), 1, limits::kLayers);
  const std::vector<std::pair<QSpinBox*, int64_t ModelSizes::*>> fields{
      {add(QObject::tr("Hidden size"), 1, 1 << 20), &ModelSizes::hidden},
      {add(QObject::tr("Heads"), 1, 1 << 16), &ModelSizes::heads},
      {add(QObject::tr("Key-value heads"), 0, 1 << 16), &ModelSizes::key_value_heads},
      {add(QObject::tr("MLP width"), 0, 1 << 22), &ModelSizes::mlp_width},
      {add(QObject::tr("Experts"), 0, 1 << 12, QObject::tr("none")), &ModelSizes::experts},
      {add(QObject::tr("Experts per token"), 0, 1 << 12), &ModelSizes::chosen_experts},
      {add(QObject::tr("Vocabulary"), 1, 1 << 24), &ModelSizes::vocabulary},
      {add(QObject::tr("Sequence length"), 1, 1 << 24), &ModelSizes::sequence}};
  const auto fill = [=](int index) {
    const ModelSizes& known = well_known_models()[index];
    layers->setValue(known.layers);
    for (const auto& [box, member] : fields) box->setValue(static_cast<int>(known.*member));
  };
  QObject::connect(start, &QComboBox::currentIndexChanged, dialog, fill);
  fill(0);
  return dialog->ask([=] {
    const ModelSizes& known = well_known_models()[start->currentIndex()];
    ModelSizes sizes = known;
    sizes.layers = layers->value();
    for (const auto& [box, member] : fields) sizes.*member = box->value();
    if (sizes != known) sizes.name = fmt::format("{}-{}x{}", sizes.family, sizes.layers, sizes.hidden);
    open({.path = write_config(folder, sizes),
          .options = [sequence = sizes.sequence](Request& request) { request.graph.dims["sequence"] = sequence; }});
  });
}

QDialog* open_split_dialog(Document& document, QWidget* parent) {
  auto* dialog = new FormDialog(
      QObject::tr("Enter a split"),
      QObject::tr("Type or paste the split that you use, alone or in its launch script: layer counts, %1.")
          .arg(qt(split_forms_text())),
      parent);
  auto* text = named(new QPlainTextEdit, QObject::tr("Split"));
  text->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  text->setPlaceholderText("7,9,9,7");
  text->setTabChangesFocus(true);
  dialog->form().addRow(QString(), text);
  dialog->resize(560, 340);
  return dialog->ask(document, [&document, text] {
    Request request = document.solution().plan.request;
    request.stages = document.solution().plan.setup.stages;
    state_split(request, document.graph(), text->toPlainText().toStdString());
    document.revise(QObject::tr("Enter a split"), [&](Request& edited) { edited = request; });
  });
}

QDialog* open_dims_dialog(Document& document, QWidget* parent) {
  const auto& dims = document.graph().dims;
  auto* dialog = new FormDialog(QObject::tr("Dimensions"),
                                dims.empty() ? QObject::tr("All of this model's dimensions are fixed by its file.")
                                             : QObject::tr("The sizes of one micro-batch on one replica."),
                                parent);
  return dialog->ask(document, [&document, typed = add_dims(*dialog, dims)] {
    document.revise(QObject::tr("Set dimensions"), [&](Request& request) { request.graph.dims = typed(); });
  });
}

QDialog* open_dims_dialog(const Dims& guessed, const QString& failure, QWidget* parent,
                          const std::function<void(const Dims&)>& open) {
  auto* dialog =
      new FormDialog(QObject::tr("Dimensions"),
                     QObject::tr("The model does not work out with these sizes:\n\n%1").arg(failure), parent);
  return dialog->ask([open, typed = add_dims(*dialog, guessed)] { open(typed()); });
}

}  // namespace stagecut::ui
