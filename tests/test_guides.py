"""The tutorial, the how-to pages and the manual's commands, followed as their reader would."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from example_project.demo_shop import Shop
from tests.support.scrapyd import BIN, Scrapyd
from tests.support.servers import read_book

DOCS = Path(__file__).parent.parent / "docs"
#: A block of code, and the paragraph before it.
STEP = re.compile(r"((?:^.+\n)*?)\n^```(\w+)\n((?s:.*?))^```\n", re.MULTILINE)
FILE = re.compile(r"(Save|Add)\s(?:this|it|these)\s[^`]*`([^`]+)`:\n\Z")
#: A block that is neither commands nor a file to save.
OTHER_BLOCK = re.compile(r"^```(?!console\n|py\n)\w+\n(?s:.*?)^```\n", re.MULTILINE)


class Reader:
    def __init__(self, project, folder, shop):
        self._project, self._folder, self._shop = project, folder, shop
        self._code, self.scrapyd = 0, None

    def follow(self, text):
        text = text.replace(":8765", f":{self._shop.server_port}")
        if self.scrapyd:
            text = text.replace("http://127.0.0.1:6800", self.scrapyd.url)
        steps = STEP.findall(text)
        assert len(steps) * 2 == text.count("```")
        for words, language, block in steps:
            if language == "console":
                self._session(block)
            else:
                verb, name = FILE.search(words).groups()
                (self._folder / name).parent.mkdir(exist_ok=True)
                with (self._folder / name).open("w" if verb == "Save" else "a") as file:
                    file.write(block)

    def _session(self, block):
        """Each line under a command is a line of its output, where "..." stands for any text."""
        entries = [entry.splitlines() for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
        for (command, *lines), (following, *_) in zip(entries, [*entries[1:], [""]], strict=True):
            output = self._run(command)
            assert self._code == 0 or following == "echo $?", output
            for line in lines:
                pattern = ".*".join(map(re.escape, line.replace("... ", "...").split("...")))
                assert re.search(f"^{pattern}$", output, re.MULTILINE), output[-6000:]

    def _run(self, command):
        words, code, self._code = shlex.split(command), self._code, 0
        if command == "echo $?":
            return str(code)
        if words[0] == "cd":
            self._folder /= words[1]
            return ""
        if "demo_shop.py" in command:
            self._shop.redesign_after = 0 if "--redesigned" in command else float("inf")
            self._shop.is_next_day = "--next-day" in command
            return ""
        if "scrapy" in words[:2]:
            start = words.index("scrapy")
            env = [word.split("=") for word in words[:start]]
            result = self._project.scrapy(
                *words[start + 1 :], cwd=self._folder, env=env, feed=False
            )
            self._code = result.code
            return result.out + result.log
        done = subprocess.run(
            command, shell=True, cwd=self._folder, capture_output=True, text=True, check=False
        )
        self._code = done.returncode
        if "schedule" in words and not self._code:
            self.scrapyd.wait_for_a_job()
            assert len((self.scrapyd.folder / "books.jsonl").read_text().splitlines()) == 60
        return done.stdout + done.stderr


@pytest.mark.parametrize(
    "path", [DOCS / "tutorial.md", *sorted(DOCS.glob("howto/*.md"))], ids=lambda path: path.stem
)
def test_a_guide(path, project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("SCRAPY_SETTINGS_MODULE", raising=False)
    text, tutorial = path.read_text("utf-8"), (DOCS / "tutorial.md").read_text("utf-8")
    with Shop() as shop, ExitStack() as stack:
        reader = Reader(project, tmp_path, shop)
        if "scrapyd-deploy" in text:
            reader.scrapyd = stack.enter_context(Scrapyd(tmp_path / "server"))
        if text != tutorial:
            reader.follow(tutorial[tutorial.index("## 3.") : tutorial.index("A spider names")])
        reader.follow(text)


@pytest.mark.parametrize(
    "name",
    ["../README", "auto", "checks", "commands", "crawling", "drift", "llm", "troubleshooting"],
)
def test_a_page_of_the_manual(name, project, model, tmp_path, monkeypatch):
    """Its commands run in the example project, with a stand-in for the model's server."""
    folder = shutil.copytree(
        DOCS.parent / "example_project",
        tmp_path / "example",
        ignore=shutil.ignore_patterns("output", ".scrapy"),
    )
    text = OTHER_BLOCK.sub("", (DOCS / f"{name}.md").read_text("utf-8"))
    assert "```console" in text
    model.script = read_book
    with Shop() as shop:
        monkeypatch.setenv("SHOP_URL", shop.url)
        examples = folder / "shop/examples.jsonl"
        examples.write_text(examples.read_text().replace(":8765", f":{shop.server_port}"))
        Reader(project, folder, shop).follow(text.replace("http://127.0.0.1:8080", model.url))
