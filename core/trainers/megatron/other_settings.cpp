#include "core/trainers/megatron/megatron.h"

/// The settings that no reader takes: which of them matter, and which do not.
namespace stagecut {

std::vector<Unmodelled> megatron_unmodelled() {
  constexpr std::string_view kRankOrder = "ranks are placed in another order, so the run's traffic differs";
  return {
      {"hybrid_layer_pattern hybrid_override_pattern is_hybrid_model heterogeneous_layers_config_* "
       "linear_attention_freq experimental_attention_variant attention_output_gate enable_mhc_connections "
       "moe_latent_size decoder_num_layers spec custom_model_provider_path embed_layernorm use_gated_attention "
       "post_*_layernorm num_experts_switch yaml_cfg",
       kOtherModel},
      {"window_size sliding_window*", "every layer attends to the whole sequence in this plan, so the run is faster"},
      {"hidden_dropout attention_dropout", "the model's own dropout is planned in its place"},
      {"fp4 fp4_format", "the products are not priced in FP4, so the run is faster and needs less memory"},
      {"fp8_param fp8_param_gather cpu_offloading cpu_offloading_num_layers fine_grained_activation_offloading "
       "distribute_saved_activations partition_activations checkpoint_in_cpu cpu_optimizer moe_paged_stash "
       "fp16_lm_cross_entropy use_layer_wise_distributed_optimizer freeze_all_layers freeze_llm freeze_lm "
       "freeze_parameters*",
       kNeedsLess},
      {"main_params_dtype", kNeedsLess, "*fp32 *float32"},
      {"mlp_chunks_for_training gtp_weight_remat_size expert_gtp_weight_remat_size", kNeedsLess, "1"},
      {"num_distributed_optimizer_instances", "the optimizer is sharded over fewer ranks, so the run needs more memory",
       "1"},
      {"fp32_residual_connection use_ema use_kl_loss keep_old_actor", kNeedsMore},
      {"kl_coef", "a reference model runs too, which needs more time and memory"},
      {"cuda_graph_impl enable_cuda_graph external_cuda_graph optimizer_cuda_graph",
       "CUDA graphs save the host's time and hold more memory than this plan"},
      {"defer_embedding_wgrad_compute", "the run is a little faster, and its last stage needs more memory"},
      {"delay_wgrad_compute moe_shared_expert_overlap use_sharp overlap_p2p_comm_warmup_flush "
       "overlap_param_gather_with_optimizer_step moe_router_group_topk",
       kMayBeFaster},
      {"first_last_layers_bf16 deterministic_mode batch_invariant_mode no_bias_swiglu_fusion no_bias_gelu_fusion "
       "no_bias_dropout_fusion no_masked_softmax_fusion no_gradient_accumulation_fusion empty_unused_memory_level",
       kMayBeSlower},
      {"gradient_accumulation_fusion bias_dropout_fusion", kMayBeSlower, "true"},
      {"moe_expert_capacity_factor moe_expert_rank_capacity_factor",
       "no token is dropped or padded in this plan, so the run's time and memory differ"},
      {"cp_comm_type", "context parallelism is priced as a ring", "p2p [p2p]"},
      {"hybrid_context_parallel hierarchical_context_parallel_sizes", "context parallelism is priced as a ring"},
      {"use_tp_pp_dp_mapping", kRankOrder},
      {"rampup_batch_size step_batch_size_schedule", "this plan is for the full batch, which the run reaches later"},
      {"variable_seq_lengths", "every sample has the full length in this plan"},
      {"standalone_embedding_stage pp_partition_method encoder_pipeline_model_parallel_size "
       "pipeline_model_parallel_split_rank",
       "the layers are split in another way than in this plan"},
      {"deepspeed deepspeed_config",
       "DeepSpeed's engine runs the step, with settings of its own, so the run's time and memory differ from this "
       "plan's"},
      {"activations_checkpoint_layers_per_pipeline num_micro_batches_with_partial_activation_checkpoints",
       "fewer layers are recomputed than in this plan, so the run needs more memory and less time"},
      {"skip_train perform_rl_step logits_load_dir", kDiffers},
  };
}

std::vector<std::string_view> megatron_harmless() {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): each text is a list of patterns
  return {
      // The course of training
      "lr lr_* *_lr *_lr_mult adam_* lion_* muon_* sgd_momentum *weight_decay* *_wd_* clip_grad seed *_seed* "
      "*init_method* *loss_scale* hysteresis train_iters train_samples train_tokens *_epochs iter_per_epoch exit_* "
      "finetune sft *eval* valid* test_* full_validation multiple_validation_sets calculate_per_token_loss "
      "*_loss_coeff *loss_scaling_factor qk_clip* mup_* use_mup *opt_param_scheduler *lr_scheduler "
      "decrease_batch_size_if_needed is_global_batch* _is_* train_sync_interval train_mode",
      // Data
      "data_* *_data *_data_path *dataset* dataloader_* split *tokenizer* tiktoken_* vocab_file merge_file "
      "vocab_extra_ids pad_vocab_size num_workers *mmap* eod_mask_loss reset_* *attention_mask_in_dataloader fim_* "
      "mask_* short_seq_prob *_path *_dir *_paths",
      // Checkpoints, logs and checks
      "save* load* no_save_* no_load_* *ckpt* *checkpoint_args* pretrained_checkpoint async_* replication* log_* "
      "*_log_* *logging* logger* tensorboard* *wandb* *one_logger* otel_* timing_* profile* *_profiler* nvtx_* "
      "record_* *straggler* check_* no_check_* rerun_* error_injection_* fault_* ft_* *_ft_* inprocess_* "
      "flight_recorder_* app_tag_* adlr_* *manual_gc* *barrier* *timeout* trust_remote_code *_initialization "
      "init_model_with_meta_device *_interval",
      // Arithmetic that costs the same
      "*epsilon *_eps rotary_* rope_* *rope_scaling *rope_fusion yarn_* mscale* layernorm_zero_centered_gamma "
      "apply_layernorm_1p *query_key_layer_scaling attention_softmax_in_fp32 openai_gelu *_fusion *fusion_impl "
      "*persist_layer_norm relative_attention_* softmax_type clone_scatter_* use_mcore_models *te_rng_tracker "
      "fp8_amax_* fp8_margin fp8_interval fp8_wgrad fp8_recipe fp4_* num_layers_at_*_in_bf16 flash_attention_version "
      "moe_router_* moe_token_drop_policy moe_input_jitter_eps moe_per_layer_logging moe_*_num_sms* moe_*_dtype "
      "moe_upcycling_* moe_use_upcycling enable_experimental encoder_num_layers encoder_seq_length",
      // Finer settings of what is planned or listed above
      "distributed_backend local_rank rank node_rank master_* rdzv_* tp_comm_* ddp_* align_* no_align_* *nccl* "
      "use_gloo_* disable_gloo_* *fsdp* *_sharding_strategy cuda_graph_* mamba_* use_mamba_* linear_* gdp_* dsa_* "
      "mhc_* moe_paged_stash_* pin_cpu_* overlap_cpu_optimizer_* use_torch_optimizer_for_cpu_offload "
      "*offload_fraction min_offloaded_* offload_modules wgrad_deferral_limit batch_invariant_* kitchen_* "
      "*_num_weight_shards transformer_pipeline_* use_layer_wise_param_layout "
      "no_async_tensor_model_parallel_allreduce no_pipeline_parallel abort_on_* max_padding_length "
      "loss_on_targets_only skip_train_iteration_range deepspeed_activation_checkpointing checkpoint_num_layers",
      // Other kinds of model and of run
      "inference_* rl_* grpo_* refit_* logits_* dino_* bert_* biencoder_* indexer_* retriever_* vision_* swin_* img_* "
      "patch_dim num_channels num_classes classes_fraction sample_rate query_in_block_prob max_tokens_to_oom "
      "mlp_chunks_for_prefill",
  };
  // NOLINTEND(bugprone-suspicious-missing-comma)
}

}  // namespace stagecut
