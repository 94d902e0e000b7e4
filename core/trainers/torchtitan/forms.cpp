#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/launcher.h"
#include "core/trainers/torchtitan/torchtitan.h"

namespace stagecut {
namespace {

bool is_titan(const Settings& settings) {
  return settings.runs("torchtitan.train *torchtitan/train.py *run_train.sh") ||
         mentions(settings, "parallelism.* *_parallel_degree module_fqns_per_model_part model.flavor job.config_file");
}

std::optional<std::string> titan_config_file(const Settings& settings) {
  const SettingsReader in(settings);
  const Setting* path = in.peek("job.config_file env.config_file");
  return path != nullptr ? std::optional(path->value.text) : std::nullopt;
}

bool is_for_toml(const Settings& settings) {
  return is_titan(settings) &&
         (settings.language != Language::Shell || titan_config_file(settings) ||
          mentions(settings, "seq_len local_batch_size pipeline_parallel_microbatch_size activation_checkpoint.mode"));
}

void read_titan_replicas(SettingsReader& in, Launch& launch) {
  Request& request = launch.request;
  const int replicated = in.integer("data_parallel_replicate_degree", 1, limits::kDevices).value_or(1);
  const int sharded = in.integer("data_parallel_shard_degree", -1, limits::kDevices).value_or(-1);
  const std::string reshards = in.choice("fsdp_reshard_after_forward", "default always never", "default");
  if (sharded == 0 || int64_t{replicated} * sharded > limits::kDevices)
    in.reject("data_parallel_shard_degree", "must be -1 or a number of ranks");
  if (sharded > 0) launch.replicas = replicated * sharded;
  if (sharded == 1 && request.search.context_parallel == 1) return;
  // FSDP is ZeRO 3 if it frees the weights after the forward pass, and ZeRO 2 if it keeps them. By default it frees
  // them only without a pipeline.
  request.zero = reshards == "always" || (reshards == "default" && request.stages == 1) ? 3 : 2;
  if (replicated > 1) {
    in.caution("data_parallel_replicate_degree",
               "this plan shards over all replicas, and the run over only some of them, so it needs more memory");
  }
}

/// What both releases spell alike.
Launch read_titan(SettingsReader& in) {
  Launch launch{.tensor_parallel = in.integer("tensor_parallel_degree", 1, limits::kShards)};
  Request& request = launch.request;
  SearchOptions& search = request.search;
  request.stages = in.integer("pipeline_parallel_degree", 1, limits::kPieces).value_or(1);
  const std::optional<ScheduleKind> schedule = read_titan_schedule(in);
  if (request.stages > 1) request.schedule = schedule;
  search.context_parallel = in.integer("context_parallel_degree", 1, limits::kShards).value_or(1);
  search.expert_parallel = in.integer("expert_parallel_degree", 1, limits::kDevices).value_or(1);
  const int expert_shards = in.integer("expert_tensor_parallel_degree", 1, limits::kShards).value_or(1);
  if (search.expert_parallel > 1) search.expert_shards = expert_shards;
  const bool splits_sequence = in.flag("enable_sequence_parallel").value_or(true);
  if (launch.tensor_parallel > 1) search.sequence_parallel = splits_sequence;
  read_titan_replicas(in, launch);

  request.graph.precision =
      in.choice("mixed_precision_param", "bfloat16 float32") == "float32" ? Precision::Fp32 : Precision::Bf16;
  const std::string converters = lower(in.value("model.converters").value_or(SettingValue()).shown());
  if (in.is_on("enable_float8_linear") || matches_any("*float8* *mx*", converters))
    request.graph.precision = Precision::Fp8;
  if (in.is_on("enable_async_tensor_parallel")) request.overlap = Overlap{.tensor = true};
  if (in.choice("expert_parallel_comm_backend", "standard deepep") == "deepep") request.dispatcher = Dispatcher::DeepEp;
  return launch;
}

void read_titan_recomputation(SettingsReader& in, std::string_view name, Request& request) {
  const std::string mode = in.choice(name, "none selective* full memory_budget memory-budget", "selective");
  if (mode == "full") request.recompute = Recompute::Full;
  if (mode == "full" || mode == "none") return;
  request.recompute = Recompute::Selective;
  in.caution(name, "this plan recomputes only attention's core, so the run needs less memory and more time");
}

/// A step may be several rounds of the pipeline, whose gradients add up. One without a pipeline has a single pass.
void read_titan_batches(SettingsReader& in, int micro_batch, int per_round, std::string_view step_name,
                        std::optional<int64_t> step, Launch& launch) {
  Request& request = launch.request;
  request.graph.dims["batch"] = micro_batch;
  if (step && request.stages == 1) {
    request.global_batch = step;
    return;
  }
  request.micro_batches = per_round;
  if (step && (!launch.replicas || *step != int64_t{micro_batch} * per_round * *launch.replicas))
    in.caution(step_name, "this plan is one round of the pipeline, of which a step may have several");
}

/// The size of a step, or nothing for torchtitan's -1, which leaves it open, and for an absurd one.
std::optional<int64_t> step_size(SettingsReader& in, std::string_view name) {
  const double size = in.real(name).value_or(-1);
  return size >= 1 && size < 0x1p40 ? std::optional(static_cast<int64_t>(size)) : std::nullopt;
}

Launch read_titan_toml(SettingsReader& in) {
  Launch launch = read_titan(in);
  in.value("job.config_file");
  launch.request.graph.dims["sequence"] = in.size("training.seq_len").value_or(2048);
  const int local = in.size("training.local_batch_size training.batch_size").value_or(8);
  const int piped = in.size("pipeline_parallel_microbatch_size").value_or(1);
  const int micro_batch = launch.request.stages > 1 ? piped : local;
  if (launch.request.stages == 1) launch.micro_batch_in_a_pipeline = piped;
  if (local % micro_batch != 0)
    in.reject("pipeline_parallel_microbatch_size", fmt::format("must divide the local batch of {}", local));
  read_titan_batches(in, micro_batch, local / micro_batch, "global_batch_size", step_size(in, "global_batch_size"),
                     launch);
  in.value("selective_ac_option");
  read_titan_recomputation(in, "activation_checkpoint.mode", launch.request);
  return launch;
}

Launch read_titan_overrides(SettingsReader& in) {
  Launch launch = read_titan(in);
  const int sequence = in.size("max_context_length").value_or(2048);
  const int tokens = in.size("num_tokens_per_microbatch_per_dp_rank").value_or(16384);
  launch.request.graph.dims["sequence"] = std::min(sequence, tokens);
  if (tokens > sequence && tokens % sequence != 0)
    in.caution("num_tokens_per_microbatch_per_dp_rank", "this plan rounds it up to whole sequences");
  std::optional<int64_t> step = step_size(in, "num_tokens_per_train_step");
  if (step) step = ceil_divide(*step, std::min(sequence, tokens));
  const int per_round = in.integer("num_pp_microbatches", 1, limits::kMicroBatches).value_or(1);
  read_titan_batches(in, static_cast<int>(ceil_divide(tokens, sequence)), launch.request.stages > 1 ? per_round : 1,
                     "num_tokens_per_train_step", step, launch);
  read_titan_recomputation(in, "activation_checkpoint", launch.request);
  const Setting* lists = in.peek("module_fqns_per_model_part");
  if (lists != nullptr && lists->value.shown().find("lm_head") == std::string::npos)
    in.caution("module_fqns_per_model_part", "no list names lm_head, so torchtitan builds the model without its head");
  in.caution("config env.config",
             "its recipe is written in Python, so whatever is not overridden is taken to be "
             "torchtitan's default");
  return launch;
}

/// tyro turns a switch off by another flag.
void prepare_titan(SettingsReader& in) {
  for (const std::string name : {"enable_sequence_parallel", "enable_async_tensor_parallel"})
    in.respell("no_" + name, name, true);
  if (in.settings().language == Language::Shell) in.take_switches_as_bare();
}

/// tyro 1.0 ends a list only at a flag that is spelt with hyphens. It takes any other, and all that follows, for
/// modules.
const Setting* flag_swallowed_by_lists(const Settings& settings) {
  const Setting* lists = settings.find("parallelism.module_fqns_per_model_part");
  if (lists == nullptr || !lists->written.starts_with("--") || lists == &settings.all.back()) return nullptr;
  const Setting* next = std::next(lists);
  return next->written.starts_with("--") && contains(next->written, '_') ? next : nullptr;
}

std::string mend_titan_flags(std::string text, const Settings& settings) {
  if (const Setting* flag = flag_swallowed_by_lists(settings); flag != nullptr && flag->name_span)
    std::replace(text.begin() + flag->name_span.begin, text.begin() + flag->name_span.end, '_', '-');
  return text;
}

/// Those of a TOML that hold keys which were understood all the same.
std::set<std::string> unknown_sections(const SettingsReader& in) {
  std::set<std::string> sections;
  const Settings& settings = in.settings();
  for (int at = 0; settings.language == Language::Toml && at < length(settings.all); ++at) {
    const std::string& name = settings.all[at].name;
    const std::string section = name.substr(0, name.find('.'));
    if (in.was_read(at) && section != name &&
        !matches_any("job model training parallelism activation_checkpoint experimental float8 quantize", section))
      sections.insert(section);
  }
  return sections;
}

std::vector<Refusal> refused_titan_settings(SettingsReader& in, const Launch& launch) {
  std::vector<Refusal> refusals;
  if (const Setting* flag = flag_swallowed_by_lists(in.settings())) {
    refusals.push_back({fmt::format("to see {} as a flag after the lists of modules, unless it is spelt with hyphens",
                                    printable(flag->written)),
                        flag->name});
  }
  for (const std::string& section : unknown_sections(in))
    refusals.push_back({fmt::format("the section [{}], which it does not have", printable(section))});
  const SearchOptions& search = launch.request.search;
  const int64_t sharded = in.integer("data_parallel_shard_degree", -1, limits::kDevices).value_or(-1);
  if (sharded > 0 &&
      sharded * search.context_parallel * launch.tensor_parallel.value_or(1) % search.expert_parallel != 0)
    refusals.push_back(
        {"to spread experts over replicas that are not sharded", "parallelism.data_parallel_shard_degree"});
  return refusals;
}

std::vector<Refusal> refused_titan_overrides(SettingsReader& in, const Launch& launch) {
  std::vector<Refusal> refusals = refused_titan_settings(in, launch);
  const bool needs_eager_launches = launch.request.stages > 1 || launch.request.search.expert_parallel > 1;
  if (needs_eager_launches && !in.is_on("disable_cuda_graphs"))
    refusals.push_back({"stages or spread experts without --training.disable-cuda-graphs, unless the recipe sets it"});
  return refusals;
}

std::vector<ChangeGroup> write_titan(const PlanView& view, const Settings& settings, TitanRelease release) {
  const bool lists_modules =
      release == TitanRelease::Present ||
      mentions(settings, "module_fqns_per_model_part *_less_layers pipeline_parallel_layers_per_stage");
  std::vector<ChangeGroup> groups = titan_changes(view, release, lists_modules);
  if (settings.language != Language::Shell) return groups;
  // What a Python recipe sets is not known. So its overrides are one group, and any change to the plan writes them all.
  ChangeGroup all;
  for (ChangeGroup& group : groups) {
    group = as_titan_flags(group, release);
    append(all, group);
  }
  if (release == TitanRelease::Present) groups = {all};
  groups.push_back(device_changes(settings, view.plan.setup.devices()));
  return groups;
}

}  // namespace

std::vector<LaunchForm> torchtitan_forms() {
  const LaunchForm toml{
      .title = "torchtitan's TOML",
      .recognises = is_for_toml,
      .base_file = titan_config_file,
      .prepare = prepare_titan,
      .read = read_titan_toml,
      .read_devices = launcher_devices,
      .read_split = read_titan_split,
      .refusals = refused_titan_settings,
      .unmodelled = {{"enable_cpu_offload early_step_in_backward enable_fsdp_float8_all_gather", kNeedsLess},
                     {"training.dtype", kNeedsLess, "float32"},
                     {"disable_loss_parallel", kNeedsMore},
                     {"pipeline_parallel_schedule_csv",
                      "the plan has a built-in schedule; give that file to --schedule-file"},
                     {"pipeline_parallel_split_points", "the layers are split in another way than in this plan"},
                     {"optimizer.name", "the plan holds Adam's state in its place", "adam adamw"},
                     {"override.* custom_import custom_config_module", kDiffers}},
      .harmless =
          {"job.* model.* profiling.* profiler.* metrics.* optimizer.* lr_scheduler.* checkpoint.* validation.* "
           "validator.* comm.* debug.* compile.* quantize.* float8.* fault_tolerance.* dataloader.* "
           "training.dataloader.* activation_checkpoint.* module dump_folder hf_assets_path dataset* max_norm steps "
           "warmup_steps gc_* training.compile seed mixed_precision_reduce disable_cuda_graphs "
           "context_parallel_rotate_method context_parallel_load_balancer "
           "context_parallel_ptrr_mask_key "
           "spmd_backend pipeline_parallel_expert_parallel_overlap enable_fsdp_symm_mem"},
      .model_names = "model.name model.flavor config env.config",
      .write = [](const PlanView& view,
                  const Settings& settings) { return write_titan(view, settings, TitanRelease::Toml); },
      .mend = mend_titan_flags};

  LaunchForm overrides = toml;
  overrides.title = "torchtitan's overrides";
  overrides.recognises = is_titan;
  overrides.read = read_titan_overrides;
  overrides.write = [](const PlanView& view, const Settings& settings) {
    return write_titan(view, settings, TitanRelease::Present);
  };
  overrides.refusals = refused_titan_overrides;
  overrides.narrow = narrow_to_titan_overrides;
  return {toml, overrides};
}

}  // namespace stagecut
