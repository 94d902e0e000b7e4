#include "core/rewrite/times_table.h"
#include "core/solve/solve.h"
#include "tests/core/inputs/inputs.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kPipeDream =
    "node1 -- Input0 -- forward_compute_time=600.0, backward_compute_time=0.0, activation_size=40.0, "
    "parameter_size=0.0 -- stage_id=0\n"
    "node2 -- LSTM(4, 4) -- forward_compute_time=3.0, backward_compute_time=5.0, activation_size=[64.0; 8.0], "
    "parameter_size=400.0 -- stage_id=1\n"
    "\tnode1 -- node2";

TEST(PipeDream, ReadsTimesSizesAndStages) {
  const Graph graph = graph_from(kPipeDream);
  const Node& lstm = node_called(graph, "node2");
  EXPECT_EQ(node_called(graph, "node1").notes.measured, Measured{});
  EXPECT_EQ(lstm.notes.measured, (Measured{0.003, 0.005}));
  EXPECT_EQ(lstm.notes.label, 1);
  EXPECT_EQ(graph[lstm.outputs[0]].type.bytes(), 72);
  EXPECT_EQ(parameter_count(graph), 100);
  EXPECT_TRUE(graph.problems.empty());
}

TEST(PipeDream, NothingIsAddedToMeasuredTimes) {
  const Solution solution = solve(std::make_shared<const Model>(parse_model(kPipeDream, "")), {});
  EXPECT_EQ(solution.analysis->pieces[PieceId{1}].forward_s, 0.003);
  EXPECT_EQ(solution.analysis->pieces[PieceId{1}].backward_s, 0.005);
}

TEST(PipeDream, NamesTheLineAtFault) {
  EXPECT_THAT(refusal_of(std::string(kPipeDream) + "\n\tnode2 -- node9"), HasSubstr("line 4: the edge names 'node9'"));
  EXPECT_THAT(refusal_of(replace_all(kPipeDream, "=5.0", "=fast")), HasSubstr("line 2: backward_compute_time"));
}

std::string placement_with(std::string_view edges) {
  return fmt::format(R"({{"maxFPGAs": 2, "maxSizePerFPGA": 1000, "nodes": [
      {{"id": 1, "name": "a", "fpgaLatency": 1, "size": 10, "colorClass": 1}}, {{"id": 2, "name": "b", "fpgaLatency": 2, "colorClass": 2}},
      {{"id": 3, "name": "c", "fpgaLatency": 2, "colorClass": 3}},
      {{"id": 4, "name": "da", "fpgaLatency": 4, "size": 5, "colorClass": 1, "isBackwardNode": 1}},
      {{"id": 5, "name": "db", "fpgaLatency": 8, "colorClass": 2, "isBackwardNode": true}},
      {{"id": 6, "name": "loose", "fpgaLatency": 8, "isBackwardNode": true}}],
    "edges": [{{"sourceId": 1, "destId": 2, "cost": 250}}, {{"sourceId": 2, "destId": 3, "cost": 1}}, {{"sourceId": 5, "destId": 6, "cost": 1}}, {}]}})",
                     edges);
}

TEST(PlacementProfile, FoldsTheBackwardHalfByClass) {
  for (const std::string_view edge :
       {R"({"sourceId": 4, "destId": 5, "cost": 500})", R"({"sourceId": 5, "destId": 4, "cost": 500})"}) {
    const Model model = parse_model(placement_with(edge), "");
    const Graph graph = bind_model(model, {});
    EXPECT_EQ(graph.nodes.size(), 3);
    EXPECT_EQ(node_called(graph, "a").notes.measured, (Measured{0.001, 0.004, 15, 0.75}));
    EXPECT_EQ(node_called(graph, "b").notes.measured->backward_s, 0.016);
    EXPECT_EQ(model.hints.stages, 2);
    EXPECT_EQ(model.hints.memory_bytes, 1000);
    EXPECT_TRUE(graph.problems.empty());
  }
}

TEST(PlacementProfile, SaysWhichEdgesItLeavesOut) {
  EXPECT_THAT(graph_from(placement_with(R"({"sourceId": 3, "destId": 4, "cost": 1})")).problems.at(0).message,
              HasSubstr("1 edge: c > da"));
  EXPECT_THAT(refusal_of(placement_with(R"({"sourceId": 3, "destId": 44})")), HasSubstr("edges[3].destId"));
}

TEST(Times, AreReadAsSpreadsheetsSaveThem) {
  for (const std::string_view text :
       {"h.0,1234.5,2", "Run 7, on H100;;\n\nScope;Forward (ms);Backward (ms)\nh.0;1.234,5;2,0\n;;\n",
        "sep=,\n\"h.0\",\"1,234.5\",2 ms\n", "calls\tbwd_us\tfwd_s\tmodule\n9\t2000\t1,2345\th.0",
        "layer;fwd;bwd\n;(s);[ms]\nh.0;1,2345;2", "layer;fwd;bwd\n# warm\nh.0;1\u00A0234,5;2"}) {
    const std::vector<TimedRow> rows = parse_times(text).rows;
    ASSERT_EQ(rows.size(), 1) << text;
    EXPECT_EQ(rows[0].target, "h.0");
    EXPECT_DOUBLE_EQ(rows[0].forward_s, 1.2345) << text;
    EXPECT_DOUBLE_EQ(rows[0].backward_s, 0.002) << text;
  }
}

TEST(Times, TakeTheUnitOfAnyTitleAndRefuseAMisspeltOne) {
  EXPECT_DOUBLE_EQ(parse_times("scope,forward usec,backward secs\na,4,8").rows[0].forward_s, 4e-6);
  EXPECT_DOUBLE_EQ(parse_times("scope,forward usec,backward secs\na,4,8").rows[0].backward_s, 8);
  EXPECT_DOUBLE_EQ(parse_times("Modul;Hin (µs);Zurück (µs)\na;4;8").rows[0].backward_s, 8e-6);
  EXPECT_THAT(test::error_of([] { parse_times("scope,bakward ms,forward ms\na,8,4"); }),
              HasSubstr("did you mean 'backward'"));
}

TEST(Times, TellThousandsFromDecimalsByTheRestOfTheFile) {
  EXPECT_DOUBLE_EQ(parse_times("a;1.234;2,5").rows[0].forward_s, 1.234);
  EXPECT_DOUBLE_EQ(parse_times("a;1,234;2.5").rows[0].forward_s, 1.234);
  EXPECT_DOUBLE_EQ(parse_times("a;1,234;2,5").rows[0].forward_s, 0.001234);
  EXPECT_DOUBLE_EQ(parse_times("a;1.234;2").rows[0].forward_s, 0.001234);
}

TEST(Times, AreSharedOutWithinAScope) {
  const Graph graph = graph_from(
      small_llama(3), {.times = {"t.csv", "model.layers.1.mlp,6,12\nmodel.layers.*,10,20\nmodel.layers.2,30,60"}});
  const auto forward_ms = [&](const std::string& scope) {
    double total = 0;
    for (const NodeId node : match_nodes(graph, scope)) total += 1e3 * graph[node].notes.measured->forward_s;
    return total;
  };
  EXPECT_NEAR(forward_ms("model.layers.0"), 10, 1e-9);
  EXPECT_NEAR(forward_ms("model.layers.1"), 10, 1e-9);
  EXPECT_NEAR(forward_ms("model.layers.1.mlp"), 6, 1e-9);
  EXPECT_NEAR(forward_ms("model.layers.2"), 30, 1e-9);
  EXPECT_FALSE(node_called(graph, "lm_head").notes.measured);
}

TEST(Times, NameTheRowAtFault) {
  const auto refusal = [](const std::string& text) { return refusal_of(small_llama(1), {.times = {"t.csv", text}}); };
  EXPECT_THAT(refusal("lm_head,1,2\nlm_haed,1,2"), HasSubstr("t.csv: row 2: no node or scope is called 'lm_haed'"));
  EXPECT_THAT(refusal("lm_head,1,-2"), HasSubstr("'-2' is not a backward time"));
  EXPECT_THAT(refusal("lm_head,1,5,2,5"), HasSubstr("decimal commas"));
  EXPECT_THAT(refusal("lm_head,,2"), HasSubstr("no forward time"));
  EXPECT_THAT(refusal("only a title"), HasSubstr("no times"));
}

}  // namespace
}  // namespace stagecut::test
