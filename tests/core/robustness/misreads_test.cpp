// Input that could be read in more than one way gives the right result, or a message that names the cause.
#include <fcntl.h>

#include "core/base/descriptor.h"
#include "core/base/json.h"
#include "core/read/read.h"
#include "core/rewrite/times_table.h"
#include "core/write/export.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

TEST(Misreads, ATimesTableIsReadByItsTypicalTimes) {
  for (const char* table : {"scope,forward_mem_mb,forward_ms,backward_ms\na,500,4,8",
                            "scope,forward std ms,forward mean ms,bwd std,bwd avg\na,0.1,4,0.1,8",
                            "scope,forward calls,forward max,forward,backward\na,12,9,4,8", "a,4,8\na,4,8"}) {
    const TimedRow row = parse_times(table).rows.at(0);
    EXPECT_EQ(std::pair(row.forward_s, row.backward_s), std::pair(0.004, 0.008)) << table;
  }
  EXPECT_THAT(error_of([] { parse_times("scope,forward_mem_mb,backward_ms\na,500,8"); }), HasSubstr("forward_mem_mb"));
  for (const auto& [table, cause] : {std::pair{"scope,forward gpu,forward cpu,backward\na,1,2,3", "not 'forward cpu'"},
                                     {"scope,fwd_stdv,bwd\na,1,2", "'fwd_stdv' is taken"},
                                     {"scope,mean,median\na,1,2", "'mean' is taken"},
                                     {"h.1,,\nh.2,4,8", "keeps its estimate"},
                                     {"a,4,8\na,40,80", "different times for 'a'"},
                                     {"a,n/a,n/a\nb,4,8", "'n/a'"}})
    EXPECT_THAT(parse_times(table).doubts, testing::ElementsAre(HasSubstr(cause)));
}

TEST(Misreads, AKeyMayBeRepeatedOnlyWithItsValueOrAsAComment) {
  EXPECT_THAT(error_of([] { Field::parse("{\"a\": [{\"stages\": 4,\n \"b\": {\"c\": 1}, \"stages\": 2}]}"); }),
              HasSubstr("line 2: the key 'stages' is written twice"));
  EXPECT_EQ(Field::parse(R"({"a": [1, 2], "_": "x:", "_": "y", "b": {"a": 3}, /* "a": 4 */ "a": [1, 2],})")
                .at("a")
                .integers(),
            (Ints{1, 2}));
  EXPECT_THAT(error_of([] { Field::parse(R"({"version": 0})").check_format("stagecut-plan", 1); }),
              HasSubstr("start at 1"));
}

Solution plan_of_one(const std::string& op, const std::string& attrs) {
  return plan_for(parse_model(fmt::format(R"({{"inputs": [{{"name": "x", "shape": [1, 3, 32, 16]}}],
      "parameters": [{{"name": "w", "shape": [8, 3, 3, 3]}}],
      "nodes": [{{"name": "n", "op": "{}", "inputs": ["x"{}], "attrs": {{{}}}}}]}})",
                                          op, op == "Conv" ? R"(, "w")" : "", attrs),
                              "one"));
}

TEST(Misreads, PyTorchsAttributesAreObeyedAndOthersAreNamed) {
  for (const auto& [op, attrs, shape] : {std::tuple{"Conv", R"("padding": [1, 0])", Shape{1, 8, 32, 14}},
                                         {"Conv", R"("padding": "same")", Shape{1, 8, 32, 16}},
                                         {"Transpose", R"("dims": [0, 2, 1, 3])", Shape{1, 32, 3, 16}},
                                         {"Flatten", R"("start_dim": 2)", Shape{1, 3, 512}},
                                         {"LeakyRelu", R"("alpha": 0.1)", Shape{1, 3, 32, 16}}}) {
    const Solution solution = plan_of_one(op, attrs);
    EXPECT_EQ((*solution.graph)[solution.graph->nodes.back().outputs[0]].type.shape, shape) << attrs;
    EXPECT_EQ(message_of(solution, "unknown-attribute"), "") << attrs;
  }
  EXPECT_THAT(message_of(plan_of_one("Relu", R"("strides": [2, 2])"), "unknown-attribute"), HasSubstr("'strides'"));
  EXPECT_EQ(message_of(plan_of_one("Conv", R"("kernel_size": 3, "out_channel": 8, "mode": 1)"), "unknown-attribute"),
            "");
  EXPECT_THAT(message_of(plan_of_one("Conv", R"("kernel_size": 5)"), "unknown-attribute"), HasSubstr("'kernel_size'"));
  EXPECT_THAT(message_of(plan_of_one("Softmax", R"("dim": 1)"), "unknown-attribute"), HasSubstr("mean 'axis'"));
}

TEST(Misreads, TwoKeysForOneSizeThatDifferAreNamed) {
  const Model model = parse_model(R"({"model_type": "llama", "hidden_size": 1024, "dim": 8192})", "two");
  EXPECT_THAT(model.problems, testing::Contains(testing::Field(&Problem::message, HasSubstr("dim=8192 is not"))));
}

TEST(Misreads, AnOpenStreamIsWrittenOnAndNotReplaced) {
  const Scratch scratch;
  const Path log = scratch.write("log.txt", "kept\n");
  const Descriptor appending(open(log.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  write_file(fmt::format("/dev/fd/{}", appending.get()), "added\n");
  EXPECT_EQ(read_text(log), "kept\nadded\n");
}

TEST(Misreads, ExportsOfOddNamesReadBack) {
  Sketch sketch;
  std::string x = sketch.input("x", {8, 64});
  for (const char* scope : {"plain", "a]]b", "c\x01\td", "e\nf\"g\\"}) x = sketch.linear(std::string(scope) + ".mm", x);
  const Solution solution = plan_for(sketch.model, "stages=4");
  const Scratch scratch;
  for (const char* kind : {"pytorch", "mindspore"}) {
    const Path file = scratch.write(kind, export_plan(solution, find_export_format(kind)).text);
    EXPECT_EQ(plan_for(sketch.model, "labels=" + file.string()).plan.cut.pieces, solution.plan.cut.pieces) << kind;
  }
}

}  // namespace
}  // namespace stagecut::test
