"""The text of selectors: splitting and rewriting it, compiling XPath, and writing new ones."""

import re
from collections.abc import Callable
from typing import Any

import regex
from lxml import etree
from parsel.csstranslator import HTMLTranslator
from tinycss2.serializer import serialize_identifier

from scrapy_extract.runtime.userregex import TIMEOUT
from scrapy_extract.selectors.text import Element

_LITERAL = re.compile(r"""\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
_XPATH_LITERAL = re.compile(r"""'[^']*'|"[^"]*\"""")
_MAX_LENGTH = 10_000

_NAMESPACES = {"re": "urn:scrapy-extract:regex", "set": "http://exslt.org/sets"}
_PREFIXED_NAME = r"(?<![\w.-])(?<![^:]:)[A-Za-z_][\w.-]*:[A-Za-z_][\w.-]*(?![\w.-]*\()"
_COUNTED_STEP = re.compile(r"([\w*-]+)\[\s*(?:\d|last\(|position\()[^\[\]'\"]*\]")
_FUNCTIONS = frozenset(
    """last position count id local-name namespace-uri name string concat starts-with
    contains substring-before substring-after substring string-length normalize-space
    translate boolean not true false lang number sum floor ceiling round text node
    comment processing-instruction has-class and or div mod re:test re:replace
    set:difference set:intersection set:distinct set:leading set:trailing""".split()
)

#: Quotes any text for XPath. Importing parsel also gives XPath its has-class().
xpath_literal = HTMLTranslator.xpath_literal


def masked(selector: str, *, hide: str = "", xpath: bool = False) -> str:
    """Blank out strings, and what the brackets named in ``hide`` enclose. Offsets stay."""
    if len(selector) > _MAX_LENGTH:
        raise ValueError(f"it is over {_MAX_LENGTH} characters long")
    text = (_XPATH_LITERAL if xpath else _LITERAL).sub(lambda match: "_" * len(match[0]), selector)
    opened: list[str] = []
    shown = []
    for character in text:
        if character in ")]" and (not opened or opened.pop() + character not in ("()", "[]")):
            raise ValueError(f"{character!r} closes nothing")
        if character in "\"'":
            raise ValueError("a quote is never closed")
        shown.append("_" if any(bracket in opened for bracket in hide) else character)
        if character in "([":
            opened.append(character)
    if opened:
        raise ValueError(f"{opened[-1]!r} is never closed")
    return "".join(shown)


def rewrite(selector: str, mask: str, pattern: str, replace: Callable[[str], str]) -> str:
    """Replace the parts of ``selector`` where ``pattern`` matches its mask."""
    for match in reversed(list(re.finditer(pattern, mask))):
        start, end = match.span()
        selector = selector[:start] + replace(selector[start:end]) + selector[end:]
    return selector


def split_list(css: str) -> list[str]:
    """Split a CSS selector list at its own commas."""
    return [
        css[match.start() : match.end()].strip()
        for match in re.finditer("(?:^|(?<=,))[^,]*", masked(css, hide="(["))
    ]


def prefixes(selector: str) -> list[str]:
    """List ever shorter beginnings of a selector, each a step less than the one before."""
    ends = re.finditer(
        r"(?<=[^\s>+~/,|.])(?:[\s>+~/]|::(?=text|attr))", masked(selector, hide="([")
    )
    return [selector[: end.start()] for end in ends][::-1]


def tag_of(element: Element) -> str:
    name = str(element.tag).rpartition("}")[2]
    return f"{element.prefix}:{name}" if element.prefix else name


def css_tag(element: Element) -> str:
    return str(serialize_identifier(tag_of(element)))


def place_of(element: Element) -> int | None:
    """Count an element's place among siblings of its tag, if it has any."""
    tag = str(element.tag)
    place = 1 + sum(1 for _ in element.itersiblings(tag, preceding=True))
    return place if place > 1 or next(element.itersiblings(tag), None) is not None else None


def position(element: Element) -> str:
    """Name an element by its place: the last resort."""
    place = place_of(element)
    return f"{css_tag(element)}:nth-of-type({place})" if place else css_tag(element)


def looks_like_xpath(selector: str) -> bool:
    return selector in (".", "..") or bool(
        re.search(r"[/@]|\[\s*[\d.]|::(?!text|attr)|(?:^|\[)[\w-]+\(", selector)
    )


def compile_xpath(selector: str, *, relative: bool) -> etree.XPath:
    """Compile XPath. With ``relative``, ``//x`` looks inside the record, as in Crawl4AI."""
    # libxml2 would meet an unknown function only on a page where its predicate runs.
    for name in re.findall(r"((?:[\w-]+:(?!:))?[A-Za-z][\w-]*)\s*\(", masked(selector, xpath=True)):
        if name not in _FUNCTIONS:
            raise ValueError(f"XPath 1.0 has no function {name}()")
    path = _expand_shorthand(selector)
    if relative:
        path = rewrite(
            path, masked(path, hide="[", xpath=True), r"(?:^|(?<=[(|,]))\s*//", lambda _: ".//"
        )
    # By name, a prefix needs no declaration and works in HTML too.
    path = rewrite(
        path, masked(path, xpath=True), _PREFIXED_NAME, lambda name: f"*[name()='{name}']"
    )
    extensions: Any = {(_NAMESPACES["re"], "test"): _test, (_NAMESPACES["re"], "replace"): _replace}
    compiled = etree.XPath(
        path, namespaces=_NAMESPACES, extensions=extensions, regexp=False, smart_strings=False
    )
    compiled(etree.Element("probe"))
    return compiled


def _expand_shorthand(selector: str) -> str:
    """Read ``div > b[@id]`` or ``b[2]``, which have no slash, as tags at any depth."""
    mask = masked(selector, hide="[", xpath=True)
    if not re.fullmatch(r"[A-Za-z*][\w*\[\]\s>-]*", mask):
        return selector
    path = rewrite(selector, mask, r"\s*>\s*|\s+", lambda gap: "/" if ">" in gap else "//")
    if not (counted := _COUNTED_STEP.match(path)):
        return f".//{path}"
    # The record's own child comes first. A row's cells are never those of a table inside it.
    own = counted[1] if counted[1] in ("td", "th", "tr", "li") else counted[0]
    return f"{path} | self::*[not({own})]//{path}"


def _string(argument: Any) -> str:
    if isinstance(argument, list):
        argument = argument[0] if argument else ""
    return "".join(argument.itertext()) if etree.iselement(argument) else str(argument)


# lxml's own re:test and re:replace cannot be timed out.
def _test(_: object, subject: Any, pattern: str, flags: str = "") -> bool:
    return bool(
        regex.search(pattern, _string(subject), regex.I if "i" in flags else 0, timeout=TIMEOUT)
    )


def _replace(_: object, subject: Any, pattern: str, flags: str, replacement: str) -> str:
    case = regex.I if "i" in flags else 0
    return regex.sub(
        pattern,
        replacement,
        _string(subject),
        count=int("g" not in flags),
        flags=case,
        timeout=TIMEOUT,
    )
