"""Holds the JSON schemas to the files that exist and to what the readers take. Usage: test_schemas.py STAGECUT_CLI"""
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

ROOT = Path(__file__).resolve().parents[2]
CLI = str(Path(sys.argv.pop(1)).resolve())
SCHEMAS = {path.name.split(".")[0]: json.loads(path.read_text()) for path in (ROOT / "resources/schemas").glob("*.json")}


def faults(kind: str, document: Any) -> list[str]:
    return [f"{error.json_path}: {error.message}" for error in Draft202012Validator(SCHEMAS[kind]).iter_errors(document)]


def output(*arguments: str | Path) -> str:
    return subprocess.run([CLI, *arguments], capture_output=True, text=True, cwd=ROOT, check=True).stdout


class Schemas(unittest.TestCase):
    def test_they_are_schemas(self) -> None:
        self.assertEqual(set(SCHEMAS), {"graph", "plan", "hardware", "lesson", "board", "answers"})
        for schema in SCHEMAS.values():
            Draft202012Validator.check_schema(schema)

    def test_the_files_of_this_project_fit(self) -> None:
        for kind in SCHEMAS:
            paths = [path for folder in ("samples", "resources", "tests/core/formats") for path in (ROOT / folder).rglob("*.json")
                     if path.name.endswith(f".{kind}.json") or path.parent.name == kind]
            self.assertTrue(paths, kind)
            for path in paths:
                self.assertEqual(faults(kind, json.loads(path.read_text())), [], path)

    def test_what_is_written_fits(self) -> None:
        plan = Path(self.enterContext(tempfile.TemporaryDirectory())) / "saved.plan.json"
        for arguments in (["samples/t5_small.onnx"], ["samples/showcase.plan.json"], ["tests/core/formats/version1/pair.plan.json"],
                          ["samples/gpt2", "--layers", "12", "--recompute-layers", "2", "--reserve", "5%", "--cost-beta", "0.5",
                           "--routing-skew", "1.5"]):
            graph = output("export", *arguments, "--to", "graph", "--save-plan", plan)
            self.assertEqual(faults("graph", json.loads(graph))[:3], [], arguments)
            self.assertEqual(faults("plan", json.loads(plan.read_text())), [], arguments)

    def test_mistakes_do_not_fit(self) -> None:
        for kind, document in (("graph", {"nodes": [{"name": "a", "op": "Relu", "stag": 1}]}), ("graph", {"nodes": [], "version": 2}),
                               ("plan", {"options": {"stages": 0}}), ("plan", {"options": {"schedule": "1f2b"}}),
                               ("hardware", {"tflops": 1}), ("lesson", {"title": "", "steps": []})):
            self.assertTrue(faults(kind, document), document)


if __name__ == "__main__":
    unittest.main()
