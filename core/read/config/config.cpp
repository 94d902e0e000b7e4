#include "core/read/config/config.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/read/config/read_spec.h"
#include "core/read/config/vision_families.h"

namespace stagecut {
namespace {

constexpr std::string_view kAnyModel = "Any PyTorch model opens exactly as a .pt2 from torch.export";

/// In nearly every family that there is, an MLP is gated if it has SiLU, or GELU together with RMSNorm.
bool seems_gated(const Config& config) {
  const auto activation = config.find_any(kActivationKeys);
  const std::string name = activation ? lower(activation->text()) : "silu";
  return name == "silu" || name == "swish" || name.ends_with("glu") || name.starts_with("gated") ||
         (activation_op(name) == "Gelu" && config.find("rms_norm_eps"));
}

/// Without a family there are no defaults to trust, so the file must give the main sizes itself.
void require_usual_keys(const Config& config, const std::string& subject) {
  Strings missing;
  for (const std::string_view keys : {kLayerKeys, kHiddenKeys, kHeadKeys, kVocabularyKeys}) {
    if (!config.find_any(keys)) missing.emplace_back(split(keys, ' ')[0]);
  }
  if (!missing.empty())
    fail("{}, and without {} it cannot be built like Llama. {}, or as ONNX", subject, listed(missing), kAnyModel);
}

/// For a model type that is not known: Llama's structure with the file's sizes, and a warning.
TransformerSpec guessed_spec(const Config& config, const std::string& type, std::vector<Problem>& problems) {
  const std::string subject =
      type.empty() ? "the config has no model_type" : fmt::format("the model_type '{}' is not known", printable(type));
  require_usual_keys(config, subject);
  ConfigFamily like_llama = *find_family("llama");
  like_llama.defaults.mlp_width = 0;
  const bool gated = seems_gated(config);
  if (!gated) {
    like_llama.defaults.names.gate.clear();
    if (!config.find("rms_norm_eps")) like_llama.defaults.norm = NormKind::Layer;
  }
  problems.push_back({Severity::Warning, Code::UnknownModelType,
                      fmt::format("The model is built like Llama{}, because {}. Check its parameter count. {}.",
                                  gated ? "" : " with a plain MLP", subject, kAnyModel)});
  return read_spec(config, like_llama, false);
}

/// Earlier releases keep the language model's sizes at the top.
std::string_view language_section(const Field& root) {
  for (const std::string_view key : {"text_config", "llm_config", "language_config"}) {
    if (root.find(key)) return key;
  }
  return "";
}

void add_tower(const Config& root, const VisionFamily* family, Model& model) {
  TransformerSpec& spec = *model.transformer;
  std::optional<VisionSpec> vision = family != nullptr ? family->read(root, spec.hidden) : std::nullopt;
  if (vision) {
    spec.vision = std::make_shared<const VisionSpec>(*std::move(vision));
    for (const std::string& part : {spec.names.embedding, spec.names.layers, spec.names.final_norm})
      spec.aliases.emplace_back(fmt::format("{}.{}", family->language_path, part), spec.names.root + '.' + part);
  } else if (family != nullptr || !language_section(root).empty() || root.find_any("vision_config audio_config")) {
    model.problems.push_back(
        {Severity::Warning, Code::TextModelOnly,
         fmt::format("Only the language model of this multimodal config is built, so the first stage needs more "
                     "time and memory than is shown. {}.",
                     kAnyModel)});
  }
}

}  // namespace

bool is_config(const Field& root) {
  if (!root.is_object() || root.find("nodes")) return false;
  ConfigNotes unused;
  const Config config(root, "", unused);
  return config.find_any("model_type text_config") || (config.find_any(kLayerKeys) && config.find_any(kHiddenKeys));
}

Model read_config(const Field& root) {
  ConfigNotes notes;
  const Config whole(root, "", notes);
  const std::string_view section = language_section(root);
  const Config language = section.empty() ? whole : whole.section(section);
  const auto type_in = [](const Field& object) { return lower(trim(object.text_or("model_type", ""))); };
  const VisionFamily* vision = find_vision_family(type_in(whole));
  std::string type = type_in(language).empty() ? type_in(whole) : type_in(language);
  if (const VisionFamily* outer = find_vision_family(type)) type = outer->language;

  Model model{.format = "Hugging Face config"};
  if (const std::string path = root.text_or("_name_or_path", ""); !path.starts_with('/') && !path.starts_with('.'))
    model.name = path;
  const ConfigFamily* family = find_family(type);
  model.transformer =
      family != nullptr ? read_spec(language, *family, true) : guessed_spec(language, type, model.problems);
  // Releases differ over which of the two says so.
  if (const auto tied = root.find("tie_word_embeddings"))
    model.transformer->tied = tied->flag() || language.flag_or("tie_word_embeddings", false);
  add_tower(whole, vision, model);
  if (model.transformer->experts.count == 0)
    std::erase_if(notes.defaults, [](const DefaultSize& size) {
      return matches_glob("*expert*", size.key) || matches_glob("*moe_*", size.key);
    });
  append(model.problems, notes.problems);
  if (auto problem = default_sizes_problem(notes)) model.problems.push_back(*std::move(problem));
  return model;
}

}  // namespace stagecut
