#include "core/write/export.h"

#include "core/base/json.h"
#include "core/launch/literals.h"
#include "core/options/options.h"
#include "core/solve/fixes.h"
#include "core/trainers/table.h"
#include "tests/core/inputs/inputs.h"

namespace stagecut::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// `options` are "name=value", separated by spaces.
Solution planned(std::string_view model, std::string_view options, const std::string& labels = "") {
  Request request;
  for (const std::string_view option : split(options, ' ')) {
    const size_t equals = option.find('=');
    if (!option.empty()) set_option(request, option.substr(0, equals), std::string(option.substr(equals + 1)));
  }
  if (!labels.empty()) request.cut.label_file = {"labels", labels};
  return solve(std::make_shared<const Model>(parse_model(model, "test")), request);
}

Export export_to(const Solution& solution, std::string_view kind) {
  return export_plan(solution, find_export_format(kind));
}

Strings codes_in(const std::vector<Problem>& problems) {
  return mapped(problems, [](const Problem& problem) { return std::string(name_of(problem.code)); });
}

std::vector<int> layer_counts(const Solution& solution) {
  return mapped(solution.analysis->pieces, [](const PieceFigures& piece) { return length(piece.layers); });
}

constexpr std::string_view kInsideALayer =
    "assign=model.embed_tokens=0 assign=model.layers.1.post_attention_layernorm=1";

/// Three layers, the first of which also feeds the last, directly and through a mask.
constexpr std::string_view kWithSkips = R"({"inputs": [{"name": "x", "shape": [4, 4]}],
  "parameters": [{"name": "w0", "shape": [4, 4]}, {"name": "w1", "shape": [4, 4]}], "nodes": [
  {"name": "a", "op": "MatMul", "inputs": ["x", "w0"], "scope": "h.0"},
  {"name": "mask", "op": "Greater", "inputs": ["a", "x"], "scope": "h.0"},
  {"name": "b", "op": "MatMul", "inputs": ["a", "w1"], "scope": "h.1"},
  {"name": "flat", "op": "Reshape", "inputs": ["b"], "attrs": {"shape": [4, 4]}, "scope": "h.1"},
  {"name": "c", "op": "MatMul", "inputs": ["flat", "w0"], "scope": "h.2"},
  {"name": "d", "op": "Where", "inputs": ["mask", "c", "a"], "scope": "h.2"}]})";

TEST(Export, EveryTrainersTextReadsBackAsTheSameCut) {
  for (const std::string_view options : {"layers=1,3,3,1", "layers=0,4,4,0", "layers=1,3,2,2 stages=2 chunks=2"}) {
    const Solution plan = planned(small_llama(8), options);
    for (const std::string_view kind : {"megatron", "deepspeed", "pytorch", "torchtitan", "mindspore", "mindformers"}) {
      const Export exported = export_to(plan, kind);
      if (kind == "deepspeed" && plan.plan.setup.chunks > 1) continue;
      EXPECT_THAT(codes_in(exported.obstacles), IsEmpty()) << exported.text;
      const Solution again = planned(small_llama(8), "", exported.text);
      EXPECT_EQ(again.plan.cut.pieces, plan.plan.cut.pieces) << exported.text;
      if (kind != "pytorch") {
        EXPECT_EQ(again.plan.setup.stages, plan.plan.setup.stages) << exported.text;
      }
    }
  }
}

TEST(Export, WritesMegatronsOwnLayouts) {
  for (const std::string_view layout : {"Et*7|(t*9|)*2,t*7L", "Et*3|(tt|)*29,m|L", "E|(|)*2,tmL"}) {
    EXPECT_EQ(layout_string(parse_layer_split(layout)), layout);
  }
}

TEST(Export, CarriesSizesBatchZeroAndRecomputation) {
  const Solution plan = planned(small_llama(8),
                                "layers=4,4 devices=8 replicas=2 search=megatron sequence-parallel=true zero=1 "
                                "recompute-layers=3 dim=batch=2 micro-batches=6");
  EXPECT_THAT(export_to(plan, "megatron").text,
              AllOf(HasSubstr("--tensor-model-parallel-size 2\n    --sequence-parallel"),
                    HasSubstr("--global-batch-size 24"), HasSubstr("--bf16"), HasSubstr("--use-distributed-optimizer"),
                    HasSubstr("block\n    --recompute-num-layers 3")));
  EXPECT_THAT(export_to(plan, "mindformers").text,
              AllOf(HasSubstr("model_parallel: 2"), HasSubstr("recompute: [3, 3]"), HasSubstr("level1")));
  EXPECT_THAT(export_to(plan, "mindspore").text,
              HasSubstr(R"(operator(cells[layer + ".mlp.up_proj"], "MatMul").shard(((2, 1, 1), (1, 2))))"));
  EXPECT_THAT(export_to(plan, "torchtitan").text,
              AllOf(HasSubstr("data_parallel_shard_degree = 2"), HasSubstr("mode = \"full\""), HasSubstr("ZeRO 2")));
}

TEST(Export, OffersWholeLayersForACutInsideOne) {
  const Solution plan = planned(small_llama(4), kInsideALayer);
  const Export exported = export_to(plan, "megatron");
  ASSERT_TRUE(exported.nearest);
  EXPECT_THAT(exported.obstacles.at(0).message, HasSubstr("cuts inside model.layers.1, between stage 0 and stage 1"));
  EXPECT_EQ(layer_counts(*exported.nearest), (std::vector{2, 2}));
  EXPECT_THAT(exported.difference, AllOf(HasSubstr("split 2,2"), HasSubstr("It fits")));
  EXPECT_THAT(exported.text, HasSubstr("NOT THE PLAN"));
  EXPECT_THAT(export_to(plan, "pytorch").text,
              AllOf(HasSubstr(R"("model.layers.1.post_attention_layernorm": SplitPoint.BEGINNING)"),
                    Not(HasSubstr("NOT THE PLAN"))));
}

TEST(Export, ChangesEachSettingThatATrainerLacksAndSaysSo) {
  for (const auto& [kind, options, change] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {"megatron", "schedule=zb-v", "the schedule interleaved"},
           {"megatron", "chunks=2 micro-batches=1", "2 micro-batches"},
           {"megatron", "recompute-layers=1,3", "3 layers recomputed everywhere"},
           {"megatron", "devices=4 search=batch", "--search megatron"},
           {"deepspeed", "chunks=2", "1f1b with one chunk"},
           {"deepspeed", "replicas=2 zero=3", "ZeRO 1"},
           {"deepspeed", "recompute=selective", "full recomputation"},
           {"pytorch", "devices=4", "2 replicas of one shard (for the same global batch)"},
           {"pytorch", "micro-batches=1", "2 micro-batches"},
           {"torchtitan", "schedule=zb-h1", "the schedule 1f1b"},
           {"mindspore", "micro-batches=1", "2 micro-batches"}}) {
    const Export exported = export_to(planned(small_llama(8), "stages=2 " + options), kind);
    ASSERT_TRUE(exported.nearest) << options;
    EXPECT_THAT(exported.difference, HasSubstr(change));
    EXPECT_THAT(codes_in(export_to(*exported.nearest, kind).obstacles), IsEmpty()) << options;
  }
}

TEST(Export, SaysWhenTheNearestPlanNoLongerFits) {
  const Solution split_states = planned(small_llama(8), "stages=2 replicas=8 zero=3 reserve=0");
  const Solution tight = planned(small_llama(8), fmt::format("stages=2 replicas=8 zero=3 reserve=0 memory={:.0f}",
                                                             split_states.analysis->peak_bytes + 1));
  ASSERT_TRUE(tight.analysis->fits);
  EXPECT_THAT(export_to(tight, "pytorch").difference, HasSubstr("does not fit"));
}

TEST(Export, WritesNothingWhereNoPlanCanBeExpressed) {
  const Export exported = export_to(planned(replace_all(kWithSkips, "\"scope\"", "\"group\""), "stages=2"), "megatron");
  EXPECT_THAT(exported.obstacles.at(0).message, HasSubstr("no repeated layers"));
  EXPECT_EQ(exported.text, "");
}

TEST(Export, KeepsNamesAsText) {
  EXPECT_EQ(string_literal("a\"\\\n\u2028é\xFF"), R"("a\"\\\u000a\u2028é\ufffd")");
  EXPECT_EQ(comment_lines("a\nimport os\r\u0085x"), "# a import os x\n");
  const Solution plan = planned(replace_all(kWithSkips, "\"b\"", R"("b\\\"]; &lt;")"), "layers=1,1,1");
  EXPECT_THAT(export_to(plan, "dot").text, HasSubstr(R"([label="b\\\"]; &amp;lt;\nMatMul [4,4]"];)"));
}

TEST(Export, TheGraphFileGivesTheSamePlan) {
  const std::string experts = small_llama(2, R"(, "num_local_experts": 4, "num_experts_per_tok": 2)");
  for (const std::string& model : {small_llama(3), replace_all(experts, "llama", "mixtral"), std::string(kWithSkips)}) {
    const Solution plan = planned(model, "stages=2 devices=4");
    const std::string text = export_to(plan, "graph").text;
    const Solution again = planned(text, "devices=4");
    EXPECT_EQ(again.analysis->step_s, plan.analysis->step_s);
    EXPECT_EQ(again.analysis->peak_bytes, plan.analysis->peak_bytes);
    EXPECT_EQ(export_to(again, "graph").text, text);
  }
}

TEST(Export, TheTraceHasEveryActionInMicroseconds) {
  const Solution plan = planned(small_llama(2), "stages=2 micro-batches=3");
  int actions = 0;
  double end_us = 0;
  for (const Field& event : Field::parse(export_to(plan, "trace").text).items_of("traceEvents")) {
    const std::string category = event.text_or("cat", "");
    if (category.empty()) continue;
    if (category != "step" && category != "stream") ++actions;
    end_us = std::max(end_us, event.at("ts").real() + event.at("dur").real());
  }
  EXPECT_EQ(actions, 12);
  EXPECT_NEAR(end_us, 1e6 * plan.analysis->timeline.length, 0.002);
}

TEST(TrainerTable, GivesTheChoicesAndTheKindsOfExport) {
  EXPECT_EQ(find_option("trainer").choices, trainer_names());
  for (const TrainerDef& trainer : trainers()) {
    Request request;
    set_option(request, "trainer", std::string(trainer.name));
    EXPECT_EQ(&trainer_of(request), &trainer) << "two trainers are called " << trainer.name;
    for (const ExportDef& def : trainer.exports) {
      const ExportFormat& format = find_export_format(def.name);
      ASSERT_TRUE(format.trainer) << def.name;
      EXPECT_EQ(format.trainer->name, trainer.name);
      EXPECT_EQ(format.title, def.title);
    }
  }
}

TEST(TrainerRules, WarnOfWhatIsKnownToBreak) {
  const Solution plan = planned(kWithSkips, "layers=1,1,1");
  EXPECT_THAT(codes_in(export_to(plan, "pytorch").warnings),
              testing::ElementsAre("trainer-skip", "trainer-tied-weight"));
  EXPECT_THAT(export_to(plan, "deepspeed").warnings.at(0).message,
              HasSubstr("relay a and mask through each stage between. That is up to 80 B"));
}

TEST(TrainerRules, MakeMindSporesLaunchRulesErrors) {
  const std::string no_first_weight =
      replace_all(kWithSkips, R"("MatMul", "inputs": ["x", "w0"])", R"("Relu", "inputs": ["x"])");
  for (const auto& [model, options, code] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {small_llama(4), "assign=model.embed_tokens=0 assign=model.layers.2=1", "trainer-unlabelled"},
           {small_llama(4), "assign=model=0 assign=model.layers.3=1 assign=model.norm=1 assign=lm_head=1",
            "trainer-nested-labels"},
           {small_llama(4), "layers=2,0,2", "trainer-empty-stage"},
           {small_llama(4), "layers=2,2 micro-batches=1", "trainer-micro-batches"},
           {no_first_weight, "assign=h.0=0 assign=h.1=1 assign=h.2=1", "trainer-first-stage"},
           {std::string(kWithSkips), "layers=2,1", "trainer-border-reshape"}}) {
    EXPECT_THAT(codes_in(planned(model, options + " trainer=mindspore").analysis->problems), Contains(code));
    EXPECT_THAT(codes_in(planned(model, options).analysis->problems), Not(Contains(code)));
  }
}

TEST(TrainerRules, AModelWithoutLayersIsCutBetweenItsModules) {
  constexpr std::string_view kUneven = R"({"inputs": [{"name": "x", "shape": [4096, 4096]}],
    "parameters": [{"name": "u", "shape": [4096, 4096]}, {"name": "v", "shape": [4096, 4096]}, {"name": "w", "shape": [4096, 8]}],
    "nodes": [{"name": "a", "op": "MatMul", "inputs": ["x", "u"], "scope": "body"},
              {"name": "b", "op": "MatMul", "inputs": ["a", "v"], "scope": "body"},
              {"name": "c", "op": "MatMul", "inputs": ["b", "w"], "scope": "head"}]})";
  for (const auto& [kind, point] :
       {std::pair{"pytorch", R"("head": SplitPoint.BEGINNING)"}, {"mindspore", R"("_backbone.head": 1)"}}) {
    const Export exported = export_to(planned(kUneven, "stages=2"), kind);
    EXPECT_THAT(codes_in(exported.obstacles), testing::ElementsAre("trainer-cut"));
    EXPECT_THAT(exported.text, HasSubstr(point));
  }
  EXPECT_FALSE(has_errors(planned(kUneven, "stages=2 trainer=mindspore").analysis->problems));
}

TEST(TrainerRules, ATableOfPositionsGetsAStageToo) {
  EXPECT_THAT(export_to(planned(R"({"model_type": "gpt2"})", "stages=2"), "mindspore").text,
              HasSubstr(R"("_backbone.transformer.wpe": 0)"));
}

TEST(TrainerRules, ComeWithFixes) {
  for (const std::string& options :
       Strings{"trainer=deepspeed stages=2 devices=4 schedule=zb-h1", "trainer=pytorch stages=2 replicas=2 zero=2",
               "trainer=megatron " + std::string(kInsideALayer)}) {
    const std::vector<Fix> fixes = propose_fixes(planned(small_llama(4), options));
    ASSERT_EQ(fixes.size(), 1) << options;
    EXPECT_FALSE(has_errors(fixes[0].solution.analysis->problems)) << options;
  }
}

TEST(TrainerRules, AutomaticPlansKeepThem) {
  for (const std::string& trainer : trainer_names()) {
    for (const std::string_view options : {"stages=4", "stages=3 granularity=op", "stages=2 recompute=auto"}) {
      const Solution plan = planned(small_llama(6), fmt::format("trainer={} {}", trainer, options));
      EXPECT_FALSE(has_errors(plan.analysis->problems))
          << trainer << ' ' << options << ": " << plan.analysis->problems[0].message;
    }
  }
}

}  // namespace
}  // namespace stagecut::test
