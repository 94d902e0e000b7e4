#include "core/solve/open.h"
#include "core/write/results_json.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

using Saving = std::string (*)(std::string_view);

std::string as_it_is(std::string_view text) {
  return std::string(text);
}

std::string as_notepad_does(std::string_view text) {
  return "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n");
}

std::string as_powershell_does(std::string_view text) {
  std::string wide = "\xFF\xFE";
  for (const char c : replace_all(text, "\n", "\r\n")) wide += {c, '\0'};
  return wide;
}

std::string as_people_type(std::string_view text) {
  if (!text.starts_with('{')) return "# mine\n" + lower(text) + ",\n\n";
  std::string typed = replace_all(replace_all(text, "}", ", /* that is all */ }"), "16", "\"16\"");
  return "// mine\n" + replace_all(replace_all(typed, "Relu", "RELU"), "int8", "Int8");
}

/// A plan that reads a file of every other kind.
std::string result_when_saved(Saving save, std::string_view model) {
  const Scratch scratch;
  const auto write = [&](const std::string& name, std::string_view text) {
    return scratch.write("Mes modèles/" + name, save(text));
  };
  write("my net.json", model);
  write("lab.json",
        R"({"tflops": 16, "memory_gib": 16, "memory_gb_s": 900, "intra_node_gb_s": 50, "inter_node_gb_s": 12.5})");
  write("order.csv", "0F0,0F1,0B0,0B1\n1F0,1B0,1F1,1B1");
  write("times.csv", "module,forward,backward\nlm_head,1.5,3");
  return cut_json(open_solution({write("my.plan.json", R"({"model": "my net.json",
      "options": {"hardware": "lab.json", "schedule-file": "order.csv", "times": "times.csv", "dim": {"batch": 16}}})")}),
                  {});
}

TEST(OrdinaryFiles, GiveTheSameResultHoweverTheyWereSaved) {
  for (const std::string_view model :
       {R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 16, "num_attention_heads": 2})",
        R"({"inputs": [{"name": "x", "shape": ["batch", 16], "dtype": "int8"}],
            "nodes": [{"name": "a", "op": "Relu", "inputs": ["x"]}, {"name": "lm_head", "op": "Relu", "inputs": ["a"]}]})"}) {
    const std::string plain = result_when_saved(as_it_is, model);
    for (const Saving save : {as_notepad_does, as_powershell_does, as_people_type})
      EXPECT_EQ(result_when_saved(save, model), plain);
  }
}

TEST(OrdinaryFiles, AMisspeltKeyOfAPlanGetsASuggestion) {
  const Scratch scratch;
  for (const auto& [member, meant] : {std::pair{R"("optoins": {})", "options"},
                                      {R"("options": {"stagse": 2})", "stages"},
                                      {R"("attachments": {"hardwre": ""})", "hardware"},
                                      {R"("cut": {"scops": {}})", "scopes"}}) {
    const Path plan = scratch.write("my.plan.json", fmt::format(R"({{"model": "net.json", {}}})", member));
    EXPECT_THAT(error_of([&] { open_solution({plan}); }), HasSubstr(fmt::format("did you mean '{}'", meant)));
  }
}

}  // namespace
}  // namespace stagecut::test
