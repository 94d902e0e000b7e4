#include <QApplication>
#include <QClipboard>
#include <QDialog>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>

#include "tests/ui/window_fixture.h"
#include "ui/widgets/text.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kCommand = R"(torchrun --nproc-per-node 3 pretrain_gpt.py --num-layers 12 --hidden-size 64 \
  --num-attention-heads 4 --seq-length 32 --vocab-size 512 --micro-batch-size 1 --global-batch-size 6 --bf16 \
  --window-size 8,0 --lr 0.1 \
  --pipeline-model-parallel-size $PP
)";

QDialog& open_dialog(const QWidget& window) {
  const QList<QDialog*> dialogs = window.findChildren<QDialog*>();
  const auto shown = std::ranges::find_if(dialogs, &QDialog::isVisible);
  if (shown == dialogs.end()) fail("no dialog is open");
  return **shown;
}

TEST_F(Window, APastedLaunchAsksForWhatItLacksAndListsItsSettings) {
  QApplication::clipboard()->setText(qt(kCommand));
  trigger("Paste a launch");
  child<QLineEdit>("PP").setText("3");
  open_dialog(window).accept();
  settle();
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
  trigger("The launch's settings");
  EXPECT_THAT(rows_of("Launch settings").at(0), testing::IsSupersetOf({"not modelled", "--window-size"}));
}

TEST_F(Window, ALaunchWithoutAShapeAsksForItsModel) {
  window.files().open({scratch.write("job.toml", "[parallelism]\npipeline_parallel_degree = 2\n")});
  settle();
  child<QLineEdit>("Model").setText(qt(scratch.write("config.json", test::llama_config(12)).string()));
  open_dialog(window).accept();
  settle();
  EXPECT_THAT(layer_counts(), ElementsAre(6, 6));
  EXPECT_EQ(solution().plan.request.trainer, "torchtitan");
}

TEST_F(Window, OneOfALaunchsCommandsIsChosenFromAList) {
  window.files().open({scratch.write("two.sh", fmt::format("PP=1\n{0}PP=3\n{0}", kCommand))});
  settle();
  child<QListWidget>("Command").setCurrentRow(1);
  open_dialog(window).accept();
  settle();
  EXPECT_EQ(solution().plan.setup.stages, 3);
}

TEST_F(Window, ADragGoesBackIntoTheLaunchWhoseOriginalStays) {
  const std::string script = fmt::format("PP=3\n{}", kCommand);
  const Path original = scratch.write("train.sh", script);
  open(original);
  grab_boundary(0, 1);
  release();
  trigger("Export trainer settings");
  EXPECT_THAT(
      child<QPlainTextEdit>("Preview").toPlainText().toStdString(),
      testing::AllOf(HasSubstr("+   --decoder-first-pipeline-num-layers 5"), testing::Not(HasSubstr("torchrun"))));
  will_choose(scratch / "balanced.sh");
  press("Save…");
  EXPECT_EQ(read_text(original), script);
  EXPECT_EQ(open_solution({scratch / "balanced.sh"}).plan.cut.pieces, solution().plan.cut.pieces);
}

}  // namespace
}  // namespace stagecut::ui
