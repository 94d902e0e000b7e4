#!/usr/bin/env python3
"""Compares with Megatron-LM's parser and its division of layers. Usage: check_megatron.py STAGECUT_CLI."""
import os
import random
import re
import sys
import warnings
from types import SimpleNamespace
from typing import Any

from harness import Case, arguments_of, commas, compare, import_torch, random_split, require, run_statements, stand_in_for

require("torch", "megatron")
warnings.simplefilter("ignore")
import_torch()
stand_in_for("triton")

import torch
from megatron.core import num_microbatches_calculator, parallel_state, utils
from megatron.core.models.common.embeddings import rope_utils
from megatron.core.pipeline_parallel import schedules
from megatron.core.transformer import transformer_config
from megatron.core.transformer.moe import moe_utils
from megatron.core.transformer.moe.moe_layer import MoELayer
from megatron.core.transformer.transformer_block import get_num_layers_to_build
from megatron.core.transformer.transformer_layer import get_transformer_layer_offset
from megatron.training import arguments
from megatron.training.argument_utils import core_transformer_config_from_args

# An H100 with a recent Transformer Engine, as far as the checks can tell.
arguments.get_device_arch_version = lambda: 9
for module in (arguments, transformer_config, utils):
    module.is_te_min_version = lambda *_, **__: True
torch.cuda.get_device_capability = lambda: (9, 0)
rope_utils.fused_apply_rotary_pos_emb = object()
for name in ("permute", "permute_with_probs", "sort_chunks_by_index", "sort_chunks_by_index_with_probs", "unpermute"):
    setattr(moe_utils, f"fused_{name}", object())


def split_flags(dice: random.Random, layers: int, stages: int, has_mtp: bool) -> list[str]:
    chunks = dice.choice([1, 1, 2, 3])
    kind = dice.choice(["even", "even", "ends", "accounted", "layout", "layout", "per chunk"])
    if kind == "layout" and stages > 1:
        pieces = ["t" * count for count in random_split(dice, layers, stages * chunks, 0)]
        return [f'--pipeline-model-parallel-layout "E{"|".join(pieces)}{"m" * has_mtp}L"']
    flags = [f"--num-virtual-stages-per-pipeline-rank {chunks}"] if chunks > 1 else []
    if kind == "per chunk":
        return [f"--num-layers-per-virtual-pipeline-stage {dice.choice([1, 2, 3])}"]
    if kind == "ends" and stages > 1:
        ends = dice.choice([["first"], ["last"], ["first", "last"]])
        flags += [f"--decoder-{end}-pipeline-num-layers {dice.choice([2, 3, 4, 6])}" for end in ends]
    if kind == "accounted":
        flags += [f"--account-for-{end}-in-pipeline-split" for end in ("embedding", "loss")]
    return flags


def draw(dice: random.Random) -> Case:
    def sometimes(share: float, *flags: str) -> list[str]:
        return list(flags) if dice.random() < share else []

    layers, stages = dice.choice([12, 12, 22, 24, 24]), dice.choice([1, 2, 2, 3, 4, 4])
    tensor, context, replicas = dice.choice([1, 1, 2, 4]), dice.choice([1, 1, 1, 2]), dice.choice([1, 2, 4])
    experts, has_mtp = dice.choice([0, 0, 8]), dice.random() < 0.15
    micro_batches = dice.choice([2, 4, 8, 10, 12, 12, 12, 24, 24])
    flags = [f"--num-layers {layers} --hidden-size 256 --num-attention-heads 8 --vocab-size 1024 --tokenizer-type NullTokenizer",
             f"--seq-length {dice.choice([64] * 9 + [66])} --max-position-embeddings 128 --disable-bias-linear",
             f"--tensor-model-parallel-size {tensor}", f"--pipeline-model-parallel-size {stages}",
             f"--context-parallel-size {context}", f"--micro-batch-size 1 --global-batch-size {micro_batches * replicas}",
             dice.choice(["--bf16", "--bf16", "--bf16", "--fp16"]), *split_flags(dice, layers, stages, has_mtp),
             *sometimes(0.9, "--position-embedding-type rope"), *sometimes(0.8, "--sequence-parallel"),
             *sometimes(0.7, "--use-distributed-optimizer"), *sometimes(0.3, "--overlap-grad-reduce"),
             *sometimes(0.1, "--tp-comm-overlap"), *sometimes(0.1, "--no-overlap-p2p-communication"),
             *sometimes(0.1, f"--microbatch-group-size-per-virtual-pipeline-stage {dice.choice([3, 5, 6])}"),
             *sometimes(has_mtp, "--mtp-num-layers 1"),
             *dice.choice([[], [], ["--recompute-activations"],
                           ["--recompute-granularity full --recompute-method block --recompute-num-layers 1"],
                           ["--recompute-granularity full", "--recompute-method uniform", "--recompute-num-layers 1"]])]
    if experts:
        flags += [f"--num-experts {experts} --moe-token-dispatcher-type alltoall",
                  f"--expert-model-parallel-size {dice.choice([1, 2, 2, 4])}", *sometimes(0.5, "--expert-tensor-parallel-size 1")]
    ranks = tensor * context * replicas * stages
    script = "export CUDA_DEVICE_MAX_CONNECTIONS=1\n" * (dice.random() < (0.95 if tensor * context > 1 else 0.5))
    script += f"torchrun --nnodes {ranks} --nproc-per-node 1 pretrain_gpt.py \\\n  " + " \\\n  ".join(flags) + "\n"

    new_stages = dice.choice([stages, stages, 2, 4])
    pieces = new_stages * dice.choice([1, 1, 2])
    change = ["--stages", str(new_stages), "--layers", commas(random_split(dice, layers, pieces, dice.choice([0, 1])))]
    for option in dice.sample(["--recompute full", "--recompute none", "--recompute-layers 1", "--recompute-modules mlp,layernorm",
                               "--zero 0", "--zero 1", "--overlap dp,tp", "--overlap none", "--gradients bf16", "--precision bf16",
                               "--precision fp8", "--micro-batches 10", "--replicas 8", "--offload optimizer", "--optimizer-state bf16",
                               f"--devices {new_stages * context * 8} --replicas 4"], 2):
        change += option.split()
    return Case(script, ".sh", change=change)


def layers_by_piece(ranks: int, environment: str, flags: list[str]) -> list[int]:
    os.environ.pop("CUDA_DEVICE_MAX_CONNECTIONS", None)
    os.environ.update(re.findall(r"^(CUDA_\w+)=(.*)$", environment, re.MULTILINE), WORLD_SIZE=str(ranks))
    own_arguments, sys.argv = sys.argv, ["pretrain_gpt.py", *flags]
    try:
        args = arguments.validate_args(arguments.parse_args())
    finally:
        sys.argv = own_arguments
    config = core_transformer_config_from_args(args)
    stages, chunks = args.pipeline_model_parallel_size, args.virtual_pipeline_model_parallel_size
    micro_batches = num_microbatches_calculator.ConstantNumMicroBatchesCalculator(
        args.global_batch_size, args.micro_batch_size, args.data_parallel_size, False, 0).get()

    # These checks run only once the job has started.
    if chunks:
        run_statements(schedules.forward_backward_pipelining_with_interleaving, r"^if .*microbatch_group_size|^final_microbatch",
                       {"config": config, "num_microbatches": micro_batches, "pipeline_parallel_size": stages})
    if args.num_experts:
        group = SimpleNamespace(size=lambda: args.tensor_model_parallel_size)
        run_statements(MoELayer.forward, r"^if .*sequence_parallel", {"self": SimpleNamespace(training=True, attn_tp_group=group, config=config)})
        utils.divide(ranks, args.expert_tensor_parallel_size * args.expert_model_parallel_size * stages)
    if args.sequence_parallel:
        utils.divide(args.seq_length // args.context_parallel_size, args.tensor_model_parallel_size)

    parallel_state.set_virtual_pipeline_model_parallel_world_size(chunks)
    counts: list[int] = []
    for chunk in range(chunks) if chunks else [None]:
        for stage in range(stages):
            parallel_state.set_pipeline_model_parallel_rank(stage)
            count = get_num_layers_to_build(config, chunk, stage)
            if count and get_transformer_layer_offset(config, chunk, stage) != sum(counts):
                raise ValueError(f"the layers of piece {len(counts)} are not the next in order")
            counts.append(count)
    return counts


def judge_launch(_: Case, script: str) -> list[int]:
    environment, _, nodes, _, per_node, _, *flags = arguments_of(script, "torchrun")
    return layers_by_piece(int(nodes) * int(per_node), environment, flags)


def judge_flags(case: Case, exported: str, _: dict[str, Any]) -> list[int]:
    """As its comments say: the flags that it lists are removed, and its own are added."""
    comments = " ".join(line[1:].strip() for line in exported.splitlines() if line.startswith("#"))
    removed = {"--" + name for name in re.search(r"where it has them: (.*)\.", comments)[1].split(", ")}
    kept, is_kept = [], True
    for word in arguments_of(case.launch, "torchrun")[6:]:
        is_kept = word not in removed if word.startswith("--") else is_kept
        kept += [word] * is_kept
    environment, *added = arguments_of(exported + '\ntorchrun "${PARALLEL_ARGS[@]}"', "torchrun")
    return layers_by_piece(int(re.search(r"Launch (\d+) rank", comments)[1]), environment, kept + added)


compare(draw, judge_launch, {"megatron": judge_flags})
