#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/mindspore/mindspore.h"

namespace stagecut {
namespace {

/// A value for each piece: one list of the stages, or one such list for each chunk.
SettingValue by_chunk_and_stage(const std::vector<int>& values, const Setup& setup) {
  std::vector<SettingValue> rows = mapped(indices(setup.chunks), [&](int chunk) {
    const auto first = values.begin() + (static_cast<ptrdiff_t>(chunk) * setup.stages);
    return SettingValue::numbers({first, first + setup.stages});
  });
  return rows.size() == 1 ? rows[0] : SettingValue::list(std::move(rows));
}

/// `select_recompute: True` would mean the MLP's activation, so attention's core is named by its pattern.
std::vector<ChangeGroup> mindformers_recomputation(const PlanView& view, const LaunchSizes& sizes, bool is_legacy) {
  const Setup& setup = view.plan.setup;
  const bool is_counted = !sizes.recomputes_all && std::ranges::max(sizes.recomputed) > 0;
  const bool is_selective = setup.training && view.plan.request.recompute == Recompute::Selective;
  const std::string core = is_legacy ? R"(attention\.flash_attention)" : R"(self_attention\.core_attention)";
  return {
      {{"recompute_config.recompute",
        is_counted ? by_chunk_and_stage(sizes.recomputed, setup) : SettingValue::on(sizes.recomputes_all)}},
      {{"recompute_config.select_recompute", is_selective ? SettingValue::words({core}) : SettingValue::on(false)}}};
}

std::string_view mindspore_type(DType type) {
  if (type == DType::Float16) return "float16";
  return type == DType::BFloat16 ? "bfloat16" : "float32";
}

}  // namespace

std::vector<ChangeGroup> mindformers_changes(const PlanView& view, bool is_legacy) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  const int each = length(graph.layers) / setup.pieces();
  const std::vector<int> offsets =
      mapped(layer_form(graph, view.plan, {.mtp = true}).split.counts, [&](int count) { return count - each; });
  const bool is_piped = setup.stages > 1;
  ChangeGroup zero = {switch_change("parallel.enable_parallel_optimizer", sizes.zero > 0)};
  if (sizes.zero > 0)
    zero.push_back(word_change("parallel.parallel_optimizer_config.optimizer_level", fmt::format("level{}", sizes.zero),
                               "level1"));

  std::vector<ChangeGroup> groups = {
      {size_change("runner_config.batch_size", sizes.micro_batch), size_change("micro_batch_interleave_num", 1, 1)},
      // With one stage, MindFormers ignores micro_batch_num, so the micro-batches become accumulation steps.
      {size_change("runner_config.gradient_accumulation_steps", is_piped ? 1 : setup.micro_batches, 1),
       size_change("parallel_config.micro_batch_num", is_piped ? setup.micro_batches : 1)},
      zero,
      {switch_change("parallel.pipeline_config.pipeline_interleave", setup.chunks > 1),
       size_change("model.model_config.pp_interleave_num", setup.chunks, 1)},
      {word_change("parallel.pipeline_config.pipeline_scheduler",
                   setup.schedule_kind == ScheduleKind::GPipe ? "gpipe" : "1f1b", "1f1b")},
      {size_change("parallel_config.data_parallel", setup.replicas)},
      {size_change("parallel_config.model_parallel", sizes.tensor_parallel, 1)},
      {size_change("parallel_config.context_parallel", sizes.context_parallel, 1)},
      {size_change("parallel_config.expert_parallel", sizes.expert_parallel, 1)},
      {switch_change("parallel_config.use_seq_parallel", sizes.sequence_parallel)},
      {size_change("parallel_config.pipeline_stage", setup.stages, 1)},
      {{"model.model_config.offset", by_chunk_and_stage(offsets, setup)}},
      {word_change("model.model_config.compute_dtype", mindspore_type(sizes.precision))},
      {size_change(is_legacy ? "model.model_config.mtp_depth" : "model.model_config.mtp_num_layers",
                   has_mtp(graph) ? 1 : 0, 0)}};
  append(groups, mindformers_recomputation(view, sizes, is_legacy));
  if (graph.dims.contains("sequence"))
    groups.push_back({size_change("model.model_config.seq_length", graph.dims.at("sequence"))});
  return groups;
}

std::string mindformers_config(const PlanView& view) {
  ChangeGroup entries;
  for (const ChangeGroup& group : mindformers_changes(view, false)) append(entries, group);
  std::erase_if(entries, [](const Change& entry) { return entry.is_usual && entry.name.ends_with("mtp_num_layers"); });
  // Keys are gathered under their sections, in the order in which those first come up.
  Strings sections;
  const auto section_of = [](const Change& entry) { return entry.name.substr(0, entry.name.find('.')); };
  for (const Change& entry : entries) intern(sections, section_of(entry));
  std::ranges::stable_sort(entries, {}, [&](const Change& entry) { return index_of(sections, section_of(entry)); });

  // `open` is the path of the previous key. Only the sections that the next key does not share with it get a heading.
  std::string text;
  std::vector<std::string_view> open;
  for (const Change& entry : entries) {
    const std::vector<std::string_view> path = split(entry.name, '.');
    size_t depth = std::ranges::mismatch(open, path).in1 - open.begin();
    if (depth == 0 && !text.empty()) text += '\n';
    for (; depth + 1 < path.size(); ++depth) text += fmt::format("{:{}}{}:\n", "", 2 * depth, path[depth]);
    text += fmt::format("{:{}}{}: {}\n", "", 2 * depth, path.back(), value_literal(entry.value, Language::Yaml, true));
    open = path;
  }
  return text;
}

}  // namespace stagecut
