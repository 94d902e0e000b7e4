"""Runs the command line as a script would. Usage: test_cli.py STAGECUT_CLI"""
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
CLI = str(Path(sys.argv.pop(1)).resolve())
GPT = "samples/small_gpt.graph.json"


class CommandLine(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "samples", self.folder / "samples")

    def call(self, *arguments, status=(0,)):
        done = subprocess.run([CLI, *arguments], capture_output=True, text=True, cwd=self.folder, check=False)
        self.assertIn(done.returncode, status, f"{arguments}: {done.stderr}")
        return done

    def result(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def test_every_result_is_one_object_with_a_format_and_a_version(self):
        for command, *more in (["info"], ["cut"], ["explain", "--node", "head"], ["program", "--rank", "1"],
                               ["sweep", "--devices", "2", "--global-batch", "32"]):
            result = self.result(command, GPT, *more)
            self.assertEqual((result["format"], result["version"]), (f"stagecut-{command}", 1))

    def test_a_plan_with_errors_is_printed_and_gives_status_1(self):
        self.assertIn("[backward-edge]", self.call("cut", "samples/mistakes.plan.json", status=(1,)).stdout)

    def test_an_offered_fix_works_when_it_is_passed(self):
        problems = json.loads(self.call("cut", "samples/mistakes.plan.json", "--json", status=(1,)).stdout)["problems"]
        fix = next(problem for problem in problems if problem["code"] == "backward-edge")["fixes"][0]
        self.assertEqual(self.result("cut", "samples/mistakes.plan.json", *fix["options"])["summary"]["step_s"], fix["step_s"])

    def test_what_cannot_be_used_gives_one_line_and_status_2(self):
        (self.folder / "t.csv").write_text("head,1,2")
        (self.folder / "page.onnx").write_text("<!DOCTYPE html><html><body><svg></svg></body></html>")
        (self.folder / "tokenizer.json").write_text('{"added_tokens": [], "model": {"type": "BPE"}}')
        for arguments, words in ((["cut", "nowhere.onnx"], "nowhere.onnx: cannot be read"),
                                 (["cut", GPT, "--stagse", "2"], "did you mean '--stages'"),
                                 (["cut", GPT, "--cut", "even", "--layers", "4,4"], "give one of them"),
                                 (["cutt", GPT], "did you mean 'cut'"),
                                 (["program", GPT, "--rank", "9"], "ranks 0 to 3"),
                                 (["cut", "samples/gpt2", "--save-plan", "samples/gpt2/config.json"], "the model itself"),
                                 (["cut", GPT, "--times", "t.csv", "--save-plan", "t.csv"], "given to --times"),
                                 (["export", "samples/showcase.plan.json", "--to", "dot", "-o", "samples/showcase.plan.json"],
                                  "the plan itself"),
                                 (["info", "page.onnx"], "an HTML page"),
                                 (["info", "tokenizer.json"], "a tokenizer's"),
                                 (["report", "samples/showcase.plan.json", "-o", "samples/showcase.plan.json"], "is an SVG"),
                                 (["cut", GPT, "--save-plan", GPT], "the model itself")):
            done = self.call(*arguments, status=(2,))
            self.assertEqual((done.stdout, done.stderr.count("\n")), ("", 1))
            self.assertIn(words, done.stderr)

    def test_standard_output_holds_one_thing(self):
        self.assertEqual(json.loads(self.call("cut", GPT, "--save-plan", "-").stdout)["format"], "stagecut-plan")
        times = ["schedule", "--forward", "1", "--backward", "2"]
        self.assertEqual(self.call(*times, "-o", "/dev/stdout").stdout, self.call(*times, "-o", "-").stdout)
        for arguments in ([*times, "-o", "-", "--json"], ["cut", GPT, "--save-plan", "-", "--json"],
                          ["export", GPT, "--to", "dot", "--save-plan", "-"]):
            self.assertIn("both write to standard output", self.call(*arguments, status=(2,)).stderr)

    def test_a_log_behind_a_link_is_added_to_and_a_dash_reads_standard_input(self):
        log = self.folder / "log"
        log.write_text("kept\n")
        (self.folder / "out").symlink_to("/dev/stdout")
        with log.open("a") as appending, (ROOT / GPT).open() as model:
            subprocess.run([CLI, "export", "-", "--to", "dot", "-o", self.folder / "out"], stdin=model, stdout=appending,
                           check=True)
        self.assertRegex(log.read_text(), r"(?s)^kept\n.*digraph")

    def test_info_saves_a_plan_too(self):
        self.call("info", GPT, "--stages", "2", "--save-plan", "p.plan.json")
        self.assertEqual(self.result("cut", "p.plan.json")["summary"]["stages"], 2)

    def test_help_has_examples_and_the_version_a_number(self):
        self.assertIn("Examples:", self.call("cut", "--help").stdout)
        self.assertRegex(self.call("--version").stdout, r"Stagecut \d+\.\d+")

    def test_a_saved_plan_and_a_report_replay(self):
        first = self.result("cut", GPT, "--stages", "2", "--devices", "4", "--save-plan", "my.plan.json")
        self.call("report", "my.plan.json", "-o", "report.svg")
        self.assertTrue(ElementTree.parse(self.folder / "report.svg").getroot().get("viewBox"))
        for again in ("my.plan.json", "report.svg"):
            self.assertEqual(self.result("cut", again), first)

    def test_the_commands_that_the_docs_show_on_samples_run(self):
        pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
        lines = [line for page in pages
                 for line in re.findall(r"^(?:build/)?stagecut-cli (.*samples/.*)$", page.read_text().replace("\\\n", ""), re.M)]
        self.assertGreater(len(lines), 5)
        for line in lines:
            self.call(*shlex.split(line, comments=True), status=(0, 1))

    def test_every_option_is_documented(self):
        page = (ROOT / "docs/commands.md").read_text()
        options = set(re.findall(r"^  (--[a-z-]+)", self.call("cut", "--help").stdout, re.M))
        self.assertEqual({option for option in options if f"`{option}" not in page}, set())


if __name__ == "__main__":
    unittest.main()
