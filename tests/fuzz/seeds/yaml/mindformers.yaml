runner_config:
  batch_size: 1
parallel_config:
  data_parallel: &dp 2
  pipeline_stage: 2
  micro_batch_num: 4
recompute_config:
  recompute: [1, 0]
model:
  model_config:
    seq_length: 8
    offset: [-1, 1]
dataset: {shards: *dp}
