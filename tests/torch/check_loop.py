#!/usr/bin/env python3
"""Trains with a bad split, profiles it, cuts again from the traces and trains again, with real PyTorch on gloo.

Usage: check_loop.py STAGECUT_CLI. Exits with 77 without PyTorch. A block's cost is a sleep that its graph does not show, so
the ranks need no core each, and only the traces can tell Stagecut what a layer takes.
"""
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any

if importlib.util.find_spec("torch") is None:
    print("skipped: PyTorch is not installed")
    sys.exit(77)

import torch
import torch.distributed as dist
from torch import nn

WIDTH, BLOCKS, STAGES, MICRO_BATCH, MICRO_BATCHES = 8, 9, 3, 2, 6
FORWARD_S, BAD_SPLIT = 0.03, "1,7,1"


@torch.library.custom_op("loop::pause", mutates_args=())
def pause(x: torch.Tensor, seconds: float) -> torch.Tensor:
    time.sleep(seconds)
    return x.clone()


pause.register_fake(lambda x, seconds: torch.empty_like(x))
pause.register_autograd(lambda context, gradient: (pause(gradient, 2 * FORWARD_S), None))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return pause(self.linear(x), FORWARD_S)


class Stack(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for block in self.blocks:
            x = block(x)
        return x


def train(rank: int, script: str, folder: Path) -> None:
    """Leaves a trace of two steps for each rank, and the first rank's times of three more without the profiler."""
    settings: dict[str, Any] = {}
    exec(script, settings)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", init_method=f"file://{folder}/.store", rank=rank, world_size=STAGES)
    x, y = torch.randn(2, MICRO_BATCH * MICRO_BATCHES, WIDTH)
    schedule, (stage,) = settings["build_schedule"](Stack(), x[:MICRO_BATCH], rank, torch.device("cpu"), nn.functional.mse_loss)
    optimizer = torch.optim.SGD(stage.submod.parameters(), lr=1e-3)

    def step() -> float:
        start = time.perf_counter()
        schedule.step(*[x] * stage.is_first, target=y if stage.is_last else None)
        optimizer.step()
        dist.barrier()
        return time.perf_counter() - start

    with torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=2, active=2, repeat=1),
                                on_trace_ready=lambda done: done.export_chrome_trace(f"{folder}/rank{rank}.json.gz")) as profiler:
        for _ in range(4):
            step()
            profiler.step()
    dist.barrier()
    times = [step() for _ in range(3)]
    if rank == 0:
        (folder / ".step").write_text(str(statistics.median(times)))
    dist.destroy_process_group()


class LoopTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        torch.export.save(torch.export.export(Stack(), (torch.randn(MICRO_BATCH, WIDTH),)), self.folder / "model.pt2")

    def stagecut(self, command: str, *options: str) -> str:
        line = [sys.argv[1], command, self.folder / "model.pt2", "--stages", str(STAGES), "--micro-batches", str(MICRO_BATCHES)]
        return subprocess.run([*line, *options], stdout=subprocess.PIPE, text=True, check=True).stdout

    def step_s(self, name: str, *options: str) -> float:
        (self.folder / name).mkdir()
        script = self.stagecut("export", "--to", "pytorch", *options)
        torch.multiprocessing.spawn(train, (script, self.folder / name), nprocs=STAGES)
        return float((self.folder / name / ".step").read_text())

    def test_the_cut_from_a_measured_run_takes_what_was_predicted(self) -> None:
        bad_s = self.step_s("bad", "--layers", BAD_SPLIT)
        measured = ("--measured", str(self.folder / "bad"), "--measured-layers", BAD_SPLIT)
        result = json.loads(self.stagecut("cut", "--json", *measured))
        self.assertIn("heavy-stage", [problem["code"] for problem in result["problems"]])
        predicted_s, mended_s = result["summary"]["step_s"], self.step_s("mended", *measured)
        print(f"bad split {bad_s:.3f} s; new split {mended_s:.3f} s, predicted {predicted_s:.3f} s")
        self.assertLess(mended_s, 0.7 * bad_s)
        self.assertAlmostEqual(mended_s / predicted_s, 1, delta=0.1)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
