NPROC_PER_NODE=4 megatron sft --model small --train_type lora --lora_rank 4 --pipeline_model_parallel_size 2 \
  --max_length 8 --micro_batch_size 1 --global_batch_size 8 --recompute_granularity full --recompute_method uniform
