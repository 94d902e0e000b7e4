#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/mindspore/mindspore.h"

namespace stagecut {
namespace {

/// The name of a cell inside `WithLossCell(net, loss_fn)`.
std::string wrapped_cell_name(const Graph& graph, ScopeId scope) {
  const std::string& path = graph[scope].path;
  if (graph.transformer && path == "loss") return "_loss_fn";
  return path.starts_with("_loss_fn") ? path : "_backbone." + path;
}

std::string recompute_calls(const PlanView& view) {
  const Graph& graph = view.graph;
  Strings paths;
  for (const Strings& layers : recomputed_layers(view)) append(paths, layers);
  std::string calls;
  if (view.plan.request.recompute == Recompute::Selective && view.plan.setup.training) {
    calls = "    # The plan recomputes only the core of attention. Naming its whole cell recomputes a little more.\n";
    for (const NodeId node : graph.nodes.ids()) {
      const bool covered = graph[node].layer >= 0 && contains(paths, graph[graph.layers[graph[node].layer]].path);
      if (view.costs.flow.operations[view.costs.flow.operation_of[node]].repeat != Repeat::Never && !covered)
        intern(paths, graph[graph[node].scope].path);
    }
  }
  if (paths.empty()) return "";
  return calls + fmt::format("    for path in [\n        {},\n    ]:\n        cells[path].recompute()\n",
                             join(mapped(paths, string_literal), ",\n        "));
}

}  // namespace

std::string mindspore_script(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  std::string stages;
  for (const auto& [scope, piece] : cell_form(graph, view.plan).cells) {
    stages += fmt::format("    {}: {},\n", string_literal(wrapped_cell_name(graph, scope)), setup.stage_of(piece));
  }
  const ShardCalls shards = mindspore_shard_calls(view);
  std::string body = shards.body + recompute_calls(view);
  if (!body.empty()) body = "    cells = dict(net.cells_and_names())\n" + body;
  return fmt::format(
      R"({imports}
from mindspore.parallel.auto_parallel import AutoParallel
from mindspore.parallel.nn import Pipeline

stage_config = {{
{stages}}}
{helpers}

def pipelined(net, loss_fn):
    """Takes batches of {batch}. A hand-written training step also needs PipelineGradReducer."""
{body}    return Pipeline(nn.WithLossCell(net, loss_fn), {micro_batches}, stage_config=stage_config)


def parallel(train_step):
    """For {ranks}."""
    step = AutoParallel(train_step, parallel_mode="semi_auto")
    step.pipeline(stages={count}, interleave={interleave}, scheduler="{scheduler}")
{zero}    return step
)",
      fmt::arg("imports", shards.body.empty()
                              ? "from mindspore import nn"
                              : "from mindspore import Layout, nn\nfrom mindspore.ops import Primitive"),
      fmt::arg("stages", stages), fmt::arg("helpers", shards.helpers), fmt::arg("batch", sizes.global_batch),
      fmt::arg("body", body), fmt::arg("micro_batches", setup.micro_batches),
      fmt::arg("ranks", counted(setup.devices(), "rank")), fmt::arg("count", setup.stages),
      fmt::arg("interleave", setup.chunks > 1 ? "True" : "False"),
      fmt::arg("scheduler", setup.schedule_kind == ScheduleKind::GPipe ? "gpipe" : "1f1b"),
      fmt::arg("zero", sizes.zero > 0 ? fmt::format("    step.hsdp(optimizer_level=\"level{}\")\n", sizes.zero) : ""));
}

}  // namespace stagecut
