#include <ranges>
#include <unordered_set>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/read/formats.h"
#include "core/read/mindir/inline.h"
#include "core/read/mindir/micro_batches.h"

namespace stagecut {
namespace {

constexpr std::string_view kEncryptedStart = "\xD8\x5E\x3A\x7F";

/// Drops what served only the backward pass or the other micro-batches: the learning rate, the optimizer's state.
void keep_what_outputs_need(Model& model) {
  std::unordered_set<std::string> needed(model.outputs.begin(), model.outputs.end());
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  const bool has_results = std::ranges::any_of(
      model.nodes, [&](const ModelNode& node) { return std::ranges::any_of(node.outputs, is_needed); });
  if (!has_results) model.outputs.clear();
  std::vector<ModelNode> kept;
  for (ModelNode& node : model.nodes | std::views::reverse) {
    if (has_results && node.op != "Send" && std::ranges::none_of(node.outputs, is_needed)) continue;
    needed.insert(node.inputs.begin(), node.inputs.end());
    kept.push_back(std::move(node));
  }
  model.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  std::erase_if(model.tensors, [&](const ModelTensor& tensor) {
    return tensor.kind != TensorKind::Result && !is_needed(tensor.name);
  });
}

void note_one_rank(Model& model, const Strings& collectives) {
  for (ModelNode& node : model.nodes) node.notes = {};
  model.problems.push_back(
      {Severity::Warning, Code::OneRankGraph,
       fmt::format(
           "The graph already holds collectives ({}), so it is one rank's part of a parallel job, not the whole model. "
           "Its shapes may be "
           "slices, and its strategies and stages are ignored. Export the model without parallelism to plan it.",
           listed(collectives))});
}

}  // namespace

bool is_mindir(std::string_view bytes) {
  // Both formats open with their version, which ONNX writes as a number and MindIR as a string.
  return bytes.starts_with('\n') || bytes.starts_with(kEncryptedStart);
}

Model read_mindir(std::string_view bytes) {
  if (bytes.starts_with(kEncryptedStart)) fail("it is an encrypted MindIR file; export it again without enc_key");
  const mindir::File file = mindir::parse(bytes);
  mindir::Inlined inlined = mindir::inline_calls(file);
  Model model = std::move(inlined.model);
  if (std::ranges::none_of(model.tensors, [](const ModelTensor& tensor) {
        return tensor.kind == TensorKind::Input || tensor.kind == TensorKind::Result;
      })) {
    fail(
        "it is a MindIR file without shapes, so nothing in it can be sized; export the network with mindspore.export "
        "and example inputs");
  }
  model.format = file.release.empty() ? "MindIR" : fmt::format("MindIR (MindSpore {})", printable(file.release));
  model.stored_shapes = StoredShapes::Win;

  const int copies = mindir::fold_micro_batches(model);
  if (copies > 1) {
    model.hints.micro_batches = copies;
    model.problems.push_back(
        {Severity::Note, Code::MicroBatchCopies,
         fmt::format("The file runs the network {} times, once for each micro-batch. One copy is shown.", copies)});
  }
  if (inlined.backward_nodes > 0) {
    model.problems.push_back(
        {Severity::Note, Code::BackwardDropped,
         fmt::format("Left out: {} and the optimizer. Their cost is estimated from the forward pass.",
                     counted(inlined.backward_nodes, "backward node"))});
  }
  if (copies > 1 || inlined.backward_nodes > 0) keep_what_outputs_need(model);
  if (inlined.branches > 0) {
    model.problems.push_back(
        {Severity::Warning, Code::ControlFlow,
         fmt::format("The graph has {}. Only the true side of each is counted, and a loop runs once.",
                     counted(inlined.branches, "data-dependent condition"))});
  }
  if (!inlined.collectives.empty()) note_one_rank(model, inlined.collectives);
  return model;
}

}  // namespace stagecut
