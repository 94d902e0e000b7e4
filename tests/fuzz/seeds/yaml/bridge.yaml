_target_: megatron.bridge.training.config.ConfigContainer
mixed_precision: bf16_mixed
model:
  num_layers: 4
  hidden_size: 16
  num_attention_heads: 4
  vocab_size: 64
  seq_length: 8  # tokens
  pipeline_model_parallel_size: 2
  pipeline_model_parallel_layout:
  - [embedding, decoder, decoder]
  - [decoder, decoder, loss]
train: {micro_batch_size: 1, global_batch_size: 4}
