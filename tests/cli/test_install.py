"""Installs into a scratch folder, and uses what is there. Usage: test_install.py CMAKE BUILD_FOLDER"""
import configparser
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

CMAKE, BUILD = sys.argv.pop(1), sys.argv.pop(1)


class Installation(unittest.TestCase):
    prefix: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory(suffix=" é")))
        cls.output(CMAKE, "--install", BUILD, "--prefix", str(cls.prefix))

    @classmethod
    def output(cls, *command: str) -> str:
        return subprocess.run(command, capture_output=True, text=True, cwd=cls.prefix, check=True).stdout

    def completions(self, *words: str) -> list[str]:
        script = ('source share/bash-completion/completions/stagecut-cli; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                  '_stagecut "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return self.output("bash", "-c", script, "bash", *words).split()

    def test_the_command_line_runs_on_an_installed_sample(self) -> None:
        self.assertIn("Llama-3-70B", self.output("bin/stagecut-cli", "cut", "share/stagecut/samples/showcase.plan.json"))

    def test_every_option_is_in_the_man_page_and_completes(self) -> None:
        page = (self.prefix / "share/man/man1/stagecut-cli.1").read_text().replace("\\-", "-")
        commands = [word for word in self.completions("stagecut-cli", "") if not word.startswith("-")]
        self.assertIn("sweep", commands)
        for command in commands:
            options = set(re.findall(r"^  (?:-\w,)?(--[a-z-]+)", self.output("bin/stagecut-cli", command, "--help"), re.M))
            self.assertEqual(set(self.completions("stagecut-cli", command, "--")), options)
            self.assertEqual({option for option in options if f"{option}\\fR" not in page}, {"--help"})

    def test_values_complete(self) -> None:
        self.assertEqual(self.completions("stagecut-cli", "export", "m", "--to", "mind"), ["mindspore", "mindformers"])
        self.assertEqual(self.completions("stagecut", "--optimizer", ""), ["adam", "sgd"])
        self.assertEqual(self.completions("stagecut", "--sta"), ["--stages"])

    def test_the_desktop_entry_names_what_is_installed(self) -> None:
        if not (self.prefix / "bin/stagecut").exists():
            self.skipTest("the window is not built")
        parser = configparser.ConfigParser(interpolation=None)
        parser.read(self.prefix / "share/applications/stagecut.desktop")
        entry = parser["Desktop Entry"]
        self.assertIn("Stagecut", self.output("bin/" + entry["Exec"].split()[0], "--version").title())
        self.assertTrue((self.prefix / f"share/icons/hicolor/scalable/apps/{entry['Icon']}.svg").exists())
        types = ElementTree.parse(self.prefix / "share/mime/packages/stagecut.xml").getroot()
        self.assertEqual({each.get("type") for each in types}, set(entry["MimeType"].strip(";").split(";")))


if __name__ == "__main__":
    unittest.main()
