NGPU=4 ./run_train.sh --module llama3 --config small --parallelism.pipeline_parallel_degree 2 \
  --training.max_context_length 8 --training.num_tokens_per_microbatch_per_dp_rank 8 \
  --parallelism.num_pp_microbatches 4 activation-checkpoint:none
