#include <map>

#include "core/base/lists.h"
#include "core/cut/edit.h"
#include "core/program/listing.h"
#include "core/read/read.h"
#include "core/solve/explain.h"
#include "tests/support/dice.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Strings transfers_in(const Solution& solution) {
  return mapped(solution.analysis->transfers, [&](const Transfer& t) {
    return fmt::format("{} {}>{}", (*solution.graph)[t.tensor].name, t.from_piece, t.to_piece);
  });
}

TEST(Program, ExpertsSpreadOverReplicasGetTheTokensOfAll) {
  const Solution solution = plan_for(parse_model(R"({"model_type": "mixtral", "num_hidden_layers": 1})", ""),
                                     "stages=1 replicas=4 expert-parallel=4 dim=sequence=64");
  Strings routed;
  for (const ListedStep& step :
       list_program(solution.plan.setup, *solution.costs, *solution.analysis, RankId{0}).forward) {
    if (step.op == "Dispatch" || step.op == "AllToAll" || step.name.find("experts") != std::string::npos)
      routed.push_back(step.op + shape_text(step.result));
  }
  EXPECT_THAT(routed,
              ElementsAre("Dispatch[8,16,4096]", "AllToAll[2,64,4096]", "MatMul[2,64,14336]", "Silu[2,64,14336]",
                          "MatMul[2,64,14336]", "Mul[2,64,14336]", "MatMul[2,64,4096]", "AllToAll[8,16,4096]"));
}

/// a -> b -> c -> d, where d also reads a, and c shares a's weight.
Sketch with_skip() {
  Sketch sketch;
  sketch.linear("b", sketch.linear("a", sketch.input("x", {64, 64})));
  sketch.op("d", "Add", {sketch.op("c", "MatMul", {"b", "a.w"}), "a"});
  sketch.weight("unused", {4});
  return sketch;
}

TEST(Pipeline, ASkipGoesStraightToItsUserAndASharedWeightComesFromTheLowestStage) {
  const Solution solution = plan_for(with_skip().model, "assign=a=0 assign=b=1 assign=c=2");
  EXPECT_THAT(transfers_in(solution), ElementsAre("a 0>1", "a.w 0>2", "a 0>2", "b 1>2"));
  EXPECT_THAT(codes_of(solution), testing::IsSupersetOf({"skips-stages", "shared-parameter"}));
  EXPECT_EQ(solution.analysis->stages[StageId{0}].parameters.size(), 1);
  EXPECT_EQ(why_here(solution, solution.graph->find_node("d")), "Inherited: it follows c on stage 2, by c → d.");
}

TEST(Pipeline, ANodeWithNoLabelledAncestorRunsWhereItIsUsed) {
  const Solution solution = plan_for(with_skip().model, "assign=b=0 assign=d=1");
  EXPECT_THAT(pieces_of(solution, "a"), ElementsAre(0, 1));
  EXPECT_THAT(why_here(solution, solution.graph->find_node("a")), HasSubstr("Copied"));
}

TEST(Pipeline, TheInnermostLabelWinsWhateverTheOrder) {
  EXPECT_THAT(layers_per_piece(plan_for(chain_of(4).model, "assign=layers.3=1 assign=layers=0")), ElementsAre(3, 1));
  EXPECT_THAT(error_of([] { plan_for(chain_of(4).model, "assign=layer.3=1"); }), HasSubstr("did you mean 'layers.3'"));
}

TEST(Pipeline, BadPlansAreAnalysedAndNameTheirNodesAndNumbers) {
  const Solution solution = plan_for(with_skip().model, "stages=3 micro-batches=2 assign=a=0 assign=b=1 assign=c=0");
  EXPECT_THAT(message_of(solution, "backward-edge"),
              HasSubstr("c on stage 0 needs the result of b on the later stage 1"));
  EXPECT_THAT(message_of(solution, "empty-stage"), HasSubstr("stage 2"));
  EXPECT_THAT(message_of(solution, "few-micro-batches"), HasSubstr("2 micro-batches on 3 stages"));
  EXPECT_GT(solution.analysis->step_s, 0);
}

TEST(Pipeline, LayerCountsMustAddUp) {
  EXPECT_THAT(layers_per_piece(plan_for(chain_of(6).model, "layers=1,3,2")), ElementsAre(1, 3, 2));
  EXPECT_THAT(error_of([] { plan_for(chain_of(30).model, "layers=7,7,7,7"); }),
              HasSubstr("holds 28 layers, but the model has 30: layers.28-29 would be dropped"));
}

TEST(Pipeline, ChunksPutPieceIOnStageIModStages) {
  const Solution solution = plan_for(chain_of(8).model, "stages=2 chunks=2 global-batch=256");
  EXPECT_THAT(indices_of(solution.analysis->stages[StageId{1}].pieces), ElementsAre(1, 3));
  EXPECT_EQ(solution.plan.setup.micro_batches, 4);
  EXPECT_THAT(error_of([] { plan_for(chain_of(8).model, "global-batch=100"); }), HasSubstr("100 is not a multiple"));
}

TEST(Pipeline, SlicesOverFourGibibytesKeepTheirSize) {
  const Solution solution = plan_for(chain_of(2, 1 << 17).model, "layers=1,1");
  EXPECT_EQ(solution.analysis->transfers.at(0).bytes, 0x1p36);
}

void expect_every_receive_has_one_send(const Solution& solution) {
  std::map<std::array<int, 3>, int> sends;
  std::map<std::array<int, 3>, int> receives;
  for (const RankId rank : ids<RankId>(solution.plan.setup.devices())) {
    const Listing listing = list_program(solution.plan.setup, *solution.costs, *solution.analysis, rank);
    for (const auto* steps : {&listing.forward, &listing.backward}) {
      for (const ListedStep& step : *steps) {
        if (step.op == "Send") ++sends[{rank.index, step.peer.index, step.tag}];
        if (step.op == "Receive") EXPECT_EQ((++receives[{step.peer.index, rank.index, step.tag}]), 1);
      }
    }
  }
  EXPECT_EQ(sends, receives);
}

TEST(Pipeline, AfterAnyMovesEveryEdgeGoesForwardAndEveryReceiveHasOneSend) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int stages = dice.between(2, 4);
    const Solution start = plan_for(random_dag(dice, 15, 8).model, fmt::format("stages={} granularity=op", stages));
    Solution solution = start;
    for (int move = 0; move < 5; ++move) {
      const NodeId node{dice.between(0, solution.graph->nodes.size() - 1)};
      solution = with_cut(solution, move_to_piece(*solution.graph, solution.plan.cut, std::array{node},
                                                  PieceId{dice.between(0, stages - 1)}));
      EXPECT_TRUE(std::ranges::none_of(solution.analysis->transfers, &Transfer::goes_back));
      expect_every_receive_has_one_send(solution);
    }
    const Solution undone = with_cut(solution, start.plan.cut);
    EXPECT_EQ(undone.analysis->step_s, start.analysis->step_s);
    EXPECT_EQ(transfers_in(undone), transfers_in(start));
  }
}

}  // namespace
}  // namespace stagecut::test
