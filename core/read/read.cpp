#include "core/read/read.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/read/config/config.h"
#include "core/read/formats.h"

namespace stagecut {
namespace {

constexpr std::string_view kExport = "open the model's config.json, or export it with torch.export or to ONNX";

/// Files that people give in place of a model, by how they start.
void refuse_lookalikes(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (trim(bytes).empty()) fail("the file is empty");

  if (bytes.starts_with("\x80") && bytes.size() > 1 && bytes[1] >= 2 && bytes[1] <= 5) {
    fail("it is a PyTorch checkpoint, which holds weights but no graph; {}", kExport);
  }
  if (bytes.size() > 9 && bytes.substr(4, 5) == "\0\0\0\0{"sv)
    fail("it is a safetensors file, which holds weights but no graph; {}", kExport);
  if (bytes.starts_with("GGUF")) fail("it is a GGUF file, which holds weights but no graph; {}", kExport);
  if (bytes.starts_with("\x89HDF")) fail("it is an HDF5 checkpoint; {}", kExport);
  if (bytes.starts_with("\x1F\x8B")) fail("it is compressed with gzip; unpack it first");
}

bool looks_like_text(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return true;
  return std::ranges::none_of(bytes.substr(0, 512),
                              [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
}

Model parse_json_model(const Field& root) {
  if (!root.is_object()) fail("it is JSON, but not an object that describes a model");
  if (root.find("weight_map")) fail("it is the index of a checkpoint, which holds weights but no graph; {}", kExport);
  if (is_config(root)) return read_config(root);
  for (const char* key :
       {"added_tokens", "tokenizer_class", "bos_token_id", "eos_token_id", "peft_type", "base_model_name_or_path"}) {
    if (root.find(key) && !root.find("nodes"))
      fail("it has a tokenizer's, an adapter's or generation settings, but no model; give the model's config.json");
  }
  if (root.find("model") && !root.find("nodes")) fail("it has no nodes, and is no config.json or plan");
  return is_placement_profile(root) ? read_placement_profile(root) : read_graph_file(root);
}

Model parse_text_model(std::string text) {
  const std::string_view start = trim(text);
  if (start.empty()) fail("the file is empty");
  if (start.starts_with('{') || start.starts_with('[') || start.starts_with('/'))
    return parse_json_model(Field::parse(std::move(text)));
  if (start.starts_with("version https://git-lfs"))
    fail("it is a Git LFS pointer, not the model; fetch it with 'git lfs pull'");
  if (start.starts_with('<') && lower(start.substr(0, 4096)).find("html") != std::string::npos)
    fail("it is an HTML page, not a model; download the raw file");
  if (is_pipedream_profile(text)) return read_pipedream_profile(text);
  fail("it is not a model in a known format (ONNX, .pt2, MindIR, config.json, a graph file, a profile or a launch)");
}

Model parse_binary_model(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04")) return read_pt2(bytes);
  return is_mindir(bytes) ? read_mindir(bytes) : read_onnx(bytes);
}

}  // namespace

Path model_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored) ? path / "config.json" : path;
}

/// "llama" from "llama.onnx", "llama.graph.json" or "llama/config.json".
std::string model_name(const Path& file) {
  std::error_code ignored;
  const Path full = std::filesystem::absolute(file, ignored).lexically_normal();
  const bool generic = full.stem() == "config" || full.stem() == "model" || full.stem() == "graph";
  if (generic && full.parent_path().has_filename()) return full.parent_path().filename().string();
  return (full.stem().extension() == ".graph" ? full.stem().stem() : full.stem()).string();
}

Model parse_model(std::string_view bytes, const std::string& name) {
  refuse_lookalikes(bytes);
  Model model = looks_like_text(bytes) ? parse_text_model(decode_text(bytes)) : parse_binary_model(bytes);
  if (model.name.empty()) model.name = name;
  constexpr size_t kLargestCarried = size_t{256} << 10;
  if (bytes.size() <= kLargestCarried && looks_like_text(bytes)) model.text = decode_text(bytes);
  return model;
}

Model read_model(const Path& path) {
  const Path file = model_file(path);
  return within(file.string(), [&] { return parse_model(FileBytes(file).view(), model_name(file)); });
}

}  // namespace stagecut
