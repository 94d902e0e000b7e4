#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/search/context.h"
#include "core/solve/frame.h"
#include "core/write/results_json.h"
#include "core/write/results_text.h"

namespace stagecut {
namespace {

/// A scope stands for its slowest node.
NodeId node_to_explain(const Solution& solution, const std::string& name) {
  if (const NodeId exact = solution.graph->find_node(name)) return exact;
  const std::vector<NodeId> nodes = within("--node", [&] { return match_nodes(*solution.graph, name); });
  return std::ranges::max(nodes, {}, [&](NodeId id) { return solution.costs->amounts(id).forward_s; });
}

}  // namespace

Command info_command(CLI::App& program) {
  const auto command = std::make_shared<ModelCommand>(
      program, "info", "What a model file holds, and what became of each setting of a launch.",
      "  stagecut-cli info model.onnx --dim batch=2 --tensors");
  const CLI::Option* tensors = command->app().add_flag("--tensors")->description("Lists every tensor with its shape.");
  return {&command->app(), [=] {
            const Opening opening = command->opening();
            const Sources sources = find_sources(opening, terminal_progress());
            const Graph graph =
                within(opening.title(), [&] { return bind_model(*sources.model, sources.request.graph); });
            if (command->wants_plan_saved()) command->solve();
            command->print_result(
                (command->wants_json() ? info_json : info_text)(*sources.model, graph, tensors->count() > 0));
            return has_errors(graph.problems) ? Status::PlanHasErrors : Status::Fine;
          }};
}

Command cut_command(CLI::App& program) {
  const auto command =
      std::make_shared<ModelCommand>(program, "cut", "Analyses a plan: its stages, transfers and problems.",
                                     "  stagecut-cli cut model.onnx --stages 8\n"
                                     "  stagecut-cli cut config.json --layers 7,9,9,7 --devices 32 --search megatron\n"
                                     "  stagecut-cli cut pretrain.sh --hardware h100\n"
                                     "  stagecut-cli cut my.plan.json --memory 40GiB --json");
  return {&command->app(), [=] {
            const Solution solution = command->solve();
            // Fixes take several times as long as the plan, so a person gets the figures first.
            if (!command->wants_json()) command->print_result(cut_text(solution));
            const std::vector<Fix> fixes = propose_fixes(solution, terminal_progress());
            command->print_result(command->wants_json() ? cut_json(solution, fixes) : fixes_text(fixes));
            return status_of(solution);
          }};
}

Command explain_command(CLI::App& program) {
  const auto command = std::make_shared<ModelCommand>(
      program, "explain", "Why an operator is on its stage, how it is split, and what else it could be.",
      "  stagecut-cli explain config.json --devices 32 --node model.layers.7.mlp.up_proj");
  const auto name = std::make_shared<std::string>();
  command->app().add_option("--node", *name, "A node, or a scope for its slowest node.")->type_name("NAME")->required();
  return {&command->app(), [=] {
            const Solution solution = command->solve();
            command->print_result(
                (command->wants_json() ? explain_json : explain_text)(solution, node_to_explain(solution, *name)));
            return status_of(solution);
          }};
}

Command program_command(CLI::App& program) {
  const auto command = std::make_shared<ModelCommand>(
      program, "program", "What one rank runs in a step: forward, backward and update, with their traffic.",
      "  stagecut-cli program model.onnx --stages 2 --devices 8 --rank 5");
  const auto rank = std::make_shared<int>();
  command->app().add_option("--rank", *rank, "A global rank, from 0.")->type_name("R")->required();
  return {&command->app(), [=] {
            const Solution solution = command->solve();
            const Analysis& analysis = *solution.analysis;
            const Listing listing = list_program(solution.plan.setup, *solution.costs, analysis, RankId{*rank});
            command->print_result(command->wants_json() ? program_json(*solution.graph, listing)
                                                        : program_text(solution, listing));
            if (status_of(solution) != Status::Fine) fmt::print(stderr, "{}", problems_text(analysis.problems));
            return status_of(solution);
          }};
}

Command sweep_command(CLI::App& program) {
  const auto command = std::make_shared<ModelCommand>(
      program, "sweep", "Ranks whole plans for a cluster. Options that are given stay fixed.",
      "  stagecut-cli sweep config.json --devices 512 --global-batch 1536 --dim sequence=2048");
  return {&command->app(), [=] {
            const Opening opening = command->opening();
            const Sources sources = find_sources(opening, terminal_progress());
            const Sweep ranked = within(opening.title(), [&] {
              const bool is_from_a_launch = sources.model->launch && !sources.saved;
              const Request whole = with_calibration_alone(sources.model, sources.request, terminal_progress());
              const Request base = is_from_a_launch ? opened_for_sweep(whole, opening.given) : whole;
              return sweep(sources.model, base, opening.given, terminal_progress());
            });
            if (command->app().count("--save-plan") > 0) {
              Solution best = solve(sources.model, ranked.plans.front().request, terminal_progress());
              best.model_path = sources.model_path;
              command->save_if_asked(best);
            }
            command->print_result((command->wants_json() ? sweep_json : sweep_text)(ranked));
            return ranked.plans.front().fits ? Status::Fine : Status::PlanHasErrors;
          }};
}

}  // namespace stagecut
