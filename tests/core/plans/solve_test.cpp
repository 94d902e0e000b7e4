#include "core/base/lists.h"
#include "core/cut/edit.h"
#include "core/graph/queries.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/solve/fix_ideas.h"
#include "core/solve/fixes.h"
#include "core/solve/open.h"
#include "core/solve/save.h"
#include "core/solve/speedups.h"
#include "core/solve/sweep.h"
#include "core/write/results_json.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Request with_arguments(Request request, const Strings& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Option& option = find_option(arguments[i].substr(2));
    set_option(request, option.name, option.kind == OptionKind::Flag ? "true" : arguments[++i]);
  }
  return request;
}

Solution edited_gpt() {
  const Solution solution =
      plan_for_sample("small_gpt.graph.json", "stages=2 devices=8 hardware=h100 pin=blocks.*.mlp.up=((1,1,1),(1,4))");
  const Graph& graph = *solution.graph;
  return with_cut(solution, move_to_piece(graph, solution.plan.cut,
                                          nodes_under(graph, graph.find_scope("blocks.2.mlp")), PieceId{1}));
}

TEST(Options, SurviveTheCommandLine) {
  const Request request = request_of(
      "dim=a=b=3 stages=4 memory=40GiB reserve=5% assign=h.0=1 pin=x=((2,),) combine schedule=ZB_V "
      "recompute-layers=1,0 cost-beta=50");
  EXPECT_EQ(request.graph.dims.at("a=b"), 3);
  EXPECT_EQ(with_arguments({}, to_arguments(request)), request);
  EXPECT_THAT(error_of([] { request_of("schedule=gpip"); }), HasSubstr("did you mean 'gpipe'"));
  EXPECT_THAT(error_of([] { request_of("stages=0"); }), HasSubstr("--stages: '0' is not a whole number from 1"));
  EXPECT_THAT(error_of([] { plan_for(chain_of(4).model, "stages=4 devices=6"); }),
              HasSubstr("6 is not a multiple of 4 stages"));
}

TEST(PlanFile, ReplaysAnEditedCutAndSearchedStrategies) {
  const Scratch scratch;
  const Solution before = edited_gpt();
  save_plan(before, scratch / "my plan é.json");
  const Solution after = open_solution({scratch / "my plan é.json"});
  EXPECT_EQ(after.plan.cut.pieces, before.plan.cut.pieces);
  EXPECT_EQ(after.plan.cut.locked, before.plan.cut.locked);
  EXPECT_EQ(cut_json(after, {}), cut_json(before, {}));
}

TEST(PlanFile, OptionsOverrideItAndOtherChoicesStay) {
  const Scratch scratch;
  const Solution before = edited_gpt();
  save_plan(before, scratch / "plan.json");
  const auto reopened = [&](const Strings& arguments) {
    return open_solution(
        {scratch / "plan.json", {}, [&](Request& request) { request = with_arguments(request, arguments); }});
  };
  EXPECT_EQ(reopened({"--micro-batches", "64", "--precision", "fp32"}).plan.cut.pieces, before.plan.cut.pieces);
  EXPECT_EQ(reopened({"--cut", "even"}).plan.strategies->of, before.plan.strategies->of);
  EXPECT_THAT(layers_per_piece(reopened({"--cut", "even"})), ElementsAre(4, 4));
  EXPECT_EQ(reopened({"--stages", "4", "--devices", "16"}).plan.cut.origin, CutOrigin::Automatic);
}

TEST(Revise, TheNewOptionWinsOverWhatItOutdates) {
  const Solution before = plan_for(chain_of(12).model, "layers=3,3,6 recompute-layers=1,1,1");
  const auto revised = [&](const Strings& arguments) {
    return revise(before, with_arguments(before.plan.request, arguments));
  };
  EXPECT_EQ(revised({"--recompute", "none"}).analysis->pieces[PieceId{0}].recomputed_layers, 0);
  EXPECT_THAT(layers_per_piece(revised({"--cut", "even"})), ElementsAre(4, 4, 4));
  EXPECT_EQ(revised({"--schedule", "zb-v"}).plan.setup.pieces(), 6);
  const Solution four = plan_for(chain_of(12).model, "stages=4");
  EXPECT_THAT(layers_per_piece(revise(four, with_arguments(four.plan.request, {"--layers", "5,7"}))),
              ElementsAre(5, 7));
}

TEST(PlanFile, VersionOneOpensAndSaysWhatNoLongerMatches) {
  const Scratch scratch;
  scratch.write("mlp.graph.json", read_text(sample("mlp.graph.json")));
  const Solution solution =
      open_solution({scratch.write("plan.json", R"({"format": "stagecut-plan", "version": 1, "model": "mlp.graph.json",
      "fingerprint": "0123", "options": {"stages": 2, "zero": "1"},
      "cut": {"origin": "edited", "scopes": {"layers.0": 0, "layers.1": 1, "layers.9": 1}, "nodes": {}, "locked": [0]}})")});
  EXPECT_THAT(layers_per_piece(solution), ElementsAre(1, 3));
  EXPECT_THAT(message_of(solution, "stale-plan"), HasSubstr("no longer has layers.9"));
}

TEST(PlanFile, MistakesAreRefused) {
  const Scratch scratch;
  const auto error = [&](std::string_view fields) {
    return error_of([&] {
      open_solution({scratch.write("plan.json", fmt::format(R"({{"format": "stagecut-plan", {}}})", fields))});
    });
  };
  EXPECT_THAT(error(R"("version": 2)"), HasSubstr("version 2"));
  EXPECT_THAT(error(R"("options": {"stage": 2})"), HasSubstr("did you mean 'stages'"));
  EXPECT_THAT(error(R"("model": "gone.onnx")"), HasSubstr("its model 'gone.onnx' is not there"));
}

TEST(Samples, TheShowcaseFitsAndTheMistakesAreThere) {
  EXPECT_FALSE(has_errors(open_solution({sample("showcase.plan.json")}).analysis->problems));
  EXPECT_THAT(codes_of(open_solution({sample("mistakes.plan.json")})),
              testing::IsSupersetOf({"backward-edge", "empty-stage", "out-of-memory", "few-micro-batches"}));
}

TEST(Fixes, SpreadExpertsAndRecomputeNoMoreThanIsNeeded) {
  const auto titles = [](const std::string& options) {
    const Solution solution =
        plan_for_sample("deepseek_v3", "trainer=megatron hardware=h100 stages=16 replicas=64 cut=even " + options);
    return mapped(propose_fixes(solution), [](const Fix& fix) { return fix.title; });
  };
  EXPECT_THAT(titles("dim=sequence=512"), testing::Contains(HasSubstr("Spread the experts over 64 ranks")));
  EXPECT_THAT(titles("dim=sequence=4096 expert-parallel=64").at(0), HasSubstr("recompute 3 layers of each piece"));
}

TEST(Fixes, SpreadExpertsWhereShardsHoldTheSameTokens) {
  const Model model = parse_model(R"({"model_type": "mixtral", "num_hidden_layers": 8, "intermediate_size": 128,
                                      "num_local_experts": 64, "num_experts_per_tok": 16})",
                                  "config");
  const std::string options = "stages=2 devices=128 replicas=8 search=megatron zero=1 schedule=gpipe reserve=0";
  const double spread_bytes = plan_for(model, options + " dim=sequence=16384 expert-parallel=8").analysis->peak_bytes;
  const Solution solution =
      plan_for(model, fmt::format("{} dim=sequence=16384 memory={:.0f}", options, spread_bytes + 1));
  ASSERT_FALSE(could_hold_activations(solution, 1));
  EXPECT_THAT(mapped(propose_fixes(solution), [](const Fix& fix) { return fix.title; }),
              testing::Contains("Spread the experts over 8 ranks"));
}

TEST(Fixes, HalveTheGradientsOrRecomputeATowerWhereThatIsEnough) {
  const auto titles = [](std::string_view name, std::string_view options) {
    return mapped(propose_fixes(plan_for_sample(name, options)), [](const Fix& fix) { return fix.title; });
  };
  EXPECT_THAT(titles("llama3_70b", "stages=4 cut=even dim=sequence=128 memory=215GiB reserve=0 optimizer-state=bf16"),
              testing::Contains("Accumulate gradients in 16 bits"));
  EXPECT_THAT(titles("qwen2_5_vl_7b", "dim=sequence=8192 dim=patches=24576 layers=4,8,8,8 recompute=auto"),
              testing::Contains("Recompute the vision tower too"));
}

TEST(Fixes, AreRuledOutByActivationsOnlyWhereNoCutCouldHoldThem) {
  int ruled_out = 0;
  for (const char* schedule : {"schedule=1f1b", "schedule=gpipe", "chunks=2", "schedule=zb-v"}) {
    for (const char* memory : {"200MiB", "400MiB", "800MiB", "1600MiB", "3200MiB"}) {
      // Under LoRA, layers keep next to no gradients or optimizer state, so activations decide.
      const std::string options = fmt::format("stages=4 lora=4 dim=batch=4 reserve=0 memory={} {}", memory, schedule);
      const Solution even = plan_for_sample("gpt2", options + " cut=even");
      for (const int spread : {1, 2}) {
        if (could_hold_activations(even, spread)) continue;
        ++ruled_out;
        EXPECT_FALSE(plan_for_sample("gpt2", fmt::format("{} devices={}", options, 4 * spread)).analysis->fits)
            << options;
      }
    }
  }
  EXPECT_GT(ruled_out, 4);
  EXPECT_LT(ruled_out, 36);
}

TEST(Speedups, TheirOptionsGiveTheirPlansInPlaceOfWhatTheyReplace) {
  for (const char* options :
       {"layers=1,1,10", "stages=2 assign=transformer.h.0=0 assign=transformer.h.1=1", "stages=3 recompute-layers=2",
        "stages=3 recompute-modules=mlp", "stages=3 recompute=full"}) {
    const Solution solution = plan_for_sample("gpt2", options);
    const std::vector<Proposal> speedups = propose_speedups(solution);
    EXPECT_FALSE(speedups.empty()) << options;
    for (const Proposal& speedup : speedups) {
      Request kept = solution.plan.request;
      for (const std::string& name : speedup.replaces) find_option(name.substr(2)).reset(kept);
      EXPECT_EQ(solve(solution.model, with_arguments(kept, speedup.options)).analysis->step_s,
                speedup.solution.analysis->step_s)
          << options << ": " << speedup.title;
    }
  }
  EXPECT_THAT(propose_speedups(plan_for_sample("gpt2", "layers=1,1,10")).at(0).replaces,
              testing::ElementsAre("--layers"));
}

TEST(Fixes, ReallyFitWhenTheirOptionsAreGiven) {
  for (const char* options :
       {"stages=2 memory=3GiB", "stages=2 replicas=4 layers=6,2 memory=4GiB", "stages=2 memory=1GiB"}) {
    const Solution solution = plan_for_sample("small_gpt.graph.json", options);
    ASSERT_THAT(message_of(solution, "out-of-memory"), HasSubstr("more than the usable")) << options;
    const std::vector<Fix> fixes = propose_fixes(solution);
    EXPECT_FALSE(fixes.empty()) << options;
    for (const Fix& fix : fixes)
      EXPECT_TRUE(solve(solution.model, with_arguments(solution.plan.request, fix.options)).analysis->fits)
          << fix.title;
  }
}

TEST(Sweep, RanksPlansThatReplayAndBeatTheUsualOne) {
  const std::string cluster = "devices=8 global-batch=32 memory=4GiB dim=sequence=1024 ";
  const Solution usual = plan_for_sample("gpt2", cluster + "stages=4 replicas=2 dim=batch=1 cut=even");
  const Sweep ranked = sweep(usual.model, request_of(cluster));
  ASSERT_TRUE(ranked.plans.at(0).fits);
  EXPECT_GT(ranked.pruned, 0);
  EXPECT_LE(ranked.plans[0].step_s, usual.analysis->step_s);
  EXPECT_TRUE(std::ranges::is_sorted(ranked.plans, {}, &SweptPlan::step_s));
  EXPECT_EQ(solve(usual.model, with_arguments({}, to_arguments(ranked.plans[0].request))).analysis->step_s,
            ranked.plans[0].step_s);
}

TEST(Sweep, KeepsWhatIsGiven) {
  const auto model = plan_for_sample("gpt2").model;
  for (const SweptPlan& plan :
       sweep(model, request_of("devices=8 global-batch=16 stages=2 dim=batch=2"), {"zero"}).plans) {
    EXPECT_EQ(std::tuple(plan.request.stages, plan.request.zero, plan.request.graph.dims.at("batch")),
              std::tuple(2, 0, 2));
  }
  EXPECT_THAT(error_of([&] { sweep(model, {}); }), HasSubstr("--devices and --global-batch"));
}

TEST(Solve, MegatronKeepsTheShardsOfAModelWithoutAConfig) {
  const Solution solution = plan_for_sample("small_gpt.graph.json", "stages=2 devices=8 trainer=megatron");
  EXPECT_FALSE(has_errors(solution.analysis->problems));
  EXPECT_THAT(codes_of(solution), Contains("trainer-own-split"));
}

TEST(Solve, StopsWhenCancelled) {
  const std::stop_source source;
  source.request_stop();
  EXPECT_THROW(solve(std::make_shared<const Model>(chain_of(8).model), request_of("devices=16"), {source.get_token()}),
               Cancelled);
}

}  // namespace
}  // namespace stagecut::test
