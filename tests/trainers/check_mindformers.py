#!/usr/bin/env python3
"""Compares with MindFormers' division of layers. Usage: check_mindformers.py STAGECUT_CLI."""
import importlib.util
import random
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from harness import Case, commas, compare, random_split, require, stand_in_for

require("numpy", "regex", "yaml", "mindformers")
PACKAGE = Path(importlib.util.find_spec("mindformers").origin).parent
stand_in_for("mindspore", "mindformers")

import yaml

# The rest of the package needs MindSpore itself, so this file is loaded alone.
spec = importlib.util.spec_from_file_location("layer_setting", PACKAGE / "parallel_core/training_graph/transformer/utils.py")
layer_setting = importlib.util.module_from_spec(spec)
spec.loader.exec_module(layer_setting)
layer_setting.is_legacy_model = lambda: False
layer_setting.TransformerRecomputeConfig = SimpleNamespace
layer_setting.TransformerSwapConfig = lambda **_: SimpleNamespace(swap=False)


def draw(dice: random.Random) -> Case:
    layers, stages, chunks = dice.choice([12, 13, 16, 24]), dice.choice([1, 2, 3, 4]), dice.choice([1, 1, 2])
    chunks = min(chunks, stages)
    counts = random_split(dice, layers, stages * chunks, dice.choice([0, 1, 1]))
    counts[0] += dice.random() < 0.1
    rows = [[count - layers // (stages * chunks) for count in counts[chunk * stages:][:stages]] for chunk in range(chunks)]
    offset = dice.choice([rows, rows, rows, 0]) if chunks > 1 else dice.choice([rows[0], rows[0], rows, 0])
    config = {"use_legacy": False, "runner_config": {"batch_size": 1},
              "parallel": {"pipeline_config": {"pipeline_interleave": chunks > 1}, "enable_parallel_optimizer": dice.random() < 0.5},
              "parallel_config": {"data_parallel": dice.choice([1, 2]), "model_parallel": dice.choice([1, 2]),
                                  "pipeline_stage": stages, "micro_batch_num": 12},
              "recompute_config": {"recompute": dice.choice([False, True, [1] * stages])},
              "model": {"model_config": {"model_type": "llama", "num_hidden_layers": layers, "hidden_size": 64, "intermediate_size": 128,
                                         "num_attention_heads": 4, "vocab_size": 256, "seq_length": 32, "offset": offset,
                                         "pp_interleave_num": chunks}}}
    new_stages = dice.choice([2, 3, 4])
    change = ["--stages", str(new_stages), "--layers", commas(random_split(dice, layers, new_stages * dice.choice([1, 2]), dice.choice([0, 1]))),
              *dice.choice(["--recompute full", "--recompute none", "--recompute-layers 1", "--zero 2", "--replicas 4"]).split()]
    return Case(yaml.safe_dump(config, default_flow_style=dice.choice([False, None])), ".yaml", change=change)


def layers_by_piece(config: dict[str, Any], layers: int) -> list[int]:
    model, recomputation = config["model"]["model_config"], config["recompute_config"]
    stages = config["parallel_config"]["pipeline_stage"]
    if "num_layers" in model:
        raise ValueError("num_layers stands beside num_hidden_layers")
    context = {"pipeline_interleave": config["parallel"]["pipeline_config"]["pipeline_interleave"], "pipeline_scheduler": "1f1b"}
    layer_setting.ms.get_auto_parallel_context = context.get
    settings = SimpleNamespace(
        pipeline_model_parallel_size=stages, gradient_aggregation_group=4, recompute=recomputation["recompute"],
        select_recompute=recomputation.get("select_recompute", False), parallel_optimizer_comm_recompute=False,
        select_comm_recompute=False, mp_comm_recompute=True, recompute_slice_activation=False, select_recompute_exclude=False,
        select_comm_recompute_exclude=False, cpu_offloading=False, cpu_offloading_num_layers=None, op_swap=None, default_prefetch=1)
    return layer_setting.LayerSetting(layers, model["offset"], settings, model["pp_interleave_num"]).layer_list.flatten().tolist()


def judge(case: Case, text: str, *_: Any) -> list[int]:
    return layers_by_piece(yaml.safe_load(text), yaml.safe_load(case.launch)["model"]["model_config"]["num_hidden_layers"])


compare(draw, judge, {"mindformers": judge})
