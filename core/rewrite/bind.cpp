#include "core/rewrite/bind.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/rewrite/combine.h"
#include "core/rewrite/fuse.h"
#include "core/rewrite/fuse_attention.h"
#include "core/rewrite/infer.h"
#include "core/rewrite/kernels.h"
#include "core/rewrite/times.h"
#include "core/rewrite/transformer/transformer.h"
#include "core/rewrite/tuning.h"

namespace stagecut {
namespace {

void set_precision(Draft& draft, Precision precision) {
  if (precision == Precision::Keep) return;
  DType wanted = DType::BFloat16;  // which is also that of all but the products under FP8
  if (precision == Precision::Fp16) wanted = DType::Float16;
  if (precision == Precision::Fp32) wanted = DType::Float32;
  for (Tensor& tensor : draft.tensors) {
    // The floats of 16 to 64 bits come first in DType.
    if (tensor.type.dtype <= DType::Float64) tensor.type.dtype = wanted;
  }
  for (DraftNode& drafted : draft.nodes) {
    Node& node = drafted.node;
    if (node.op == "Cast" && !node.opaque)
      node.attrs.set("to", std::string(name_of(draft[node.outputs[0]].type.dtype)));
  }
}

/// Some exporters store a tied head as a transposed copy of the embedding, with no link between the two. The only sign
/// is an unnamed weight outside the layers with the embedding's shape reversed, so this adds a note and changes
/// nothing.
void note_untied_copy(Graph& graph) {
  const auto read_by = [&](const Tensor& tensor, std::string_view op) {
    return tensor.kind == TensorKind::Parameter && tensor.type.rank() == 2 && !tensor.consumers.empty() &&
           graph[tensor.consumers[0]].op == op;
  };
  for (const Tensor& head : graph.tensors) {
    if (!read_by(head, "MatMul") || !(head.name.starts_with("onnx::") || head.name.starts_with("val_")) ||
        head.type.shape[1] <= head.type.shape[0])
      continue;
    for (const Tensor& table : graph.tensors) {
      if (!read_by(table, "Gather") || table.type.shape != Shape{head.type.shape[1], head.type.shape[0]} ||
          graph[head.consumers[0]].layer >= 0 ||
          (head.name.starts_with("val_") && !table.name.ends_with("lm_head.weight")))
        continue;
      const double count = parameter_count(graph);
      graph.problems.push_back(
          {Severity::Note,
           Code::LooksTied,
           fmt::format(
               "{} looks like a transposed copy of {}. If the two are tied, the model has {} parameters, not {}.",
               head.name, table.name, format_count(count - static_cast<double>(head.type.elements())),
               format_count(count)),
           {graph[table.consumers[0]].name, graph[head.consumers[0]].name}});
      return;
    }
  }
}

/// Infers the types. If that fails for an export, the error names the dims that were assumed: the export may have its
/// traced sizes baked into constants, and then only those work.
Draft infer_or_blame_dims(const Model& model, const Dims& dims, const Dims& given) {
  try {
    return infer_types(model, dims);
  } catch (const Error& error) {
    Strings assumed;
    for (const auto& [name, extent] : dims) {
      if (!given.contains(name)) assumed.push_back(fmt::format("--dim {}={}", name, extent));
    }
    if (assumed.empty() || !model.exported) throw;
    fail("{} (assuming {}; the export may work only with the sizes that it was traced with)", error.what(),
         join(assumed, " "));
  }
}

/// Freezing, adapters and FP8 go by scopes and layers, which only a built graph knows.
void apply_training_options(Draft& draft, const Model& source, const GraphOptions& options) {
  const bool fp8 = options.precision == Precision::Fp8;
  if (!fp8 && options.lora_rank == 0 && options.frozen.empty()) return;
  relink(draft);
  // The draft's nodes that pass a test, which gets each one's id in the draft and in the built graph.
  const auto drafted = [&](const Graph& graph, const auto& is_wanted) {
    std::vector<NodeId> nodes;
    for (const NodeId id : draft.nodes.ids()) {
      if (!draft.nodes[id].removed && is_wanted(id, graph.find_node(draft[id].name))) nodes.push_back(id);
    }
    return nodes;
  };

  Graph graph = build_graph(draft, source);
  const std::vector<NodeId> products = drafted(graph, [&](NodeId id, NodeId built) {
    return is_linear(draft, id) && !graph[built].derived && (graph[built].layer >= 0 || graph.layers.empty());
  });
  if (fp8) mark_fp8_kernels(draft, products);
  if (options.lora_rank > 0) {
    if (products.empty()) fail("--lora: the model's layers have no linear weights");
    if (graph.find_node(draft[products.front()].name + ".lora_A")) fail("--lora: the graph has its adapters already");
    add_adapters(draft, products, options.lora_rank);
    if (!options.frozen.empty()) graph = build_graph(draft, source);
  }
  std::vector<NodeId> frozen;
  for (const std::string& scope : options.frozen)
    append(frozen, within("--freeze", [&] { return match_nodes(graph, scope); }));
  sort_unique(frozen);
  if (frozen.empty()) return;
  freeze_parameters(draft,
                    drafted(graph, [&](NodeId, NodeId built) { return std::ranges::binary_search(frozen, built); }));
}

void tidy_export(Draft& draft, const Model& source) {
  remove_dead_nodes(draft);
  fuse_spelt_out_ops(draft);
  if (source.is_torch_program) fuse_torch_modules(draft);
}

void choose_attention(Draft& draft, const Model& source, bool asks_for_flash) {
  if (!asks_for_flash && !source.is_torch_program) return;
  if (asks_for_flash) fuse_spelt_out_attention(draft);
  simplify_attention(draft);
  remove_dead_nodes(draft);
  const auto attends = [](const DraftNode& each) {
    return !each.removed && def_of(each.node).family == Family::Attention;
  };
  if (asks_for_flash && std::ranges::none_of(draft.nodes, attends))
    draft.problems.push_back({Severity::Warning, Code::NoAttention,
                              "No attention was found in the graph, so --attention flash changes nothing."});
}

int64_t micro_batch_size(const Graph& graph) {
  if (graph.dims.contains("batch")) return graph.dims.at("batch");
  const auto input = std::ranges::find(graph.tensors, TensorKind::Input, &Tensor::kind);
  return input != graph.tensors.end() && input->type.rank() > 0 ? std::max<int64_t>(input->type.shape[0], 1) : 1;
}

}  // namespace

Graph bind_model(const Model& model, const GraphOptions& options, const PlanNeeds& needs) {
  std::vector<Problem> problems = model.problems;
  GraphOptions bound = options;
  bound.dims = bind_dims(model, options.dims, problems);
  if (options.mtp && !model.transformer) fail("--mtp needs a model built from a config.json");
  const Model expanded = model.transformer ? expand_transformer(*model.transformer, bound, needs.padding) : Model();
  const Model& source = model.transformer ? expanded : model;

  Draft draft = infer_or_blame_dims(source, bound.dims, options.dims);
  if (source.exported) tidy_export(draft, source);
  if (!model.transformer) choose_attention(draft, source, options.attention == AttentionKind::Flash);
  set_precision(draft, options.precision);
  if (options.combine) combine_branches(draft, options.combine_least, needs.named);

  if (model.transformer) mark_fused_kernels(draft);
  apply_training_options(draft, source, options);
  mark_plain_kernels(draft, options.unfused_loss);

  Graph graph = build_graph(std::move(draft), source);
  if (graph.nodes.empty()) fail("it has no operators");
  graph.name = model.name;
  graph.dims = bound.dims;
  graph.transformer = model.transformer;
  graph.micro_batch_size = micro_batch_size(graph);
  append(problems, expanded.problems);
  graph.problems.insert(graph.problems.begin(), problems.begin(), problems.end());
  if (source.exported) note_untied_copy(graph);
  if (options.times) within(options.times.name, [&] { apply_times(graph, options.times.text); });
  return graph;
}

}  // namespace stagecut
