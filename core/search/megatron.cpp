#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/search/searches.h"
#include "core/step/mesh.h"

namespace stagecut {
namespace {

/// Only the projections, the embedding and the ends of the experts are decided here. All else follows its operands.
class MegatronSplit {
 public:
  explicit MegatronSplit(const SearchContext& context)
      : context_(context),
        graph_(context.graph),
        spec_(*context.graph.transformer),
        sequence_parallel_(context.setup.sequence_parallel),
        mesh_(mesh_of(context.request, context.setup)),
        layouts_(graph_.tensors.size()) {}

  Assignment run() && {
    Assignment assignment(graph_.nodes.size());
    for (const NodeId id : graph_.nodes.ids()) {
      assignment[id] = context_.is_free(id) ? choose(id) : context_.settled(id);
      const Sharding sharding = context_.sharding_of(id, assignment[id]);
      for (int i = 0; i < length(sharding.outputs); ++i) {
        const TensorId result = graph_[id].outputs[i];
        const bool summed = !sharding.outputs[i].partial.empty() && is_stream(id, graph_[result].type.shape);
        layouts_[result] =
            summed ? tokens_layout(graph_[result].type.shape, sequence_parallel_) : resolved(sharding.outputs[i]);
      }
    }
    return assignment;
  }

  std::vector<Problem> check_sizes() const {
    std::vector<Problem> problems;
    const auto require = [&](int64_t size, std::string_view what, int64_t ways) {
      if (size % ways == 0) return;
      const Strings working = mapped(divisors(size, 64), [](int64_t count) { return std::to_string(count); });
      problems.push_back({Severity::Error, Code::BadStrategy,
                          fmt::format("Megatron's split cannot divide {} {} among {} shards; {} would work.", size,
                                      what, ways, listed(working, 12, "or"))});
    };
    const int64_t ways = mesh_.tensor.size;
    if (spec_.has_attention()) require(spec_.heads, "attention heads", ways);
    if (spec_.has_attention() && spec_.key_value_heads != spec_.heads && ways % spec_.key_value_heads != 0)
      require(spec_.key_value_heads, "key-value heads", ways);
    if (spec_.has(FeedForward::Dense)) require(spec_.mlp_width, "MLP columns", ways);
    if (spec_.has_recurrence()) require(spec_.recurrence.heads, "recurrent heads", mesh_.shards());
    require(graph_.dims.at("sequence"), "positions of the sequence",
            mesh_.context.size * (sequence_parallel_ ? ways : 1));
    return problems;
  }

 private:
  /// Whether a tensor of this shape is the residual stream of the text model.
  bool is_stream(NodeId id, const Shape& shape) const {
    return !graph_[id].part.in_tower &&
           shape == Shape{graph_.dims.at("batch"), graph_.dims.at("sequence"), spec_.hidden};
  }

  /// The sequence, which is dimension 1, over the context axis and perhaps the tensor axis too.
  Layout tokens_layout(const Shape& shape, bool over_all) const {
    const Axis axis = over_all ? Axis{1, context_.setup.shards} : mesh_.context;
    if (shape.size() < 2 || shape[1] % axis.size != 0) return {};
    return canonical(Layout{{{1, shape[1] / axis.size, axis}}});
  }

  /// `strategy`, with the splits that make the node read operand `input` in `layout`, as far as its rule allows.
  Strategy with(NodeId id, const Strategy& strategy, int input, const Layout& layout) const {
    const Form& form = context_.forms[id];
    return extended(form.rule, strategy, carry(form.rule, form.rule.inputs[input], form.call.shape(input), layout),
                    context_.setup.shards);
  }

  /// `strategy`, with dimension `dim` of an operand split on `axis` within each of `parts` equal parts.
  Strategy with_split(NodeId id, const Strategy& strategy, int input, int dim, Axis axis, int64_t parts = 1) const {
    const int64_t extent = context_.forms[id].call.shape(input)[dim];
    if (extent % (axis.size * parts) != 0) return strategy;
    return with(id, strategy, input, canonical(Layout{{{dim, extent / parts / axis.size, axis}}}));
  }

  /// The strategy that reads an operand in `tokens_layout`. A tower's patches are not split.
  Strategy by_tokens(NodeId id, int input, bool over_all) const {
    if (graph_[id].part.in_tower) return {};
    return with(id, {}, input, tokens_layout(context_.forms[id].call.shape(input), over_all));
  }

  /// Shards that hold the same experts divide their tokens. Each keeps those that it has, so that none need move.
  Strategy with_token_copies(NodeId id, const Strategy& strategy) const {
    const Axis copies = mesh_.expert_copies;
    for (const Split& split : layouts_[graph_[id].inputs[0]].splits) {
      const int64_t top = split.axis.stride * split.axis.size;
      if (split.dim == 1 && top == mesh_.shards() && copies.stride % split.axis.stride == 0)
        return with(id, strategy, 0, canonical(Layout{{{1, split.run * copies.stride / split.axis.stride, copies}}}));
    }
    return with_split(id, strategy, 0, 1, copies);
  }

  Strategy choose_product(NodeId id) const {
    const Node& node = graph_[id];
    const Tensor& weight = graph_[node.inputs[1]];
    const int last = weight.type.rank() - 1;
    const int columns = node.attrs.flag("transpose_b") ? last - 1 : last;
    const bool by_rows = node.part.role == SplitRole::Rows;
    const int rows = columns == last ? last - 1 : last;
    const int dim = by_rows ? rows : columns;
    // An adapter's second factor follows a sum over the rows, after which each shard has its own tokens.
    const NodeId source = graph_[node.inputs[0]].producer;
    if (by_rows && !weight.experts && source && graph_[source].scope == node.scope && graph_[source].op == "MatMul")
      return by_tokens(id, 0, sequence_parallel_);
    if (weight.experts) {
      const Strategy by_experts = with_split(id, {}, 1, 0, mesh_.experts_in_replica);
      return with_token_copies(id, with_split(id, by_experts, 1, dim, mesh_.expert_shards));
    }
    if (node.part.role == SplitRole::Whole) return by_tokens(id, 0, sequence_parallel_);
    // A fused product, such as QKV, is split within each of the parts that a Split then takes from it.
    const auto& readers = graph_[node.outputs[0]].consumers;
    const int parts =
        !by_rows && readers.size() == 1 && graph_[readers[0]].op == "Split" ? length(graph_[readers[0]].outputs) : 1;
    return with_split(id, by_tokens(id, 0, false), 1, dim, mesh_.tensor, parts);
  }

  /// The context ranks divide each shard's channels further, so an AllToAll gives each the whole sequence of its own.
  Strategy by_channels(NodeId id) const {
    const int64_t channels = context_.forms[id].call.shape(0)[2];
    if (channels % mesh_.shards() != 0) return with_split(id, {}, 0, 2, mesh_.tensor);
    const Layout layout{
        {{2, channels / mesh_.tensor.size, mesh_.tensor}, {2, channels / mesh_.shards(), mesh_.context}}};
    return with(id, {}, 0, canonical(layout));
  }

  Strategy choose(NodeId id) const {
    const Node& node = graph_[id];
    const Form& form = context_.forms[id];
    const Family family = form.def->family;
    if (family == Family::MatMul && graph_[node.inputs[1]].kind == TensorKind::Parameter) return choose_product(id);
    if (family == Family::Gather && graph_[node.inputs[0]].kind == TensorKind::Parameter) {
      const bool is_vocabulary = graph_[node.inputs[1]].from_data;
      return is_vocabulary ? with_split(id, by_tokens(id, 1, false), 0, 0, mesh_.tensor) : Strategy();
    }
    if (node.part.role == SplitRole::Channels) return by_channels(id);
    if (family == Family::Routing)
      return by_tokens(id, 1, sequence_parallel_ || mesh_.expert_shards.size < mesh_.tensor.size);
    const bool on_stream = family == Family::Norm || family == Family::Dropout || node.op == "Add";
    if (on_stream && is_stream(id, form.call.shape(0))) return by_tokens(id, 0, sequence_parallel_);
    return following(context_, id, layouts_);
  }

  const SearchContext& context_;
  const Graph& graph_;
  const TransformerSpec& spec_;
  bool sequence_parallel_;
  Mesh mesh_;
  Table<TensorId, Layout> layouts_;
};

}  // namespace

Assignment split_like_megatron(const SearchContext& context, std::vector<Problem>& problems) {
  MegatronSplit split(context);
  append(problems, split.check_sizes());
  return std::move(split).run();
}

}  // namespace stagecut
