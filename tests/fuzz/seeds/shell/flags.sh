#!/bin/bash
#SBATCH --nodes=2 --gres=gpu:h100:4
set -eu
TP=${TP:-2}; PP=$((1 + 1))
size() { echo $(( $1 * 2 )); }
case "${MODE:-plain}" in
  fp8|fast) TYPE="--fp8-format hybrid --bf16" ;;
  *) TYPE=--bf16 ;;
esac
MODEL=(--num-layers 4 --hidden-size 16 --ffn-hidden-size 32 --num-attention-heads 4 --seq-length 8 --vocab-size 64)
if [ "$TP" -gt 1 ] && [[ -z ${NO_SP:-} ]]; then MODEL+=(--sequence-parallel); fi
for flag in swiglu disable-bias-linear; do MORE="${MORE:-} --$flag"; done
cat > ds.json <<END
{"steps": $PP}
END
torchrun --nnodes $SLURM_NNODES --nproc_per_node=4 pretrain_gpt.py "${MODEL[@]}" $TYPE $MORE \
  --tensor-model-parallel-size $TP --pipeline-model-parallel-size $PP \
  --micro-batch-size 1 --global-batch-size $(size 4) --save `pwd`/out 2>&1 | tee log
