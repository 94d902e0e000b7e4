#!/usr/bin/env python3
"""Compares with torchtitan's parser, mesh, split and schedule. Usage: check_torchtitan.py STAGECUT_CLI.

It takes overrides or TOML, whichever the release on the path reads.
"""
import copy
import importlib.util
import logging
import random
import re
import tempfile
import tomllib
from typing import Any

from harness import Case, arguments_of, commas, compare, import_torch, random_split, require, run_statements, stand_in_for

require("torch", "tyro", "torchtitan")
import_torch()
stand_in_for("triton", "spmd_types", "grain", "datasets", "torchdata", "tensorboard", "torch.utils.tensorboard", "attn_gym",
             "torchtitan.components.dataloader")
logging.disable(logging.CRITICAL)

import torch
import torch.distributed as dist
from torch.testing._internal.distributed.fake_pg import FakeStore
from torchtitan.config import ConfigManager
from torchtitan.distributed import ParallelDims, pipeline_parallel

READS_TOML = importlib.util.find_spec("torchtitan.trainer") is None
SPLIT = "pipeline_module_split" if READS_TOML else "_pipeline_module_split"
SCHEDULES = {"1F1B": 1, "GPipe": 1, "Interleaved1F1B": 2, "LoopedBFS": 2, "InterleavedZeroBubble": 2, "ZBVZeroBubble": 2, "DualPipeV": 2}
DENSE = {"model_type": "llama", "num_hidden_layers": 6, "hidden_size": 256, "intermediate_size": 768,
         "num_attention_heads": 16, "vocab_size": 2048}
SPARSE = {"model_type": "qwen3_moe", "num_hidden_layers": 8, "hidden_size": 256, "intermediate_size": 768, "head_dim": 128,
          "moe_intermediate_size": 768, "num_attention_heads": 16, "num_key_value_heads": 8, "num_experts": 64,
          "num_experts_per_tok": 8, "vocab_size": 2048, "tie_word_embeddings": False}


def module_lists(counts: list[int]) -> list[list[str]]:
    lists = [[f"layers.{sum(counts[:piece]) + i}" for i in range(count)] for piece, count in enumerate(counts)]
    lists[0].insert(0, "tok_embeddings")
    lists[-1] += ["norm", "output" if READS_TOML else "lm_head"]
    return lists


def as_toml(settings: dict[str, dict[str, Any]]) -> str:
    return "".join(f"[{name}]\n" + "".join(f"{key} = {str(value).lower() if isinstance(value, bool) else repr(value)}\n"
                                           for key, value in section.items()) for name, section in settings.items())


def draw(dice: random.Random) -> Case:
    model = dice.choice([DENSE, SPARSE])
    layers, stages, schedule = model["num_hidden_layers"], dice.choice([1, 2, 2, 2, 3]), dice.choice(list(SCHEDULES))
    tensor, context = dice.choice([1, 1, 1, 2, 4, 16]), dice.choice([1, 1, 2])
    replicated, sharded = dice.choice([(1, 1), (1, 2), (1, 4), (2, 1), (1, 4)])
    sequence, micro_batches = dice.choice([64] * 9 + [66]), dice.choice([1, 2, 4, 6, 7, 8, 12])
    sizes = {"pipeline_parallel_degree": stages, "pipeline_parallel_schedule": schedule, "tensor_parallel_degree": tensor,
             "context_parallel_degree": context, "data_parallel_replicate_degree": replicated, "data_parallel_shard_degree": sharded,
             "expert_parallel_degree": dice.choice([1, 2, 4]) if model is SPARSE else 1}
    split = dice.choice(["own", "lists", "lists", "per stage"])
    if split == "per stage":
        sizes["pipeline_parallel_layers_per_stage"] = dice.choice([2, 3, 4])
    lists = module_lists(random_split(dice, layers, stages * SCHEDULES[schedule])) if split == "lists" and stages > 1 else None
    ranks = stages * tensor * context * replicated * sharded

    change = ["--stages", "2", "--layers", commas(random_split(dice, layers, dice.choice([2, 4]))),
              *dice.choice(["--recompute full", "--recompute none", "--zero 0", "--zero 3", "--micro-batches 6", "--replicas 8"]).split()]
    if READS_TOML:
        name, flavor = ("llama3", "debugmodel") if model is DENSE else ("qwen3", "debugmodel_moe")
        settings = {"model": {"name": name, "flavor": flavor}, "training": {"seq_len": sequence, "local_batch_size": micro_batches},
                    "parallelism": sizes | ({"module_fqns_per_model_part": lists} if lists else {})}
        return Case(as_toml(settings), ".toml", model, change=change)
    flags = ["--module llama3 --config llama3_debugmodel" if model is DENSE else "--module qwen3 --config qwen3_moe_debug"]
    flags += ["--parallelism.module_fqns_per_model_part " + " ".join(map(",".join, lists))] if lists else []
    mark = dice.choice("-----_")
    flags += [f"--parallelism.{key.replace('_', mark)} {value}" for key, value in sizes.items()]
    flags += [f"--parallelism.num_pp_microbatches {micro_batches}", f"--training.max_context_length {sequence}",
              f"--training.num_tokens_per_microbatch_per_dp_rank {sequence}"] + ["--training.disable_cuda_graphs"] * (dice.random() < 0.95)
    return Case(f"torchrun --nnodes {ranks} --nproc_per_node 1 -m torchtitan.train \\\n  " + " \\\n  ".join(flags) + "\n", ".sh", model, change=change)


def layers_by_piece(model: torch.nn.Module, pipeline: Any) -> list[int]:
    """Lets torchtitan build the first rank's stages and schedule, and reads off the modules that it gives to each piece."""
    lists: list[list[str]] = []
    split = getattr(pipeline_parallel, SPLIT)

    def watched(*arguments: Any, **keywords: Any) -> Any:
        lists.extend(arguments[4])
        return split(*arguments, **keywords)

    setattr(pipeline_parallel, SPLIT, watched)
    try:
        pipeline()
    finally:
        setattr(pipeline_parallel, SPLIT, split)
    modules = [f"layers.{name}" for name in model.layers] + [name for name, _ in model.named_children() if name not in ("layers", "rope")]
    if sorted(name for names in lists for name in names) != sorted(modules):
        raise ValueError(f"{lists} does not name each module once")
    return [sum(name.startswith("layers.") for name in names) for names in lists]


def on_ranks(ranks: int, work: Any) -> list[int]:
    dist.init_process_group("fake", store=FakeStore(), rank=0, world_size=ranks)
    try:
        return work()
    finally:
        dist.destroy_process_group()


def judge_overrides(ranks: int, flags: list[str]) -> list[int]:
    from torchtitan.trainer import Trainer

    config = ConfigManager().parse_args(flags)
    if any(name.startswith("--") for names in config.parallelism.module_fqns_per_model_part or [] for name in names):
        raise ValueError("flags were taken for modules")
    dims = ParallelDims.from_config(config.parallelism, ranks)
    run_statements(Trainer.__init__, r"^(num_tokens_per_pp_microbatch|seq_len_divisor) =|^if num_tokens_per_pp_microbatch",
                   {"config": config, "parallel_dims": dims})
    shape = config.model_spec.model
    shape.update_from_config(config=config)
    config._validate_cuda_graphs()
    if dims.pp == 1:
        on_ranks(ranks, dims.build_mesh)
        return [len(shape.layers)]
    with torch.device("meta"):
        model = shape.build()
    return on_ranks(ranks, lambda: layers_by_piece(model, lambda: pipeline_parallel.pipeline_llm(
        model, parallel_dims=dims, training=config.training, parallelism=config.parallelism, compile_config=config.compile,
        ac_config=config.activation_checkpoint, dump_folder="", device=torch.device("meta"), model_config=shape,
        parallelize_fn=lambda part, **_: part, loss_fn=print)))


def judge_toml(text: str) -> list[int]:
    from torchtitan.protocols.train_spec import get_train_spec

    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(text)
        file.flush()
        config = ConfigManager().parse_args(["--job.config_file", file.name])
    sizes = config.parallelism
    degrees = {"dp_replicate": sizes.data_parallel_replicate_degree, "dp_shard": sizes.data_parallel_shard_degree,
               "cp": sizes.context_parallel_degree, "tp": sizes.tensor_parallel_degree, "pp": sizes.pipeline_parallel_degree}
    ranks = torch.tensor(list(degrees.values())).prod().item()
    dims = ParallelDims(**degrees, ep=sizes.expert_parallel_degree, etp=sizes.expert_tensor_parallel_degree, world_size=ranks)
    spec = get_train_spec(config.model.name)
    shape = copy.deepcopy(spec.model_args[config.model.flavor])
    shape.update_from_config(config)
    run_statements(spec.parallelize_fn, r"^assert .*seq_len_divisor", {"job_config": config, "parallel_dims": dims})
    if (shape.n_kv_heads or shape.n_heads) % dims.tp:  # in this release, the first forward pass fails instead
        raise ValueError("the key-value heads cannot be shared among the shards")
    if dims.pp == 1:
        on_ranks(ranks, dims.build_mesh)
        return [shape.n_layers]
    with torch.device("meta"):
        model = spec.model_cls(shape)
    return on_ranks(ranks, lambda: layers_by_piece(model, lambda: pipeline_parallel.pipeline_llm(
        model, dims, config, torch.device("meta"), shape, lambda part, *_: part, print)))


def judge_script(_: Case, script: str) -> list[int]:
    _, _, nodes, _, per_node, _, _, *flags = arguments_of(script, "torchrun")
    return judge_overrides(int(nodes) * int(per_node), flags)


def judge_exported_overrides(case: Case, exported: str, _: dict[str, Any]) -> list[int]:
    recipe = arguments_of(case.launch, "torchrun")[7:11]
    _, *flags = arguments_of(exported + '\ntorchrun "${OVERRIDES[@]}"', "torchrun")
    return judge_overrides(int(re.search(r"Launch (\d+) rank", exported)[1]), recipe + flags)


def judge_exported_toml(case: Case, exported: str, _: dict[str, Any]) -> list[int]:
    settings = tomllib.loads(exported)
    settings["model"] = tomllib.loads(case.launch)["model"] | settings.get("model", {})
    return judge_toml(as_toml(settings))


if READS_TOML:
    compare(draw, lambda _, text: judge_toml(text), {"torchtitan": judge_exported_toml})
compare(draw, judge_script, {"torchtitan-overrides": judge_exported_overrides})
