"""Gives seeded random launches to Stagecut and to a trainer's own code, and compares what they make of them."""
import abc
import ast
import contextlib
import importlib.abc
import importlib.machinery
import importlib.util
import inspect
import io
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

SKIPPED = 77
SEEDS = range(int(os.environ.get("STAGECUT_SEEDS", "200")))
ROOMY = ["--hardware", "h100", "--memory", "100000GiB"]


def require(*packages: str) -> None:
    for package in packages:
        if importlib.util.find_spec(package) is None:
            print(f"skipped: {package} is not on this interpreter's path")
            sys.exit(SKIPPED)


class Absent(ModuleType):
    """Stands for a package that needs a GPU or has no part in parsing. Its classes can be derived from."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = AnyClass(name, (), {"__init__": lambda *_, **__: None}) if name[0].isupper() else MagicMock()
        setattr(self, name, value)
        return value


class AnyClass(abc.ABCMeta):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return MagicMock()

    def __getitem__(cls, _: Any) -> type:
        return cls


class StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, packages: tuple[str, ...]) -> None:
        self.packages = packages

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        is_absent = any(name == package or name.startswith(package + ".") for package in self.packages)
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if is_absent else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        module = Absent(spec.name)
        module.__version__ = "99.0.0"
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass


def stand_in_for(*packages: str) -> None:
    sys.meta_path.insert(0, StandIns(packages))


def import_torch() -> None:
    """PyTorch must not see the stand-ins, so its compiler is loaded before them."""
    import torch._dynamo
    import torch._inductor.compile_fx
    import torch._inductor.lowering

    torch.compile = lambda function=None, **_: function or (lambda inner: inner)


def run_statements(function: Callable[..., Any], pattern: str, names: dict[str, Any]) -> None:
    """Runs the statements of a trainer's function that match a pattern, without the rest."""
    body = ast.parse(textwrap.dedent(inspect.getsource(inspect.unwrap(function)))).body[0].body
    chosen = [each for each in body if re.search(pattern, ast.unparse(each))]
    if not chosen:
        raise LookupError(f"{function.__name__} no longer has {pattern}")
    exec(compile(ast.Module(chosen, []), function.__name__, "exec"), names)


def arguments_of(script: str, program: str) -> list[str]:
    """What a script that a test or Stagecut wrote passes to a program, after the variables that it exports."""
    probe = f'{program}() {{ printf "%s\\0" "$(env)" "$@"; }}\n{script}'
    done = subprocess.run(["bash", "-c", probe], env={"PATH": os.defpath}, capture_output=True, text=True, check=True)
    return done.stdout.split("\0")[:-1]


def random_split(dice: random.Random, layers: int, pieces: int, least: int = 1) -> list[int]:
    counts = [least] * pieces
    for _ in range(layers - least * pieces):
        counts[dice.randrange(pieces)] += 1
    return counts


def commas(counts: list[int]) -> str:
    return ",".join(map(str, counts))


@dataclass
class Case:
    launch: str
    suffix: str
    model: dict[str, Any] | None = None  # a config.json, if the launch has no shape
    options: list[str] = field(default_factory=list)  # what the launch has no place for
    change: list[str] = field(default_factory=list)  # another plan, to be exported


# Each gives the number of layers on every piece, and raises if the trainer refuses.
JudgeLaunch = Callable[[Case, str], list[int]]
JudgeExport = Callable[[Case, str, dict[str, Any]], list[int]]


def verdict(judge: Callable[[], list[int]]) -> list[int] | str:
    said = io.StringIO()
    try:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            return judge()
    except (AssertionError, ValueError, RuntimeError, ZeroDivisionError, SystemExit) as refusal:
        return f"{type(refusal).__name__}: {refusal} {said.getvalue()[-300:] if isinstance(refusal, SystemExit) else ''}"


class Comparison:
    def __init__(self, folder: Path, judge_launch: JudgeLaunch, exports: dict[str, JudgeExport]) -> None:
        self.folder, self.judge_launch, self.exports = folder, judge_launch, exports
        self.tally: Counter[str] = Counter()

    def stagecut(self, command: str, case: Case, *options: str) -> tuple[dict[str, Any] | None, str]:
        """The result, if the input could be used, and the errors."""
        launch, model = self.folder / f"launch{case.suffix}", self.folder / "config.json"
        launch.write_text(case.launch)
        model.write_text(json.dumps(case.model))
        opened = [model, "--launch", launch] if case.model else [launch]
        words = [sys.argv[1], command, *opened, *ROOMY, *case.options, *options, "--json"]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode in (0, 1, 2), done.stderr
        if done.returncode == 2:
            return None, done.stderr
        result = json.loads(done.stdout)
        return result, " ".join(each["message"] for each in result["problems"] if each["severity"] == "error")

    def expect(self, what: str, agrees: bool, *details: object) -> None:
        self.tally[what if agrees else "DISAGREED"] += 1
        if not agrees:
            print(f"--- {what}", *details, sep="\n", flush=True)

    def check(self, seed: int, case: Case) -> None:
        theirs = verdict(lambda: self.judge_launch(case, case.launch))
        plan, errors = self.stagecut("cut", case)
        errors = errors or " ".join(each["message"] for each in plan["problems"] if each["code"] == "launch-refused")
        ours = errors or [len(piece["layers"]) for piece in plan["pieces"]]
        details = f"seed {seed}: ours {ours}; theirs {theirs}", case.options, case.launch
        if errors:
            return self.expect("refused by both", isinstance(theirs, str), *details)
        self.expect("accepted by both", ours == theirs, *details)

        plan, _ = self.stagecut("cut", case, *case.change)
        if plan is None:
            return self.tally.update(["changes that make no plan"])
        for kind in ("launch", *self.exports):
            exported, errors = self.stagecut("export", case, *case.change, "--to", kind)
            assert exported is not None, errors
            if not exported["text"] or (errors and exported["exact"] == ("nearest" in exported)):
                self.tally[f"{kind} exports that Stagecut refused"] += 1
                continue
            text = exported["text"]
            theirs = verdict(lambda: self.judge_launch(case, text) if kind == "launch" else self.exports[kind](case, text, plan))
            ours = [len(piece["layers"]) for piece in plan["pieces"]]
            agrees = theirs == ours if exported["exact"] else isinstance(theirs, list)
            self.expect(f"{kind} exports accepted", agrees, f"seed {seed}: ours {ours} {errors}; theirs {theirs}", case.change, text)


def compare(draw: Callable[[random.Random], Case], judge_launch: JudgeLaunch, exports: dict[str, JudgeExport]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(Path(folder), judge_launch, exports)
        for seed in SEEDS:
            comparison.check(seed, draw(random.Random(seed)))
    tally = comparison.tally
    print(dict(tally))
    has_both_kinds = min(tally["accepted by both"], tally["refused by both"]) >= len(SEEDS) // 20
    sys.exit(0 if has_both_kinds and not tally["DISAGREED"] else 1)
