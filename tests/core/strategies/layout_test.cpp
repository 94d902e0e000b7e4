#include "core/base/lists.h"
#include "core/sharding/redistribute.h"
#include "core/solve/explain.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

// The expected layouts, groups and primitives are those that MindSpore 1.5's own tests assert.
namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Solution pinned(const std::string& op, const std::vector<Shape>& shapes, int devices, const std::string& pin,
                const Attrs& attrs = {}, const std::string& result_pin = "") {
  Sketch sketch;
  sketch.op("op", op,
            mapped(indices(length(shapes)), [&](int i) { return sketch.input(fmt::format("in{}", i), shapes[i]); }),
            attrs);
  sketch.notes() = {.pin = pin, .result_pin = result_pin};
  return plan_for(sketch.model, fmt::format("stages=1 devices={}", devices));
}

/// "matrix input maps -> output maps collectives".
std::string layout_line(const Solution& solution) {
  const StrategyView view = view_strategy(solution, NodeId{0});
  const auto maps = [](const std::vector<TensorMap>& list) {
    return tuples_text(mapped(list, [](const TensorMap& map) {
      return mapped(map, [](const MapEntry& entry) { return entry.axes.back(); });
    }));
  };
  return fmt::format("{} {} -> {} {}", tuples_text({view.notation.device_matrix}), maps(view.notation.input_maps),
                     maps(view.notation.output_maps), join(view.forward_comm, " "));
}

/// The primitives that MindSpore would insert. Its AllGather only stacks along dimension 0, so any other needs a Split
/// and a Concat.
std::vector<std::string> mindspore_primitives(const Shape& shape, const Layout& from, const Moves& moves) {
  const UnifiedView view = unified_view(shape, from, moves);
  std::vector<std::string> names;
  if (view.reshaped) names.emplace_back("Reshape");
  for (int i = 0; i < length(moves); ++i) {
    names.emplace_back(moves[i].motion == Motion::Slice ? "StridedSlice" : name_of(moves[i].motion));
    if (moves[i].motion == Motion::AllGather && !view.on_first_dim[i]) names.insert(names.end(), {"Split", "Concat"});
  }
  if (view.reshaped) names.emplace_back("Reshape");
  return names;
}

Strings primitives(const Shape& shape, const Ints& from_matrix, const Ints& from_map, const Ints& to_matrix,
                   const Ints& to_map, bool all_to_all = false) {
  const auto layout = [&](const Ints& matrix, const Ints& map) {
    return layout_from_map(shape, matrix, mapped(map, [](int64_t axis) { return Ints{axis}; }));
  };
  const Layout from = layout(from_matrix, from_map);
  return mindspore_primitives(shape, from, redistribute(from, layout(to_matrix, to_map), all_to_all));
}

TEST(Layouts, FollowFromTuples) {
  EXPECT_EQ(layout_line(pinned("MatMul", {{8, 16}, {16, 32}}, 8, "((2,4),(4,1))")),
            "((2,4,1),) ((2,1),(1,0)) -> ((2,0),) AllReduce");
  EXPECT_EQ(layout_line(pinned("Relu", {{8, 8}}, 32, "((4,1),)")), "((4,1,8),) ((2,1),) -> ((2,1),) ");
  EXPECT_EQ(layout_line(pinned("Gather", {{64, 64}, {64, 64}}, 8, "((8,1),(1,1))")),
            "((8,1),) ((1,0),(-1,-1)) -> ((1,-1,0),) ReduceScatter");
  EXPECT_EQ(layout_line(pinned("Gather", {{64, 64}, {2, 64}}, 8, "((4,1),(2,1))")),
            "((2,4),) ((0,-1),(1,-1)) -> ((1,-1,-1),) AllReduce");
  EXPECT_EQ(layout_line(pinned("OneHot", {{64}}, 8, "((1,8),)", {{"axis", Ints{0}}, {"depth", Ints{10}}})),
            "((8,1),) ((1,),) -> ((0,1),) ");
}

TEST(Layouts, GiveSlicesMirrorsTheLossDivisorAndWords) {
  const Solution solution =
      pinned("MatMul", {{8, 16}, {16, 32}}, 8, R"({"device_matrix": [2, 4], "input_tensor_maps": [[1, 0], [0, -1]]})");
  const StrategyView view = view_strategy(solution, NodeId{0});
  EXPECT_THAT(view.input_slices, ElementsAre(Shape{4, 4}, Shape{4, 32}));
  EXPECT_THAT(view.mirror_inputs, ElementsAre(false, true));
  EXPECT_EQ(view.loss_divisor, 4);
  EXPECT_EQ(
      strategy_words(solution, NodeId{0}),
      "Rows split 2 ways and inner dimension split 4 ways; partial sums are added across ranks 0-3 and like groups.");
}

TEST(Layouts, AnOutputStrategyScatters) {
  const StrategyView view =
      view_strategy(pinned("MatMul", {{8, 16}, {16, 32}}, 8, "((2,4),(4,1))", {}, "((8,1),)"), NodeId{0});
  EXPECT_THAT(view.forward_comm, ElementsAre("ReduceScatter"));
  EXPECT_THAT(view.output_slices, ElementsAre(Shape{1, 32}));
}

TEST(Layouts, ABadStrategyNamesTheDimensionAndWhatWouldWork) {
  const auto why = [](auto&&... arguments) { return message_of(pinned(arguments...), "bad-strategy"); };
  using Shapes = std::vector<Shape>;
  EXPECT_THAT(why("MatMul", Shapes{{8, 8}, {8, 25}}, 10, "((1,1),(1,2))"),
              HasSubstr("dimension 1 of input 1 [8,25] has extent 25, which cannot be split 2 ways; on 10 shards, 1 or "
                        "5 would work"));
  EXPECT_THAT(why("MatMul", Shapes{{8, 8}, {8, 8}}, 8, "((1,2),(4,1))"), HasSubstr("they must agree"));
  EXPECT_THAT(why("Softmax", Shapes{{8, 8}}, 8, "((1,2),)"), HasSubstr("cannot split dimension 1"));
  EXPECT_THAT(why("Concat", Shapes{{8, 8}, {8, 8}}, 8, "((2,1),(2,1))"), HasSubstr("cannot split the axis"));
  EXPECT_THAT(why("Relu", Shapes{{8, 8}}, 8, "((4,4),)"), HasSubstr("16 parts"));
}

TEST(Layouts, RankGroups) {
  const auto groups = [](const Ints& matrix, int rank) {
    return mapped(axes_of(matrix), [&](const Axis& axis) { return as_ranges(group_along(std::array{axis}, rank)); });
  };
  EXPECT_THAT(groups({2, 2, 3}, 5), ElementsAre("5, 11", "2, 5", "3-5"));
  EXPECT_THAT(groups({2, 1, 4, 2}, 5), ElementsAre("5, 13", "5", "1, 3, 5, 7", "4-5"));
  EXPECT_THAT(groups({3, 4, 2, 3, 2}, 5), ElementsAre("5, 53, 101", "5, 17, 29, 41", "5, 11", "1, 3, 5", "4-5"));
  EXPECT_THAT(group_along(replica_axes(layout_from_map({8, 8}, {4, 2}, {{-1}, {0}}), 8), 6), ElementsAre(0, 2, 4, 6));
}

TEST(Redistribution, TakesMindSporesSteps) {
  EXPECT_THAT(primitives({512, 1024}, {2, 4, 2}, {2, 0}, {4, 2, 2}, {2, 1}),
              ElementsAre("Reshape", "StridedSlice", "AllGather", "Split", "Concat", "StridedSlice", "Reshape"));
  EXPECT_THAT(primitives({512, 1024}, {16, 1, 1}, {2, 0}, {1, 16, 1}, {2, 1}),
              ElementsAre("AllGather", "StridedSlice"));
  EXPECT_THAT(primitives({512, 1024}, {16, 1, 1}, {2, 0}, {1, 16, 1}, {2, 1}, true), ElementsAre("AllToAll"));
  EXPECT_THAT(primitives({16, 16}, {2, 4, 1}, {2, 0}, {2, 4}, {1, 0}), ElementsAre("StridedSlice"));
  EXPECT_THAT(primitives({64, 64}, {2, 4}, {1, 0}, {2, 4}, {1, -1}), ElementsAre("AllGather", "Split", "Concat"));
  EXPECT_THAT(primitives({64, 64}, {2, 4}, {1, 0}, {2, 4}, {0, 1}),
              ElementsAre("AllGather", "AllGather", "Split", "Concat", "StridedSlice", "StridedSlice"));
}

TEST(Redistribution, AReshapeThatKeepsTheSplitNeedsNoCommunication) {
  Sketch sketch;
  sketch.op("from", "Relu", {sketch.input("x", {128, 64, 1, 1})});
  sketch.op("to", "Relu", {sketch.op("view", "Reshape", {"from"}, {{"shape", Ints{128, 64}}})});
  const Solution solution = plan_for(sketch.model, "stages=1 devices=8 pin=from=((8,1,1,1),) pin=to=((8,1),)");
  EXPECT_TRUE(solution.costs->flow.redistributions.empty());
  EXPECT_THAT(view_strategy(solution, NodeId{1}).output_slices, ElementsAre(Shape{16, 64}));
}

}  // namespace
}  // namespace stagecut::test
