#!/usr/bin/env python3
"""Compares with DeepSpeed's configuration and its pipeline module. Usage: check_deepspeed.py STAGECUT_CLI."""
import json
import logging
import os
import random
import re
import sys
from types import SimpleNamespace
from typing import Any

from harness import Case, commas, compare, import_torch, random_split, require, run_statements, stand_in_for

require("torch", "deepspeed")
os.environ["DS_ACCELERATOR"] = "cpu"
import_torch()
stand_in_for("triton")
sys.modules["hjson"] = json
logging.disable(logging.CRITICAL)

import deepspeed.comm
from deepspeed.runtime.config import DeepSpeedConfig
from deepspeed.runtime.pipe.engine import PipelineEngine
from deepspeed.runtime.pipe.module import PipelineModule
from deepspeed.runtime.zero.config import ZeroStageEnum

LAYERS = 12
MODEL = {"model_type": "llama", "num_hidden_layers": LAYERS, "hidden_size": 64, "intermediate_size": 128,
         "num_attention_heads": 4, "vocab_size": 256}
deepspeed.comm.get_rank = lambda *_: 0


def draw(dice: random.Random) -> Case:
    stages, replicas = dice.choice([2, 3, 4]), dice.choice([1, 2, 4])
    batch, passes, kind = dice.choice([1, 2]), dice.choice([1, 4, 8]), dice.choice(["bf16", "bf16", "fp16", None])
    config: dict[str, Any] = {"train_batch_size": batch * passes * replicas + (dice.random() < 0.1 and batch * passes > 1),
                              "train_micro_batch_size_per_gpu": batch, "gradient_accumulation_steps": passes,
                              "zero_optimization": {"stage": dice.choice([0, 0, 1, 1, 1, 2, 3])}}
    if kind:
        config[kind] = {"enabled": True}
    change = dice.sample(["--recompute full", "--zero 1", "--zero 0", "--micro-batches 6", "--replicas 8", "--gradients fp32",
                          "--precision bf16", "--offload optimizer"], 2)
    return Case(json.dumps(config, indent=2) + "\n", ".json", MODEL, ["--layers", commas(random_split(dice, LAYERS, stages))], " ".join(change).split())


def check_config(config: dict[str, Any]) -> None:
    replicas = config["train_batch_size"] // (config["train_micro_batch_size_per_gpu"] * config["gradient_accumulation_steps"])
    parsed = DeepSpeedConfig(config, mpu=SimpleNamespace(get_data_parallel_world_size=lambda: replicas))
    engine = SimpleNamespace(zero_optimization_stage=lambda: parsed.zero_optimization_stage)
    run_statements(PipelineEngine.__init__, r"^assert .*zero_optimization_stage", {"self": engine, "ZeroStageEnum": ZeroStageEnum})


def judge_config(case: Case, text: str) -> list[int]:
    """The JSON has no split, so only its refusals are compared."""
    check_config(json.loads(text))
    return [int(count) for count in case.options[1].split(",")]


def judge_module(_: Case, exported: str, plan: dict[str, Any]) -> list[int]:
    names: dict[str, Any] = {}
    exec(exported, names)
    check_config(names["config"])
    entries = ["embedding", *["layer"] * LAYERS, "norm", "head"]
    counts = []
    for stage in range(int(re.search(r"num_stages=(\d+)", exported)[1])):
        module = PipelineModule.__new__(names["PlannedPipeline"])
        module.__dict__.update(_layer_specs=entries, stage_id=stage)
        module._partition_layers()
        counts.append(entries[module._local_start:module._local_stop].count("layer"))
    return counts


compare(draw, judge_config, {"deepspeed": judge_module})
