#include <algorithm>

#include "core/base/lists.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

/// What argparse refuses, of the flags that were understood all the same.
std::vector<Refusal> refused_spellings(SettingsReader& in) {
  std::vector<Refusal> refusals;
  const std::vector<Setting>& all = in.settings().all;
  for (int at = 0; at < length(all); ++at) {
    const std::string flag = printable(all[at].written);
    if (in.was_read(at) && !all[at].is_outer() && flag.starts_with("--") && contains(flag, '_'))
      refusals.push_back({fmt::format("{}, unless it is spelt with hyphens", flag)});
    if (in.switches_with_values().contains(at)) refusals.push_back({fmt::format("a value after {}", flag)});
  }
  if (const std::string norm = in.text("normalization").value_or("");
      matches_any("rmsnorm layernorm", lower(norm)) && !matches_any("RMSNorm LayerNorm", norm))
    refusals.push_back({"a --normalization that is not spelt RMSNorm or LayerNorm"});
  return refusals;
}

}  // namespace

/// From `validate_args` and `TransformerConfig`.
std::vector<Refusal> refused_flags(SettingsReader& in, const Launch& launch) {
  const Request& request = launch.request;
  const int tensor_parallel = launch.tensor_parallel.value_or(1);
  const auto has = [&](std::string_view names) { return in.peek(names) != nullptr; };
  const bool interleaves =
      has("num_layers_per_virtual_pipeline_stage") || in.size("num_virtual_stages_per_pipeline_rank") > 1;

  std::vector<Refusal> refusals = refused_spellings(in);
  if (in.is_on("bf16") && in.is_on("fp16")) refusals.push_back({"--bf16 beside --fp16", "bf16"});
  if (has("seq_length") && has("encoder_seq_length")) refusals.push_back({"--seq-length beside --encoder-seq-length"});
  if (interleaves && request.stages == 1)
    refusals.push_back({"virtual stages without a pipeline", "pipeline_model_parallel_size"});
  if (has("pipeline_model_parallel_layout") &&
      (interleaves || has("decoder_first_pipeline_num_layers decoder_last_pipeline_num_layers")))
    refusals.push_back({"a layout beside other flags that split the layers", "pipeline_model_parallel_size"});
  if (in.is_on("tp_comm_overlap") && tensor_parallel == 1)
    refusals.push_back({"--tp-comm-overlap without tensor and sequence parallelism", "tp_comm_overlap"});
  if (in.is_on("overlap_param_gather") && (request.zero == 0 || !in.is_on("overlap_grad_reduce")))
    refusals.push_back({"--overlap-param-gather without --use-distributed-optimizer and --overlap-grad-reduce",
                        "overlap_param_gather"});
  if (in.word("recompute_granularity") == "full" && (!has("recompute_method") || !has("recompute_num_layers")))
    refusals.push_back(
        {"full recomputation without --recompute-method and --recompute-num-layers", "recompute_granularity"});

  if (const auto longest = in.size("max_position_embeddings"); longest && in.size(sequence_flag(in)) > *longest)
    refusals.push_back({"a --seq-length above --max-position-embeddings", "max_position_embeddings"});

  const Setting* layout = in.peek("pipeline_model_parallel_layout");
  // This is used only for two stages, where a layout of more than two pieces means chunks.
  const bool has_chunks = interleaves || (layout != nullptr && std::ranges::count(layout->value.text, '|') >= 2);
  if (has_chunks && request.stages == 2 && in.is_on("no_overlap_p2p_communication"))
    refusals.push_back({"to interleave two stages without overlapping their sends", "no_overlap_p2p_communication"});

  const bool has_shards = tensor_parallel > 1 || request.search.context_parallel > 1;
  if (has_shards && !in.settings().program.empty() && in.text("env.cuda_device_max_connections") != "1") {
    refusals.push_back(
        {"tensor and context parallelism before Blackwell, unless CUDA_DEVICE_MAX_CONNECTIONS=1 is exported"});
  }
  in.take_unknowns();  // none of these decides the plan
  return refusals;
}

}  // namespace stagecut
