#include "core/base/lists.h"
#include "core/launch/difference.h"
#include "tests/core/launches/launches.h"
#include "tests/support/dice.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Strings changed_lines(std::string_view before, std::string_view after) {
  Strings lines;
  for (const DifferenceLine& line : difference_of(before, after)) {
    if (line.kind == DifferenceLine::Kind::Removed) lines.push_back('-' + line.text);
    if (line.kind == DifferenceLine::Kind::Added) lines.push_back('+' + line.text);
  }
  return lines;
}

constexpr std::string_view kArrays = R"(PP=${PP:-2}  # stages
export CUDA_DEVICE_MAX_CONNECTIONS=1
SPLIT=(
    --pipeline-model-parallel-size $PP
    --decoder-first-pipeline-num-layers 5  # the embedding is here
    --recompute-activations
))";

constexpr std::string_view kTitan = R"([training]
local_batch_size = 8  # of one replica
seq_len = 32

[parallelism]
data_parallel_shard_degree = 2
pipeline_parallel_degree = 2
)";

constexpr std::string_view kBridge = R"(# mine
model:
  pipeline_model_parallel_size: 2  # stages
  num_layers_in_first_pipeline_stage: 5
  seq_length: 32
train:
  micro_batch_size: 1
  global_batch_size: 16
)";

constexpr std::string_view kMindFormers = R"(runner_config:
  batch_size: 1
parallel_config:
  data_parallel: 2
  pipeline_stage: 2
  micro_batch_num: 8
model:
  model_config:
    seq_length: 32
    offset: 0
)";

TEST_F(Launches, AnUnchangedPlanGivesBackTheSameBytes) {
  for (const std::string& text : {megatron_script("${SPLIT[@]}", kArrays), std::string(kTitan), std::string(kBridge),
                                  replace_all(kMindFormers, "\n", "\r\n")}) {
    const Export exported = written_back(beside_llama(text));
    EXPECT_EQ(exported.text, text);
    EXPECT_THAT(exported.obstacles, IsEmpty());
  }
}

TEST_F(Launches, OnlyThePlansSettingsChangeAndConflictingFlagsGo) {
  const std::string script = megatron_script("${SPLIT[@]}", kArrays);
  EXPECT_THAT(changed_lines(script, written_back(opened(script, {{"layers", "7,5"}})).text),
              ElementsAre("-    --decoder-first-pipeline-num-layers 5  # the embedding is here",
                          "+    --decoder-first-pipeline-num-layers 7  # the embedding is here",
                          "+    --decoder-last-pipeline-num-layers 5"));
  const std::string deeper =
      written_back(opened(script, {{"stages", "4"}, {"layers", "2,4,3,3"}, {"recompute", "none"}})).text;
  EXPECT_THAT(deeper,
              testing::AllOf(HasSubstr("PP=${PP:-4}  # stages"), HasSubstr("--pipeline-model-parallel-layout"),
                             testing::Not(HasSubstr("--decoder-first")), testing::Not(HasSubstr("--recompute"))));
}

TEST_F(Launches, RandomPlansAreWrittenBackAndOpenAsThemselves) {
  const Strings launches = {megatron_script("${SPLIT[@]}", kArrays), std::string(kTitan), std::string(kBridge),
                            std::string(kMindFormers)};
  for (uint32_t seed = 0; seed < 24; ++seed) {
    Dice dice(seed);
    const std::string& text = launches[seed % launches.size()];
    const auto [stages, layers] = dice.pick<std::pair<std::string, std::string>>(
        {{"2", "4,8"}, {"4", "2,4,4,2"}, {"2", "3,4,3,2"}, {"4", "3,3,3,3"}});
    const OptionValues options = {{"stages", stages},
                                  {"layers", layers},
                                  {"recompute", dice.pick<std::string>({"none", "full"})},
                                  {"micro-batches", dice.pick<std::string>({"4", "8"})},
                                  {"dim", dice.pick<std::string>({"sequence=32", "sequence=64"})}};
    const Solution plan = beside_llama(text, options);
    const Export exported = written_back(plan);
    ASSERT_THAT(exported.obstacles, IsEmpty()) << seed;
    const Solution again = beside_llama(exported.text);
    EXPECT_EQ(layers_per_piece(again), layers_per_piece(plan)) << exported.text;
    EXPECT_EQ(std::pair(again.analysis->step_s, again.analysis->peak_bytes),
              std::pair(plan.analysis->step_s, plan.analysis->peak_bytes))
        << exported.text;
  }
}

TEST_F(Launches, WhatALaunchCannotStateIsSaid) {
  const Export frozen =
      written_back(opened(megatron_script("--pipeline-model-parallel-size 2"), {{"freeze", "model.layers.0"}}));
  ASSERT_THAT(frozen.warnings, testing::Not(IsEmpty()));
  EXPECT_THAT(frozen.warnings[0].message, HasSubstr("--freeze"));
  const Export larger =
      written_back(opened(fmt::format("torchrun --nproc-per-node 8 train.py {}", kShapeFlags), {{"devices", "16"}}));
  ASSERT_THAT(larger.obstacles, testing::SizeIs(1));
  EXPECT_THAT(larger.obstacles[0].message, HasSubstr("8 ranks in place of 16"));
}

TEST_F(Launches, BytesThatAreNoUtf8ComeBackAsTheyWere) {
  const std::string script = megatron_script("--save /\xCA\xFD\xBE\x81 --pipeline-model-parallel-size 2");
  EXPECT_THAT(written_back(opened(script, {{"stages", "4"}, {"cut", "even"}})).text,
              HasSubstr("/\xCA\xFD\xBE\x81 --pipeline-model-parallel-size 4"));
}

TEST_F(Launches, WhatGoesWithAChangedSettingFollowsOrIsNamed) {
  const std::string script =
      megatron_script("--max-position-embeddings 32 --pipeline-model-parallel-size $PP --load pp$PP", "PP=2");
  const Export longer = written_back(opened(script, {{"dim", "sequence=64"}, {"stages", "4"}, {"cut", "even"}}));
  EXPECT_THAT(longer.text, HasSubstr("--max-position-embeddings 64"));
  EXPECT_THAT(longer.warnings, testing::Contains(testing::Field(&Problem::message, HasSubstr("--load"))));

  const std::string swift = "CUDA_VISIBLE_DEVICES=0,1 NPROC_PER_NODE=2 megatron sft --model m --max_length 32\n";
  EXPECT_THAT(written_back(beside_llama(swift, {{"devices", "4"}})).text,
              HasSubstr("CUDA_VISIBLE_DEVICES=0,1,2,3 NPROC_PER_NODE=4"));
  EXPECT_THAT(written_back(beside_llama(swift, {{"stages", "12"}, {"devices", "12"}})).obstacles, testing::SizeIs(1));
}

TEST_F(Launches, FlagsThatTheTrainerWouldRefuseAreMended) {
  const std::string script = megatron_script("--tensor-model-parallel-size 2 --sequence-parallel --tp-comm-overlap");
  EXPECT_THAT(written_back(opened(script, {{"devices", "8"}, {"replicas", "8"}})).text,
              testing::Not(HasSubstr("--tp-comm-overlap")));
  const std::string titan =
      "NGPU=2 ./run_train.sh --module llama3 --config x \\\n  --parallelism.pipeline_parallel_degree 2 \\\n"
      "  --parallelism.num_pp_microbatches 4\n";
  const std::string text = written_back(beside_llama(titan, {{"layers", "5,7"}})).text;
  const std::string after_lists = text.substr(text.find("--", text.find("lm_head")));
  EXPECT_THAT(after_lists.substr(0, after_lists.find(' ')), testing::Not(HasSubstr("_"))) << text;
}

}  // namespace
}  // namespace stagecut::test
