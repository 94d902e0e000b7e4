#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/schedule/schedule_csv.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/pytorch/pytorch.h"
#include "core/trainers/pytorch/schedules.h"

namespace stagecut {
namespace {

/// A script in the parts to which each feature adds.
struct TorchScript {
  std::string standard_imports;
  std::string imports;
  std::string settings;
  std::string body;
};

void add_recomputation(const PlanView& view, TorchScript& script) {
  const std::vector<Strings> layers = recomputed_layers(view);
  if (std::ranges::all_of(layers, &Strings::empty)) return;
  script.imports += "from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper\n";
  script.settings += "recomputed_of_piece = [\n";
  for (const Strings& paths : layers)
    script.settings += fmt::format("    [{}],\n", join(mapped(paths, string_literal), ", "));
  script.settings += "]\n";
  script.body += R"(    for part in stages:
        for path in recomputed_of_piece[part.stage_index]:
            part.submod.set_submodule(path, checkpoint_wrapper(part.submod.get_submodule(path)))
)";
}

void add_schedule(const Setup& setup, TorchScript& script) {
  if (const std::string_view name = torch_schedule_name(setup.schedule_kind); !name.empty()) {
    const bool takes_one = setup.schedule_kind == ScheduleKind::GPipe || setup.schedule_kind == ScheduleKind::OneFOneB;
    script.imports += fmt::format("from torch.distributed.pipelining import Schedule{}, SplitPoint, pipeline\n", name);
    script.body +=
        fmt::format("    return Schedule{}(stages{}, n_microbatches=micro_batches, loss_fn=loss_fn), stages\n", name,
                    takes_one ? "[0]" : "");
    return;
  }
  script.standard_imports = "import tempfile\n\n";
  script.imports +=
      "from torch.distributed.pipelining import SplitPoint, pipeline\nfrom torch.distributed.pipelining.schedules "
      "import _PipelineScheduleRuntime\n";
  script.settings += fmt::format(
      "\n# PyTorch has no class for this schedule, and runs it only through private methods.\norder = "
      "\"\"\"\\\n{}\"\"\"\n",
      replace_all(schedule_csv(*setup.schedule), "\r", ""));
  script.body += R"(    schedule = _PipelineScheduleRuntime(stages, micro_batches, loss_fn=loss_fn)
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write(order)
        file.flush()
        schedule._load_csv(file.name)
    return schedule, stages
)";
}

}  // namespace

std::string pytorch_split(const PlanView& view) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  TorchScript script{.imports = "import torch\n", .settings = "split_spec = {\n"};
  for (const auto& [module, after] : point_form(graph, view.plan).points) {
    script.settings += fmt::format("    {}: SplitPoint.{},\n", string_literal(graph.outer_name(graph[module].path)),
                                   after ? "END" : "BEGINNING");
  }
  const Strings pieces =
      mapped(view.analysis.stages, [](const StageFigures& stage) { return list_literal(indices_of(stage.pieces)); });
  script.settings += fmt::format("}}\npieces_of_stage = [{}]\nmicro_batch_size = {}\nmicro_batches = {}\n",
                                 join(pieces, ", "), graph.micro_batch_size, setup.micro_batches);
  if (setup.replicas > 1)
    script.settings += fmt::format(
        "replicas = {}  # each has its own pipeline group; average the gradients across them\n", setup.replicas);
  add_recomputation(view, script);
  add_schedule(setup, script);
  return fmt::format(R"({}{}
{}

def build_schedule(model, one_micro_batch, stage, device, loss_fn=None, group=None):
    """Returns the schedule and the parts of the model for the rank that runs `stage`."""
    with torch.no_grad():  # or a model that turns gradients off inside, as Llama's positions do, cannot be traced
        pipe = pipeline(model, mb_args=(one_micro_batch,), split_spec=split_spec)
    stages = [pipe.build_stage(piece, device, group) for piece in pieces_of_stage[stage]]
{})",
                     script.standard_imports, script.imports, script.settings, script.body);
}

}  // namespace stagecut
