#!/bin/bash
# Llama 3 70B under Megatron-LM, on 16 nodes of 8 H100s.
#SBATCH --nodes=16
#SBATCH --gres=gpu:h100:8

export CUDA_DEVICE_MAX_CONNECTIONS=1

TP=${TP:-4}
PP=${PP:-8}
SEQUENCE=8192

MODEL_ARGS=(
    --num-layers 80
    --hidden-size 8192
    --ffn-hidden-size 28672
    --num-attention-heads 64
    --group-query-attention
    --num-query-groups 8
    --vocab-size 128256
    --seq-length $SEQUENCE
    --max-position-embeddings $SEQUENCE
    --position-embedding-type rope
    --normalization RMSNorm
    --swiglu
    --disable-bias-linear
    --untie-embeddings-and-output-weights
    --attention-dropout 0
    --hidden-dropout 0
)

PARALLEL_ARGS=(
    --tensor-model-parallel-size $TP
    --pipeline-model-parallel-size $PP
    --sequence-parallel
    --use-distributed-optimizer
    --overlap-grad-reduce
    --overlap-param-gather
)

TRAINING_ARGS=(
    --micro-batch-size 1
    --global-batch-size 256
    --bf16
    --cross-entropy-loss-fusion
    --train-iters 10000
    --lr 1.5e-4
    --data-path "$DATA"
    --tokenizer-type HuggingFaceTokenizer
    --tokenizer-model "$TOKENIZER"
)

srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 8 --rdzv-backend c10d --rdzv-endpoint "$HEAD_NODE" \
    pretrain_gpt.py "${MODEL_ARGS[@]}" "${PARALLEL_ARGS[@]}" "${TRAINING_ARGS[@]}"
