// A frozen layer has no gradients, but a trainer must place it like any other.
#include <nlohmann/json.hpp>

#include "core/write/export.h"
#include "tests/core/inputs/inputs.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Export exported_as(std::string_view kind, const Solution& solution) {
  return export_plan(solution, find_export_format(kind));
}

/// The model as a graph file in which the parameters are frozen that have one of `parts` in their names.
Model with_frozen(std::string_view model, const Strings& parts) {
  auto file = nlohmann::json::parse(exported_as("graph", plan_for(parse_model(model, "test"), "stages=1")).text);
  for (auto& parameter : file["parameters"]) {
    const std::string name = parameter["name"];
    parameter["trainable"] =
        std::ranges::none_of(parts, [&](const std::string& part) { return name.find(part) != std::string::npos; });
  }
  for (auto& node : file["nodes"]) node.erase("piece");
  return parse_model(file.dump(), "test");
}

Solution frozen_llama(const Strings& parts, std::string_view options = "layers=2,6") {
  return plan_for(with_frozen(small_llama(8), parts), options);
}

/// Without the opening comment, whose step time and memory do depend on what is frozen.
std::string settings_in(const Export& exported) {
  return exported.text.substr(std::min(exported.text.find("\n\n"), exported.text.size()));
}

/// What each kind writes for two layers on the first stage and six on the second.
void expect_two_and_six(std::string_view kind, const Solution& solution) {
  const std::map<std::string_view, Strings> wanted = {
      {"megatron", {R"("Ett|t*6L")", "--bf16"}},
      {"deepspeed", {"self.parts = [0, 3, 10]", R"("bf16": {"enabled": True})"}},
      {"pytorch", {"split_spec = {\n    \"model.layers.2\": SplitPoint.BEGINNING,\n}"}},
      {"torchtitan", {R"(["tok_embeddings", "layers.0", "layers.1"],)", R"("layers.7", "norm", "output"],)"}},
      {"mindspore", {R"(embed_tokens": 0)", R"(layers.0": 0)", R"(layers.1": 0)", R"(layers.2": 1)", R"(lm_head": 1)"}},
      {"mindformers", {"offset: [-2, 2]"}}};
  const Export exported = exported_as(kind, solution);
  EXPECT_TRUE(exported.obstacles.empty()) << kind << ": " << exported.obstacles[0].message;
  for (const std::string& text : wanted.at(kind)) EXPECT_THAT(exported.text, HasSubstr(text));
  EXPECT_EQ(settings_in(exported), settings_in(exported_as(kind, frozen_llama({}))));
}

TEST(FrozenLayers, KeepTheirPlaceInEveryExport) {
  for (const Strings& parts : std::vector<Strings>{{"embed", "layers.0."},
                                                   {"layers.1.", "layers.2.", "layers.3."},
                                                   {"layers.6.", "layers.7.", "model.norm", "lm_head"}}) {
    SCOPED_TRACE(join(parts, " "));
    const Solution solution = frozen_llama(parts);
    for (const std::string_view kind : {"megatron", "deepspeed", "pytorch", "torchtitan", "mindspore", "mindformers"})
      expect_two_and_six(kind, solution);
  }
}

TEST(FrozenLayers, MayFillTheFirstStageExceptInMindSpore) {
  const Strings first_half = {"embed", "layers.0.", "layers.1.", "layers.2.", "layers.3."};
  const Strings everything = {""};
  for (const Strings& parts : {first_half, everything}) {
    SCOPED_TRACE(join(parts, " "));
    const Solution solution = frozen_llama(parts);
    for (const std::string_view kind : {"megatron", "deepspeed", "pytorch", "torchtitan"})
      expect_two_and_six(kind, solution);
    for (const std::string_view kind : {"mindspore", "mindformers"}) {
      const std::vector<Problem> obstacles = exported_as(kind, solution).obstacles;
      ASSERT_EQ(obstacles.size(), 1) << kind;
      EXPECT_EQ(obstacles[0].code, Code::TrainerFirstStage);
    }
  }
  const Solution with_a_trained_layer = frozen_llama(first_half, "layers=5,3");
  EXPECT_THAT(exported_as("mindformers", with_a_trained_layer).text,
              AllOf(HasSubstr("offset: [1, -1]"), Not(HasSubstr("NOT THE PLAN"))));
}

TEST(FrozenLayers, CannotBeCutInsideEither) {
  const Solution solution =
      frozen_llama({"embed", "layers.0.", "layers.1."},
                   "assign=model.embed_tokens=0 assign=model.layers.1.post_attention_layernorm=1");
  EXPECT_THAT(exported_as("megatron", solution).obstacles.at(0).message, HasSubstr("cuts inside model.layers.1"));
}

TEST(FrozenLayers, NeedNoLabelInMindSpore) {
  constexpr std::string_view kLabels =
      "trainer=mindspore assign=model.embed_tokens=0 assign=model.layers.1=1 assign=model.norm=1 assign=lm_head=1";
  EXPECT_THAT(codes_of(plan_for(with_frozen(small_llama(2), {}), kLabels)), Contains("trainer-unlabelled"));
  EXPECT_THAT(codes_of(plan_for(with_frozen(small_llama(2), {"layers.0."}), kLabels)),
              Not(Contains("trainer-unlabelled")));
}

TEST(FrozenLayers, AFrozenTableOfPositionsGetsAStage) {
  const Solution solution = plan_for(with_frozen(R"({"model_type": "gpt2", "n_layer": 2})", {"wpe"}), "layers=1,1");
  EXPECT_THAT(exported_as("mindspore", solution).text, HasSubstr(R"("_backbone.transformer.wpe": 0)"));
}

TEST(FrozenLayers, ATiedWeightHasNoGradientsToSum) {
  const std::string tied = small_llama(2, R"(, "tie_word_embeddings": true)");
  EXPECT_EQ(exported_as("deepspeed", plan_for(with_frozen(tied, {}), "layers=1,1")).warnings.at(0).code,
            Code::TrainerTiedWeight);
  EXPECT_THAT(exported_as("deepspeed", plan_for(with_frozen(tied, {"embed"}), "layers=1,1")).warnings, IsEmpty());
}

}  // namespace
}  // namespace stagecut::test
