#include <QLineEdit>

#include "tests/ui/window_fixture.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {
namespace {

using testing::HasSubstr;

Path sample_trace(int rank) {
  return test::sample(fmt::format("measured_llama/traces/rank{}.json.gz", rank));
}

TEST_F(Window, ARunOpensWithoutAModel) {
  window.files().open_dropped({sample_trace(0), sample_trace(1), sample_trace(2), sample_trace(3)});
  settle();
  EXPECT_FALSE(document.is_open());
  EXPECT_THAT(drawn_in("Run findings"), HasSubstr("Stage 2 works for"));
  EXPECT_THAT(drawn_in("Run timeline"), HasSubstr("Stage 3"));
}

TEST_F(Window, ARunLiesOverItsPlanAndGuidesTheNextCut) {
  open(test::sample("measured_llama/config.json"), {{"layers", {"1,1,3,1"}}});
  window.files().open({test::sample("measured_llama/traces")});
  settle();
  child<QLineEdit>("Measured split").setText("1,1,3");
  press("Lay over the plan");
  EXPECT_THAT(text_of("Run failure"), testing::StartsWith("The layer split has 3 pieces"));
  child<QLineEdit>("Measured split").clear();
  press("Lay over the plan");
  EXPECT_NEAR(solution().analysis->step_s, 1.71, 0.05);
  EXPECT_THAT(drawn_in("Measured timeline"), HasSubstr("Measured"));
  EXPECT_THAT(drawn_in("Stage bars"), HasSubstr("288 ms"));
  EXPECT_THAT(drawn_in("Verdict"), HasSubstr("calibrated"));
  trigger("Re-run cut");
  EXPECT_EQ(std::ranges::max(layer_counts()), 2);
  EXPECT_LT(solution().analysis->step_s, 1.4);
}

TEST_F(Window, ALogThatIsNoLaunchOpensAsARun) {
  window.files().open({scratch.write("job.log", "steps: 10 loss: 2.5 iter time (s): 1.250 samples/sec: 51.2\n")});
  settle();
  EXPECT_THAT(drawn_in("Run findings"), HasSubstr("1.25 s a step"));
}

}  // namespace
}  // namespace stagecut::ui
