#include <QDir>
#include <QLineEdit>

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "ui/dialogs/dialogs.h"
#include "ui/dialogs/form_dialog.h"
#include "ui/document/edits.h"
#include "ui/document/known_files.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

struct HardwareForm {
  QLineEdit* name = nullptr;
  QSpinBox* devices_per_node = nullptr;
  std::vector<QLineEdit*> figures;  ///< one for each of hardware_fields()

  void show(const Hardware& hardware) const {
    name->setText(qt(hardware.name));
    devices_per_node->setValue(hardware.devices_per_node);
    for (int i = 0; i < length(figures); ++i) {
      const HardwareField& field = hardware_fields()[i];
      figures[i]->setText(qt(fmt::format("{:.12g}", hardware.*field.member / field.unit)));
    }
  }

  /// Throws an Error that names a figure which is no number.
  Hardware typed() const {
    Hardware hardware{.name = name->text().trimmed().toStdString(), .devices_per_node = devices_per_node->value()};
    for (int i = 0; i < length(figures); ++i) {
      const HardwareField& field = hardware_fields()[i];
      const std::string text = figures[i]->text().trimmed().toStdString();
      const std::optional<double> figure = parse_real(text);
      if (!figure) fail("{}: '{}' is not a number", field.key, text);
      hardware.*field.member = *figure * field.unit;
    }
    return hardware;
  }
};

/// The data sheet on the left, and the calibration on the right.
HardwareForm add_hardware_form(FormDialog& dialog) {
  HardwareForm form{named(new QLineEdit, QObject::tr("Name")),
                    make_spin_box(QObject::tr("Devices in a node"), 1, limits::kDevices)};
  form.devices_per_node->setKeyboardTracking(true);
  auto* sheet = new QFormLayout;
  auto* calibration = new QFormLayout;
  sheet->addRow(form.name->objectName(), form.name);
  sheet->addRow(form.devices_per_node->objectName(), form.devices_per_node);
  QFormLayout* column = sheet;
  for (const HardwareField& field : hardware_fields()) {
    if (field.kind == HardwareField::Kind::Share) column = calibration;
    QLineEdit* figure = form.figures.emplace_back(named(new QLineEdit, qt(field.key)));
    figure->setToolTip(QObject::tr("%1 in a hardware file").arg(qt(field.key)));
    column->addRow(make_plain_label(qt(field.meaning)), figure);
  }
  auto* columns = new QHBoxLayout;
  columns->addLayout(sheet);
  columns->addSpacing(18);
  columns->addLayout(calibration);
  dialog.form().addRow(columns);
  return form;
}

Path write_hardware(const Path& folder, const Hardware& hardware) {
  const std::string text = hardware_file_text(hardware);
  parse_hardware(text);  // only to throw if a figure is out of range
  const Path path = folder_for_content(folder, text) / "hardware.json";
  QDir().mkpath(qt(path.parent_path().string()));
  write_file(path, text);
  return path;
}

/// The value for the hardware option. Figures that equal a preset's give that preset, whose accuracy is known. Any
/// others are written to a file, under a name that is not a preset's.
std::string option_for(Hardware hardware, const Path& folder) {
  for (const std::string& name : hardware_preset_names()) {
    const Hardware preset = hardware_preset(name);
    if (hardware_file_text(preset) == hardware_file_text(hardware)) return name;
    if (preset.name == hardware.name) hardware.name += " (edited)";
  }
  return write_hardware(folder, hardware).string();
}

}  // namespace

QDialog* open_hardware_dialog(Document& document, const Path& folder, QWidget* parent) {
  auto* dialog = new FormDialog(
      QObject::tr("Hardware"),
      QObject::tr("The device of every stage. For unlike stages, type a list of presets into the plan bar's Hardware."),
      parent);
  const Hardware current = document.solution().plan.setup.cluster.first();
  auto* start = named(new QComboBox, QObject::tr("Start from"));
  start->addItem(QObject::tr("this plan's"));
  for (const std::string& preset : hardware_preset_names()) start->addItem(qt(preset));
  dialog->form().addRow(start->objectName(), start);
  const HardwareForm form = add_hardware_form(*dialog);
  form.show(current);
  QObject::connect(start, &QComboBox::currentIndexChanged, dialog, [=](int index) {
    form.show(index == 0 ? current : hardware_preset(start->itemText(index).toStdString()));
  });
  return dialog->ask(document, [&document, folder, form] {
    set_plan_option(document, "hardware", {option_for(form.typed(), folder)});
  });
}

}  // namespace stagecut::ui
