// Input that could be read in more than one way gives the right result, or a message that names the cause.
#include <fcntl.h>

#include "core/base/descriptor.h"
#include "core/base/json.h"
#include "core/learn/board_file.h"
#include "core/read/read.h"
#include "core/rewrite/times_table.h"
#include "core/solve/plan_file.h"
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

TEST(Misreads, ATimesTableTakesItsUnitFromWhereverItIsSaid) {
  for (const char* table :
       {"scope,forward,backward,unit\na,4000,8000,us", "Times in seconds\nscope,forward,backward\na,0.004,0.008",
        "# unit: us\na,4000,8000", "# times (s)\na,0.004,0.008", "Measured in second run\na,4,8",
        "name,units,forward,backward\na,768,4,8", "scope,forward (s),backward\na,0.004,0.008",
        "scope,forward per micro-batch,backward per micro-batch\na,4,8"}) {
    const TimedRow row = parse_times(table).rows.at(0);
    EXPECT_DOUBLE_EQ(row.forward_s, 0.004) << table;
    EXPECT_DOUBLE_EQ(row.backward_s, 0.008) << table;
  }
  EXPECT_THAT(parse_times("scope,forward,backward,wgrad_ms\na,4,4,4").doubts,
              testing::ElementsAre(HasSubstr("'wgrad_ms' is not used")));
}

TEST(Misreads, MemoryInMebibytesWithoutItsUnitIsNamed) {
  const auto warning = [](const std::string& memory) {
    return message_of(plan_for_sample("gpt2", "stages=2 memory=" + memory), "odd-hardware");
  };
  EXPECT_THAT(warning("81920"), HasSubstr("--memory 81920MiB"));
  EXPECT_THAT(warning("80GiB,40960"), HasSubstr("--memory 40960MiB"));
  EXPECT_EQ(warning("81920MiB"), "");
  EXPECT_EQ(warning("85899345920"), "");
  EXPECT_EQ(message_of(plan_for(chain_of(2, 8).model, "stages=2 memory=81920"), "odd-hardware"), "");
}

TEST(Misreads, HardwareInBytesIsNamed) {
  const Scratch scratch;
  const Path file = scratch.write("lab.json", R"({"tflops": 312, "memory_gib": 85899345920, "memory_gb_s": 2000,
      "intra_node_gb_s": 300, "inter_node_gb_s": 25})");
  EXPECT_THAT(message_of(plan_for_sample("gpt2", "hardware=" + file.string()), "odd-hardware"),
              HasSubstr("memory_gib"));
}

TEST(Misreads, AFileMayNotStateOneThingInTwoWays) {
  const auto refusal = [](std::string_view options) {
    return error_of([&] { parse_plan_file(fmt::format(R"({{"model": "m", "options": {{{}}}}})", options), {}); });
  };
  EXPECT_THAT(refusal(R"("global-batch": 64, "micro-batches": 4)"), HasSubstr("in two ways"));
  EXPECT_THAT(refusal(R"("micro_batches": 8, "micro-batches": 4)"), HasSubstr("written twice"));
  EXPECT_THAT(error_of([] { parse_board(R"({"options": {"stages": 4, "order": ["0F0,0B0", "1F0,1B0"]}})"); }),
              HasSubstr("stages is 4, but the order has 2"));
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
  EXPECT_THAT(error_of([] { plan_of_one("Conv", R"("strides": 2.5)"); }), HasSubstr("whole numbers"));
  EXPECT_THAT(error_of([] { plan_of_one("Conv", R"("pad_mode": "sme")"); }), HasSubstr("'sme' is none"));
}

TEST(Misreads, KeysOfAConfigThatAreNotObeyedAreNamed) {
  for (const auto& [keys, cause] : {std::pair{R"("hidden_size": 1024, "dim": 8192)", "dim=8192 is not"},
                                    {R"("hidden_size": "1024", "dim": "8192")", "dim=8192 is not"},
                                    {R"("intermediate_size": [4096, 65536])", "different sizes"},
                                    {R"("intermediate_size": 0)", "intermediate_size is 0"},
                                    {R"("num_key_value_head": 8)", "meant for num_key_value_heads"},
                                    {R"("num_local_experts": 8)", "the model is dense"}}) {
    const Model model = parse_model(fmt::format(R"({{"model_type": "llama", {}}})", keys), "llama");
    EXPECT_THAT(model.problems,
                testing::Contains(testing::AllOf(testing::Field(&Problem::message, HasSubstr(cause)),
                                                 testing::Field(&Problem::severity, Severity::Warning))));
  }
}

TEST(Misreads, ALinkToAFileThatIsNotThereYetStaysALink) {
  const Scratch scratch;
  std::filesystem::create_symlink("target.txt", scratch / "link.txt");
  write_file(scratch / "link.txt", "text");
  EXPECT_EQ(read_text(scratch / "target.txt"), "text");
  EXPECT_TRUE(std::filesystem::is_symlink(scratch / "link.txt"));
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
