trainer:
  devices: 2
  num_nodes: 2
  precision: bf16
model:
  micro_batch_size: 1
  global_batch_size: 8
  pipeline_model_parallel_size: 2
  encoder_seq_length: 8
  max_position_embeddings: ${.encoder_seq_length}
