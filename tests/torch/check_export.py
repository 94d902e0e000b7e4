#!/usr/bin/env python3
"""Runs exported PyTorch settings with real PyTorch. Usage: check_export.py STAGECUT_CLI. Exits with 77 without PyTorch."""
import contextlib
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

if importlib.util.find_spec("torch") is None:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.pipelining import pipeline

WIDTH, BLOCKS, MICRO_BATCH = 8, 4, 2


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, WIDTH, bias=False)
        self.down = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.up(x).relu())


class Stack(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for block in self.blocks:
            x = block(x)
        return x


def stack_graph() -> dict[str, Any]:
    """Stack as a graph file."""
    nodes: list[dict[str, Any]] = []
    for i in range(BLOCKS):
        block, x = f"blocks.{i}", nodes[-1]["name"] if nodes else "x"
        nodes += [{"name": f"up{i}", "op": "Linear", "inputs": [x, f"{block}.up.weight"], "scope": f"{block}.up"},
                  {"name": f"relu{i}", "op": "Relu", "inputs": [f"up{i}"], "scope": block},
                  {"name": f"down{i}", "op": "Linear", "inputs": [f"relu{i}", f"{block}.down.weight"], "scope": f"{block}.down"},
                  {"name": f"add{i}", "op": "Add", "inputs": [x, f"down{i}"], "scope": block}]
    return {"inputs": [{"name": "x", "shape": [MICRO_BATCH, WIDTH]}], "nodes": nodes,
            "parameters": [{"name": name, "shape": list(p.shape)} for name, p in Stack().named_parameters()]}


def executed(script: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    exec(script, names)
    return names


def train_one_step(rank: int, script: str, store: str) -> None:
    """One rank of a pipeline, whose gradients must be those of the unsplit model."""
    settings = executed(script)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=len(settings["pieces_of_stage"]))
    torch.manual_seed(0)
    model, whole = Stack(), Stack()
    whole.load_state_dict(model.state_dict())
    x, y = torch.randn(2, MICRO_BATCH * settings["micro_batches"], WIDTH)
    nn.functional.mse_loss(whole(x), y).backward()

    schedule, stages = settings["build_schedule"](model, x[:MICRO_BATCH], rank, torch.device("cpu"), nn.functional.mse_loss)
    schedule.step(*[x] * stages[0].is_first, target=y if stages[-1].is_last else None)
    for stage in stages:
        for name, parameter in stage.submod.named_parameters():
            torch.testing.assert_close(parameter.grad, whole.get_parameter(name.replace("._checkpoint_wrapped_module", "")).grad)
    dist.destroy_process_group()


class ExportTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.model = self.folder / "model.json"

    def stagecut(self, command: str, *options: str) -> str:
        return subprocess.run([sys.argv[1], command, self.model, *options], stdout=subprocess.PIPE, text=True, check=True).stdout

    def check_parameters(self, module: nn.Module, example: torch.Tensor, *options: str) -> None:
        spec = executed(self.stagecut("export", "--to", "pytorch", *options))["split_spec"]
        stages = json.loads(self.stagecut("cut", "--json", *options))["stages"]
        # A tied weight has several names, of which Stagecut uses the first.
        first_name = {name: next(n for n, q in module.named_parameters() if q is p)
                      for name, p in module.named_parameters(remove_duplicate=False)}
        pipe = pipeline(module, mb_args=(example,), split_spec=spec)
        held = [{first_name[name] for name, _ in pipe.get_stage_module(i).named_parameters()} for i in range(pipe.num_stages)]
        self.assertEqual(held, [set(stage["parameters"]) for stage in stages])

    def test_stages_hold_the_planned_parameters(self) -> None:
        self.model.write_text(json.dumps(stack_graph()))
        for options in (["--layers", "1,2,1"], ["--assign", "blocks.0=0", "--assign", "blocks.2.down=1"]):
            with self.subTest(options):
                self.check_parameters(Stack(), torch.randn(MICRO_BATCH, WIDTH), *options)

    @unittest.skipUnless(importlib.util.find_spec("transformers"), "transformers is not installed")
    def test_stages_of_hugging_face_models_do_too(self) -> None:
        from transformers import AutoConfig, AutoModelForCausalLM
        sizes = {"num_hidden_layers": 4, "hidden_size": 32, "num_attention_heads": 4, "vocab_size": 64, "use_cache": False}
        for family, layers in (("gpt2", "1,2,1"), ("bloom", "2,2"), ("llama", "0,3,1,0")):
            with self.subTest(family):
                config = AutoConfig.for_model(family, **sizes)
                config.to_json_file(self.model)
                model = AutoModelForCausalLM.from_config(config)
                with torch.no_grad():  # pipeline() cannot trace the switch to no_grad in Llama's rotary embedding
                    self.check_parameters(model, torch.zeros(1, 8, dtype=torch.long), "--layers", layers)

    def test_a_pipeline_gives_the_gradients_of_the_whole_model(self) -> None:
        self.model.write_text(json.dumps(stack_graph()))
        for i, options in enumerate((["--recompute-layers", "1,2"], ["--schedule", "interleaved"], ["--schedule", "zb-h1"])):
            with self.subTest(options):
                script = self.stagecut("export", "--to", "pytorch", "--stages", "2", *options)
                torch.multiprocessing.spawn(train_one_step, (script, str(self.folder / f"store{i}")), nprocs=2)

    def test_the_readmes_lines_lead_to_a_split_that_trains(self) -> None:
        readme = (Path(__file__).parents[2] / "README.md").read_text()
        lines = readme.split("```python\n")[1].split("```")[0].replace("1, 4096, dtype=torch.long", f"{MICRO_BATCH}, {WIDTH}")
        with contextlib.chdir(self.folder):
            exec(lines, {"torch": torch, "MyModel": Stack})
        self.model = self.folder / "model.pt2"
        script = self.stagecut("export", "--to", "pytorch", "--stages", "2")
        torch.multiprocessing.spawn(train_one_step, (script, str(self.folder / "store")), nprocs=2)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
