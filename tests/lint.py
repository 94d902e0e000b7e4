#!/usr/bin/env python3
"""Checks formatting, includes, that each file compiles alone, and clang-tidy. Usage: lint.py BUILD_FOLDER [PATTERN]"""
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FORMAT, TIDY, COMPILER = "clang-format-19", "clang-tidy-19", "g++"
VERDICTS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "stagecut-lint"
OWN_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def sources() -> list[Path]:
    return sorted(path for top in ("app", "core", "ui", "tests") for path in (ROOT / top).rglob("*")
                  if path.suffix in (".h", ".cpp"))


def check_format(paths: list[Path]) -> list[str]:
    done = subprocess.run([FORMAT, "--dry-run", "--Werror", *paths], capture_output=True, text=True, check=False)
    return [done.stderr] if done.returncode else []


def folders_of(top: str) -> list[str]:
    listed = re.search(rf"set\({top.upper()}_FOLDERS\s([^)]+)\)", (ROOT / top / "CMakeLists.txt").read_text())
    assert listed, f"{top}/CMakeLists.txt does not list its folders"
    return [f"{top}/{name}" for name in listed[1].split() if "/" not in name]


def check_includes(paths: list[Path]) -> list[str]:
    """Includes run one way: tests -> app -> ui -> core, and within core and ui against the order of their folders."""
    order = [*folders_of("core"), *folders_of("ui"), "app", "tests"]

    def level(path: str) -> int:
        return next((i for i, folder in enumerate(order) if path.startswith(folder + "/")), -1)

    faults = []
    for path in paths:
        name, text = str(path.relative_to(ROOT)), path.read_text()
        faults += [f"{name} must not include {other}" for other in OWN_INCLUDE.findall(text) if level(other) > level(name)]
        if name.startswith(("core/", "app/cli/")) and re.search(r"^#include <Q", text, re.MULTILINE):
            faults.append(f"{name} must not include Qt")
    return faults


def reachable(unit: Path) -> list[Path]:
    """A translation unit, and the project's files that it includes."""
    seen, pending = {unit}, [unit]
    while pending:
        for name in OWN_INCLUDE.findall(pending.pop().read_text()):
            if (path := ROOT / name).is_file() and path not in seen:
                seen.add(path)
                pending.append(path)
    return sorted(seen)


@dataclass(frozen=True)
class Check:
    """A command that fails if it finds a fault in one translation unit."""
    unit: Path
    command: list[str]
    setup: str  # whatever else the outcome depends on: the tool's version and its settings


def run_check(check: Check) -> list[str]:
    """A clean verdict is remembered by the content that it was about, wherever the checkout is."""
    content = [check.setup, *check.command, *(path.read_text() for path in reachable(check.unit))]
    verdict = VERDICTS / hashlib.sha256("\0".join(content).replace(str(ROOT), "").encode()).hexdigest()
    if verdict.exists():
        return []
    done = subprocess.run(check.command, capture_output=True, text=True, check=False)
    if done.returncode:
        return [done.stdout or done.stderr]
    verdict.touch()
    return []


def version_of(tool: str) -> str:
    return subprocess.run([tool, "--version"], capture_output=True, text=True, check=True).stdout.split("\n")[0]


def flags_of(entry: dict[str, str]) -> list[str]:
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std", "-fPIC"))]


def tidy_checks(entries: list[dict[str, str]]) -> list[Check]:
    config = ROOT / ".clang-tidy"
    setup = version_of(TIDY) + config.read_text()
    return [Check(Path(entry["file"]), [TIDY, "--quiet", f"--config-file={config}", entry["file"], "--", *flags_of(entry)], setup)
            for entry in entries]


def alone_checks(entries: list[dict[str, str]]) -> list[Check]:
    """The unity build joins a folder's files, so one may lean on another's includes. These compile each without the rest."""
    setup = version_of(COMPILER)
    return [Check(source, [COMPILER, "-fsyntax-only", "-w", *flags_of(entry), str(source)], setup)
            for entry in entries for source in reachable(Path(entry["file"]))
            if source.suffix == ".cpp" and source != Path(entry["file"])]


def main(build: str, pattern: str = "") -> int:
    paths = sources()
    entries = [entry for entry in json.loads((Path(build) / "compile_commands.json").read_text())
               if "_autogen" not in entry["file"] and "qrc_" not in entry["file"] and re.search(pattern, entry["file"])]
    VERDICTS.mkdir(parents=True, exist_ok=True)
    faults = check_format(paths) + check_includes(paths)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults += [fault for found in pool.map(run_check, tidy_checks(entries) + alone_checks(entries)) for fault in found]
    print(*faults, f"lint: {len(paths)} files in {len(entries)} units, {'not clean' if faults else 'clean'}", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
