// A launch that could be read in more than one way gives the right plan, or a warning that names the cause.
#include "tests/core/launches/launches.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kBareBridge =
    "train:\n  micro_batch_size: 1\n  global_batch_size: 8\nmodel:\n  pipeline_model_parallel_size: 2\n  seq_length: "
    "64\n";
constexpr std::string_view kBareTitan = "[training]\nseq_len = 64\n[parallelism]\npipeline_parallel_degree = 2\n";
constexpr std::string_view kBareMindFormers = "parallel_config:\n  pipeline_stage: 2\n  micro_batch_num: 4\n";

std::string warnings_of(const Solution& solution) {
  std::string text;
  for (const Problem& problem : solution.analysis->problems) {
    if (problem.severity == Severity::Warning) text += problem.message + '\n';
  }
  return text;
}

std::string deepspeed(std::string_view more) {
  return fmt::format(R"({{"train_batch_size": 8, "train_micro_batch_size_per_gpu": 1, {}}})", more);
}

std::string log_of(int sequence) {
  return fmt::format(
      "---- arguments ----\n  pipeline_model_parallel_size ..... 2\n  seq_length ..... {}\n"
      "---- end of arguments ----\ntraining\n",
      sequence);
}

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_F(Launches, ASettingThatIsStatedTwiceIsNamed) {
  const std::string bridge(kBareBridge);
  for (const auto& [text, cause] :
       Cases{{bridge + "  seq_length: 32\n", "model.seq_length is written on line 6 and again on line 7"},
             {bridge + "dataset:\n  seq_length: 32\n",
              "dataset.seq_length 32 on line 8 is used, and its model.seq_length 64"},
             {bridge + "  num_experts: 1\n  num_moe_experts: 8\n", "its model.num_experts 1 on line 7 is not"},
             {bridge + "train:\n  global_batch_size: 4\n", "train is written on line 1 and again on line 7"},
             {bridge + "---\nmodel:\n  seq_length: 32\n", "Another YAML document starts on line 8"},
             {log_of(64) + log_of(32), "several runs"}})
    EXPECT_THAT(warnings_of(beside_llama(text)), HasSubstr(cause)) << text;
  EXPECT_EQ(beside_llama(log_of(64) + log_of(32)).graph->dims.at("sequence"), 32);
  for (const std::string& agreeing :
       {bridge + "  seq_length: 64\ndataset:\n  seq_length: 64\n", megatron_script("--seq-length 64")})
    EXPECT_THAT(warnings_of(beside_llama(agreeing)), testing::Not(testing::ContainsRegex("again on|is used, and")));
}

TEST_F(Launches, AValueThatIsNoneOfASettingsChoicesIsNamed) {
  for (const auto& [text, cause] : Cases{
           {megatron_script("--attention-backend unfussed"), "unfussed on line 3: that is none of auto"},
           {megatron_script("--recompute-granularity full --recompute-method blok"), "none of uniform and block"},
           {megatron_script("--normalization RMSNrom"), "RMSNrom on line 3: that is none"},
           {megatron_script("--exp-avg-dtype fp23"), "fp23 on line 3: that is none"},
           {std::string(kBareBridge) + "mixed_precision: fp32\n", "fp32 on line 7: that is none"},
           {std::string(kBareTitan) + "fsdp_reshard_after_forward = 'allways'\n", "none of default, always and never"},
           {std::string(kBareMindFormers) + "  optimizer_level: level4\n", "none of level1"},
           {deepspeed(R"("zero_optimization": {"offload_optimizer": {"device": "cpuu"}})"),
            "none of none, cpu and nvme"}})
    EXPECT_THAT(warnings_of(beside_llama(text)), HasSubstr(cause)) << text;
  EXPECT_THAT(
      error_of([&] { beside_llama(std::string(kBareMindFormers) + "recompute_config:\n  recompute: Flase\n"); }),
      HasSubstr("must be true or false"));
}

TEST_F(Launches, AMisspeltKeyIsNeverCalledHarmless) {
  for (const auto& [text, meant] :
       Cases{{megatron_script("--moe-router-top-k 4"), "moe_router_topk"},
             {megatron_script("--hiden-dropout 0"), "hidden_dropout"},
             {deepspeed(R"("bf16": {"enable": true})"), "bf16.enabled"},
             {deepspeed(R"("zero_optimization": {"stgae": 1})"), "zero_optimization.stage"},
             {std::string(kBareTitan) + "[model]\nconverter = ['float8']\n", "model.converters"},
             {std::string(kBareMindFormers) + "parallel:\n  enable_paralel_optimizer: True\n",
              "enable_parallel_optimizer"}})
    EXPECT_THAT(message_of(beside_llama(text), "launch-unknown-setting"), HasSubstr("meant for " + meant)) << text;
}

TEST_F(Launches, SpellingsThatAParserRefusesAreNamed) {
  for (const auto& [text, cause] :
       Cases{{megatron_script("--fp16"), "--bf16 beside --fp16"},
             {megatron_script("--use_distributed_optimizer"), "spelt with hyphens"},
             {megatron_script("--sequence-parallel true"), "a value after --sequence-parallel"},
             {megatron_script("--encoder-seq-length 16"), "beside --encoder-seq-length"},
             {megatron_script("--normalization RMSnorm"), "not spelt RMSNorm"},
             {deepspeed(R"("bf16": {"enabled": true}, "fp16": {"enabled": true})"), "bf16 beside fp16"},
             {"[paralelism]\ntensor_parallel_degree = 2\n", "the section [paralelism]"}})
    EXPECT_THAT(message_of(beside_llama(text), "launch-refused"), HasSubstr(cause)) << text;
}

TEST_F(Launches, ASizeThatFollowsFromOthersIsWorkedOut) {
  const Solution plan =
      beside_llama(R"({"train_batch_size": 256, "gradient_accumulation_steps": 4})", {{"replicas", "2"}});
  EXPECT_EQ(plan.graph->micro_batch_size, 32);
  EXPECT_EQ(plan.plan.setup.micro_batches, 4);

  const std::string script = replace_all(megatron_script(""), "--seq-length", "--encoder-seq-length");
  EXPECT_EQ(opened(script).graph->dims.at("sequence"), 32);
  EXPECT_THAT(written_back(opened(script, {{"dim", "sequence=16"}})).text,
              testing::AllOf(HasSubstr("--encoder-seq-length 16"), testing::Not(HasSubstr("--seq-length"))));
}

}  // namespace
}  // namespace stagecut::test
