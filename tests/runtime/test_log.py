"""A page's or a server's text stays text in the log and on the terminal."""

import json
import re
from pathlib import Path

import pytest

import scrapy_extract
from scrapy_extract.runtime.log import escape_controls, get_logger

CODES = "\x1b[31m\x9b2J\x07"
HAS_CONTROL = re.compile("[\x1b\x9b\x07]").search
ROWS = "".join(f"<tr><td><a href=/p/{n}>Green tea {n}</a><td>Japan{CODES}</tr>" for n in range(4))
TABLE = f"<meta charset=utf-8><table><tr><th>Name<th>Ori{CODES}gin</tr>{ROWS}</table>"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b]0;title\x07", r"\u001b]0;title\u0007"),
        ("\x9b2J", r"\u009b2J"),
        ("paid\rfree\x08\x7f", r"paid\u000dfree\u0008\u007f"),
        ("Thé\t茶\r\nشاي\n", "Thé\t茶\r\nشاي\n"),
    ],
)
def test_control_characters_are_spelled_out(text, shown):
    assert escape_controls(text) == shown


def test_a_logger_escapes_its_arguments_and_its_tracebacks(caplog):
    try:
        raise ValueError(CODES)
    except ValueError:
        get_logger("scrapy_extract.test").exception("The server said %s", CODES)
    assert caplog.text.count(escape_controls(CODES)) == 2
    assert not HAS_CONTROL(caplog.text)


def test_every_module_logs_and_prints_through_the_escaping_functions():
    raw = re.compile(r"getLogger\(__name__\)|^[^>\n]*(?<![\w.])print\(", re.MULTILINE)
    paths = Path(scrapy_extract.__file__).parent.rglob("*.py")
    assert [path.name for path in paths if raw.search(path.read_text("utf-8"))] == ["log.py"]


def test_a_tables_header_is_escaped_in_the_log_of_a_crawl(project, site):
    site.pages = {"/": TABLE}
    result = project.crawl(site.urls(), "list", LOG_LEVEL="DEBUG")
    assert len(result.items) == 4
    assert not HAS_CONTROL(result.log)


@pytest.mark.parametrize(
    "command", ["extract --type list --explain", "extract --view text", "learn-schema -o s.json"]
)
def test_a_command_prints_no_control_character(project, site, command):
    site.pages = {"/": TABLE}
    name, *options = command.split()
    result = project.scrapy(name, *site.urls(), *options)
    assert "Green tea 1" in result.out
    assert not HAS_CONTROL(result.out + result.log)


def test_a_printed_record_keeps_its_value(project, site):
    site.pages = {"/": json.dumps({"name": f"a{CODES}b"})}
    schema = {"baseSelector": "@", "fields": [{"name": "name", "selector": "name"}]}
    result = project.scrapy("extract", *site.urls(), "--schema", project.write("s.json", schema))
    assert not HAS_CONTROL(result.out)
    assert json.loads(result.out) == {"name": f"a{CODES}b"}
