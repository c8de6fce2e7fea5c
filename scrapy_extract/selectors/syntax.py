"""Working on a selector's text without touching its strings and brackets."""

import re
from collections.abc import Callable

_LITERAL = re.compile(r"""\\.|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)
_XPATH_LITERAL = re.compile(r"""'[^']*'|"[^"]*\"""")
_MAX_LENGTH = 10_000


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
