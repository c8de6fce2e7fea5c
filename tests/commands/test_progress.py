import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from threading import Event

import pytest

from scrapy_extract.commands.progress import tracked
from tests.support.pages import BY_SCHEMA, names, products

SO_FAR = b"3 pages, 2 records, 1 reject |"


def screen(output):
    """Return the lines that a terminal is left with, where a carriage return writes over one."""
    lines = []
    for line in output.decode().split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return list(filter(None, lines))


@pytest.fixture
def on_terminal(site, tmp_path):
    """Extract four pages, of which the last is held back until the progress of three is shown."""
    is_shown = Event()
    site.pages = {
        "/1": products(1),
        "/empty": "<p>Nothing</p>",
        "/2": products(2),
        "/3": lambda: is_shown.wait(60) and products(3),
    }

    def run(*options):
        reader, terminal = pty.openpty()
        command = ["scrapy", "extract", *site.urls(), "--strategy", json.dumps(BY_SCHEMA), *options]
        output = b""
        with subprocess.Popen(
            [sys.executable, "-m", *command], stdout=terminal, stderr=terminal, cwd=tmp_path
        ):
            os.close(terminal)
            # Linux raises an error at the end of a terminal's output.
            with suppress(OSError), os.fdopen(reader, "rb", buffering=0) as file:
                while chunk := file.read(4096):
                    output += chunk
                    if SO_FAR in output:
                        is_shown.set()
        assert SO_FAR in output
        assert b"| 3/4 [" in output
        assert not [line for line in screen(output) if "/4 [" in line]
        return screen(output)

    return run


def test_progress_is_never_mixed_into_the_records_or_the_log(on_terminal):
    lines = on_terminal()
    assert sorted(names(map(json.loads, lines[:3]))) == [1, 2, 3]
    assert all(line.startswith("WARNING: ") for line in lines[3:])


def test_a_terminal_is_told_how_many_records_a_file_got(on_terminal):
    assert on_terminal("-O", "out.csv")[-1] == "Wrote 3 records to out.csv."


def test_a_pipe_gets_no_progress(capsys):
    assert list(tracked("abc", "Working")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")
