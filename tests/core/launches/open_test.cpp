#include "core/solve/overwrite.h"
#include "core/solve/save.h"
#include "core/solve/sweep.h"
#include "tests/core/launches/launches.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Launches, AScriptIsAWholePlan) {
  const Solution plan =
      opened(megatron_script("--pipeline-model-parallel-size $PP --tensor-model-parallel-size 2 --sequence-parallel "
                             "--use-distributed-optimizer "
                             "--overlap-grad-reduce --overlap-param-gather --recompute-granularity full "
                             "--recompute-method block --recompute-num-layers 2 "
                             "--decoder-first-pipeline-num-layers 5",
                             "PP=2"));
  const auto& setup = plan.plan.setup;
  EXPECT_EQ(std::tuple(setup.stages, setup.shards, setup.replicas, setup.micro_batches), std::tuple(2, 2, 2, 8));
  EXPECT_THAT(layers_per_piece(plan), ElementsAre(5, 7));
  EXPECT_TRUE(setup.sequence_parallel && setup.habits.overlap.replica);
  EXPECT_EQ(plan.plan.request.trainer, "megatron");
  EXPECT_EQ(plan.plan.request.zero, 1);
  EXPECT_THAT(plan.plan.request.recompute_layers, ElementsAre(2));
  EXPECT_TRUE(plan.graph->transformer->tied && plan.plan.request.graph.unfused_loss) << "Megatron's defaults";
}

TEST_F(Launches, TheEmbeddingAndTheLossMayCountAsLayers) {
  EXPECT_THAT(layers_per_piece(opened(megatron_script(
                  "--num-layers 14 --pipeline-model-parallel-size 4 --num-virtual-stages-per-pipeline-rank 2 "
                  "--account-for-embedding-in-pipeline-split --account-for-loss-in-pipeline-split"))),
              ElementsAre(1, 2, 2, 2, 2, 2, 2, 1));
}

TEST_F(Launches, EachKindOpensBesideAModel) {
  struct Expected {
    std::string text;
    std::string trainer;
    int devices = 0;
    int micro_batches = 0;
    std::vector<int> layers;
  };
  for (const auto& [text, trainer, devices, micro_batches, layers] : std::vector<Expected>{
           {"NPROC_PER_NODE=4 megatron sft --model m --pipeline_model_parallel_size 2 --max_length 32",
            "megatron",
            4,
            8,
            {6, 6}},
           {"python3 train.py --actor-num-nodes 1 --actor-num-gpus-per-node 8 --pipeline-model-parallel-size 2 "
            "--rollout-batch-size 4 --n-samples-per-prompt 8",
            "megatron",
            8,
            8,
            {6, 6}},
           {"model:\n  pipeline_model_parallel_size: 3\n  num_layers_in_first_pipeline_stage: 2\ntrain:\n  "
            "global_batch_size: 6\n",
            "megatron",
            3,
            6,
            {2, 5, 5}},
           {"trainer: {devices: 4, num_nodes: 2}\nmodel:\n  micro_batch_size: 1\n  global_batch_size: "
            "${multiply:2, ${trainer.devices}}\n"
            "  pipeline_model_parallel_size: 2\n",
            "megatron",
            8,
            2,
            {6, 6}},
           {"[job]\ndump_folder = 'out'\n[parallelism]\npipeline_parallel_degree = 4\ndata_parallel_shard_degree = 2\n",
            "torchtitan",
            8,
            8,
            {3, 4, 3, 2}},
           {"NGPU=4 ./run_train.sh --module llama3 --config x --parallelism.pipeline-parallel-degree 2 "
            "--parallelism.num-pp-microbatches 6",
            "torchtitan",
            4,
            6,
            {6, 6}},
           {"parallel_config: {data_parallel: &dp 2, pipeline_stage: 2, micro_batch_num: 4}\nmodel: {model_config: "
            "{offset: [1, -1]}}\n",
            "mindspore",
            4,
            4,
            {7, 5}}}) {
    const Solution plan = beside_llama(text);
    EXPECT_EQ(std::tuple(plan.plan.request.trainer, plan.plan.setup.devices(), plan.plan.setup.micro_batches),
              std::tuple(trainer, devices, micro_batches))
        << text;
    EXPECT_EQ(layers_per_piece(plan), layers) << text;
  }
}

TEST_F(Launches, OptionsTakeAlongWhatDependsOnThem) {
  const std::string script = megatron_script(
      "--pipeline-model-parallel-size 2 --tensor-model-parallel-size 2 --decoder-first-pipeline-num-layers 1");
  const auto sizes = [&](const OptionValues& options) {
    const auto setup = opened(script, options).plan.setup;
    return std::vector{setup.stages, setup.chunks, setup.replicas, setup.shards};
  };
  EXPECT_THAT(sizes({{"devices", "16"}}), ElementsAre(2, 1, 4, 2));
  EXPECT_THAT(sizes({{"replicas", "1"}}), ElementsAre(2, 1, 1, 2));
  EXPECT_THAT(sizes({{"devices", "8"}, {"replicas", "1"}}), ElementsAre(2, 1, 1, 4));
  EXPECT_THAT(sizes({{"stages", "4"}}), ElementsAre(4, 1, 1, 2));
  EXPECT_THAT(sizes({{"layers", "3,3,3,3"}}), ElementsAre(2, 2, 2, 2));
  EXPECT_THAT(layers_per_piece(opened(script, {{"cut", "even"}})), ElementsAre(6, 6));
  EXPECT_THAT(error_of([&] { opened(script, {{"devices", "6"}}); }),
              HasSubstr("not a multiple of 2 stages x 2 shards"));
}

TEST_F(Launches, AStepKeepsItsSamplesOnOtherStagesOrReplicas) {
  const Solution piped = beside_llama(
      "[training]\nlocal_batch_size = 8\n[parallelism]\ndata_parallel_shard_degree = 2\n", {{"stages", "4"}});
  EXPECT_EQ(std::pair(piped.plan.setup.micro_batches, piped.graph->micro_batch_size), std::pair(8, int64_t{1}));
  const std::string json =
      R"({"train_batch_size": 32, "train_micro_batch_size_per_gpu": 1, "gradient_accumulation_steps": 16})";
  EXPECT_EQ(beside_llama(json, {{"stages", "2"}, {"devices", "8"}}).plan.setup.micro_batches, 8);
}

TEST_F(Launches, ASweepVariesWhatTheLaunchFixed) {
  const Sources sources = find_sources(opening_of(megatron_script("--pipeline-model-parallel-size 4")));
  const Sweep ranked = sweep(sources.model, opened_for_sweep(sources.request));
  EXPECT_TRUE(std::ranges::any_of(ranked.plans, [](const SweptPlan& plan) { return plan.setup.stages != 4; }));
  EXPECT_TRUE(std::ranges::all_of(ranked.plans, [](const SweptPlan& plan) { return plan.setup.devices() == 8; }));
}

TEST_F(Launches, WhatCannotBeKnownIsAskedFor) {
  Opening opening = opening_of(megatron_script("--pipeline-model-parallel-size $PP --data-path $DATA --lr $1"));
  EXPECT_THAT(questions_of(opening).variables, ElementsAre("PP")) << "only what decides the plan";
  opening.launch.answers = {{"PP", "4"}};
  EXPECT_EQ(open_solution(opening).plan.setup.stages, 4);
  opening.launch.answers["TP"] = "2";
  EXPECT_THAT(error_of([&] { open_solution(opening); }), HasSubstr("--set TP"));

  EXPECT_TRUE(questions_of(opening_of("[parallelism]\npipeline_parallel_degree = 2\n")).wants_model);
  EXPECT_THAT(questions_of(opening_of(replace_all(megatron_script(""), "--vocab-size 512", ""))).variables,
              ElementsAre("vocab_size"));
}

TEST_F(Launches, OfSeveralCommandsTheUserChooses) {
  Opening opening = opening_of(megatron_script("--pipeline-model-parallel-size 2") +
                               megatron_script("--pipeline-model-parallel-size 4"));
  EXPECT_THAT(questions_of(opening).commands, ElementsAre(HasSubstr("size 2"), HasSubstr("size 4")));
  opening.launch.command = 2;
  EXPECT_EQ(open_solution(opening).plan.setup.stages, 4);
}

TEST_F(Launches, NothingThatMattersIsDroppedInSilence) {
  const Solution plan = beside_llama(megatron_script("--window-size 8,0 --brand-new-flag 3 --lr 0.1 --tp-comm-overlap",
                                                     "WANDB_API_KEY=0123456789abcdef0123"));
  EXPECT_THAT(message_of(plan, "launch-not-modelled"), HasSubstr("--window-size 8,0 on line 3"));
  EXPECT_THAT(message_of(plan, "launch-unknown-setting"),
              AllOf(HasSubstr("--brand-new-flag"), testing::Not(HasSubstr("--lr"))));
  EXPECT_THAT(message_of(plan, "launch-model-differs"), HasSubstr("MLP plain (the model has gated)"));
  EXPECT_THAT(message_of(plan, "launch-refused"), HasSubstr("--tp-comm-overlap"));
  EXPECT_THAT(message_of(plan, "launch-secret"), HasSubstr("WANDB_API_KEY"));
  EXPECT_THAT(message_of(opened(std::string(kShapeFlags)), "launch-assumed"), HasSubstr("how many ranks"));
}

TEST_F(Launches, ASavedPlanCarriesItsLaunch) {
  const Path sizes = scratch.write("sizes.sh", "PP=2\n");
  Opening opening = opening_of(megatron_script("--pipeline-model-parallel-size $PP --seq-length $S", "source sizes.sh"),
                               {{"layers", "5,7"}});
  opening.launch.answers = {{"S", "16"}};
  const Solution plan = open_solution(opening);
  EXPECT_THAT(error_of([&] { protect_sources(plan, opening.path); }), HasSubstr("launch"));
  EXPECT_THAT(error_of([&] { protect_sources(plan, sizes); }), HasSubstr("launch"));
  save_plan(plan, scratch / "mine.plan.json");
  std::filesystem::remove(opening.path);
  std::filesystem::remove(sizes);
  const Solution again = open_solution({scratch / "mine.plan.json"});
  EXPECT_EQ(again.analysis->step_s, plan.analysis->step_s);
  EXPECT_EQ(written_back(again).text, written_back(plan).text);
}

TEST_F(Launches, MistakesAreNamedWithTheirLines) {
  EXPECT_THAT(error_of([&] { opened(megatron_script("--pipeline-model-parallel-size four")); }),
              HasSubstr("line 3: --pipeline-model-parallel-size must be a whole number"));
  EXPECT_THAT(error_of([&] { opened(megatron_script("--pipeline-model-parallel-size 8")); }),
              HasSubstr("cannot share 12 layers"));
  EXPECT_THAT(error_of([&] { opened("#!/bin/sh\nls\n"); }), HasSubstr("no training command"));
  EXPECT_THAT(error_of([&] { beside_llama("model:\n  a: [1,\n"); }), HasSubstr("line"));
}

}  // namespace
}  // namespace stagecut::test
