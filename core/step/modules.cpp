#include "core/step/modules.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/step/attention_cores.h"

namespace stagecut {
namespace {

class ModuleFinder {
 public:
  ModuleFinder(const Graph& graph, const Forms& forms, const Table<TensorId, bool>& routed)
      : graph_(graph), forms_(forms), routed_(routed), names_(graph.transformer.value_or(TransformerSpec()).names) {}

  std::vector<NodeId> attention_cores() const {
    const Table<NodeId, bool> cores = find_attention_cores(graph_, forms_);
    return nodes_where([&](NodeId id) -> bool { return cores[id]; });
  }

  /// Those before the attention and the MLP, not those of single heads or of a latent space.
  std::vector<NodeId> norms() const {
    return nodes_where([&](NodeId id) {
      const Node& node = graph_[id];
      if (forms_[id].def->family != Family::Norm || node.layer < 0) return false;
      const ScopeId layer = graph_.layers[node.layer];
      return node.scope == layer || graph_[node.scope].parent == layer;
    });
  }

  std::vector<NodeId> dense_mlps() const { return mlps(false); }
  std::vector<NodeId> mixtures() const { return mlps(true); }

  std::vector<NodeId> expert_activations() const {
    return nodes_where([&](NodeId id) {
      const Family family = forms_[id].def->family;
      return routed_[graph_[id].outputs[0]] && (family == Family::Unary || family == Family::Binary);
    });
  }

  /// From the projections out of the latent spaces up to the attention itself.
  std::vector<NodeId> latent_projections() const {
    std::vector<NodeId> found = under_scopes_named("q_b_proj");
    append(found, under_scopes_named("kv_b_proj"));
    Table<NodeId, bool> seen(graph_.nodes.size());
    for (int next = 0; next < length(found); ++next) {
      graph_.for_consumers(found[next], [&](NodeId reader) {
        const Family family = forms_[reader].def->family;
        if (family == Family::Attention || family == Family::MatMul || seen[reader]) return;
        seen[reader] = true;
        found.push_back(reader);
        // The part of the key that all heads share is spread over them only to be joined on.
        graph_.for_producers(reader, [&](NodeId source) {
          if (graph_[source].op == "Expand") found.push_back(source);
        });
      });
    }
    return found;
  }

  std::vector<NodeId> shared_experts() const { return under_scopes_named(names_.shared_experts); }

 private:
  template <class Test>
  std::vector<NodeId> nodes_where(const Test& test) const {
    std::vector<NodeId> nodes;
    std::ranges::copy_if(graph_.nodes.ids(), std::back_inserter(nodes), test);
    return nodes;
  }

  std::vector<NodeId> under_scopes_named(std::string_view name) const {
    std::vector<NodeId> nodes;
    for (const ScopeId id : graph_.scopes.ids()) {
      if (id != kRootScope && graph_[id].name() == name) append(nodes, nodes_under(graph_, id));
    }
    return nodes;
  }

  std::vector<NodeId> mlps(bool with_experts) const {
    std::vector<NodeId> nodes;
    for (const ScopeId id : graph_.scopes.ids()) {
      if (id == kRootScope || graph_[id].name() != names_.mlp) continue;
      const std::vector<NodeId> inside = nodes_under(graph_, id);
      const auto routes = [&](NodeId node) { return forms_[node].def->family == Family::Routing; };
      // Nemotron-H has one name for all its blocks.
      const auto mixes = [&](NodeId node) {
        return forms_[node].def->family == Family::Attention || graph_[node].part.role == SplitRole::Channels;
      };
      if (std::ranges::none_of(inside, mixes) && std::ranges::any_of(inside, routes) == with_experts)
        append(nodes, inside);
    }
    return nodes;
  }

  const Graph& graph_;
  const Forms& forms_;
  const Table<TensorId, bool>& routed_;
  ModuleNames names_;
};

struct NamedModule {
  std::string_view name;
  std::vector<NodeId> (ModuleFinder::*nodes)() const;
  Repeat repeat;
};

constexpr std::array kNamedModules = {
    NamedModule{"core_attn", &ModuleFinder::attention_cores, Repeat::WithItsModule},
    NamedModule{"layernorm", &ModuleFinder::norms, Repeat::WhenRead},
    NamedModule{"mlp", &ModuleFinder::dense_mlps, Repeat::WithItsModule},
    NamedModule{"moe", &ModuleFinder::mixtures, Repeat::WithItsModule},
    NamedModule{"moe_act", &ModuleFinder::expert_activations, Repeat::WhenRead},
    NamedModule{"mla_up_proj", &ModuleFinder::latent_projections, Repeat::WhenRead},
    NamedModule{"shared_experts", &ModuleFinder::shared_experts, Repeat::WithItsModule}};

}  // namespace

Strings module_names() {
  return mapped(kNamedModules, [](const NamedModule& module) { return std::string(module.name); });
}

Strings cheap_modules(const TransformerSpec& spec) {
  Strings modules = {"layernorm"};
  if (spec.has(FeedForward::Experts)) modules.emplace_back("moe_act");
  if (spec.latent.key_value_rank > 0) modules.emplace_back("mla_up_proj");
  return modules;
}

Table<NodeId, Repeat> find_repeats(const Graph& graph, const Forms& forms, const Table<TensorId, bool>& routed,
                                   const Strings& modules) {
  const ModuleFinder finder(graph, forms, routed);
  Table<NodeId, Repeat> repeats(graph.nodes.size());
  for (const std::string& module : modules) {
    const auto* const named = std::ranges::find(kNamedModules, module, &NamedModule::name);
    const bool is_named = named != kNamedModules.end();
    const std::string context =
        fmt::format("--recompute-modules takes {}, or scopes", listed(module_names(), length(kNamedModules)));
    const std::vector<NodeId> nodes =
        is_named ? (finder.*named->nodes)() : within(context, [&] { return match_nodes(graph, module); });
    if (nodes.empty() && module != "core_attn") fail("--recompute-modules: the model has no {}", module);
    for (const NodeId id : nodes) {
      if (repeats[id] != Repeat::WithItsModule) repeats[id] = is_named ? named->repeat : Repeat::WithItsModule;
    }
  }
  return repeats;
}

}  // namespace stagecut
