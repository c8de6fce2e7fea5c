"""Which elements a page's own ``<style>`` hides with ``display: none``."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from scrapy_extract.selectors import css
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import Tree

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*([\w-]+)\s*(!\s*important)?", re.IGNORECASE)
_ARGUMENTS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_NAME = re.compile(r"[.#][\w-]+")
_SHOWN_MEDIA = ("", "all", "screen")
#: Past these limits a style sheet is not simple, and is taken to hide nothing.
_LONGEST_SELECTOR, _MOST_RULES_FOR_A_NAME = 300, 100


class _Rule(NamedTuple):
    selector: str
    hides: bool
    is_important: bool
    #: Whether it stands in ``@media`` or the like, and so holds only for some visitors.
    is_conditional: bool


class StyleSheet:
    """The ``display`` rules of a page.

    A rule hides an element only if it does so for every visitor. So one that depends on the screen,
    or on a class of ``<html>`` or ``<body>`` that a script may take away, can only show it.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        #: The rules in their order, by a class or an id that their element must have, if any.
        self._rules: dict[str, list[tuple[int, _Rule]]] = defaultdict(list)
        self._hiding_names: set[str] = set()
        page_classes = {
            f".{name}"
            for element in (tree.root, *tree.root.iterchildren("body"))
            for name in element.get("class", "").split()
        }
        for order, (name, rule) in enumerate(_rules_in(tree.root)):
            if rule.hides:
                if not name or not page_classes.isdisjoint(_NAME.findall(rule.selector)):
                    continue
                self._hiding_names.add(name)
            self._rules[name].append((order, rule))

    def hides(self, element: Element) -> bool:
        if not self._hiding_names:
            return False
        names = [f".{name}" for name in element.get("class", "").split()]
        names.append(f"#{element.get('id', '')}")
        if self._hiding_names.isdisjoint(names):
            return False
        groups = [self._rules.get(name, []) for name in (*names, "")]
        if any(len(group) > _MOST_RULES_FOR_A_NAME for group in groups):
            return False
        matching = [
            (rule.is_important, _specificity(rule.selector), order, rule.hides)
            for group in groups
            for order, rule in group
            if (chain := _compiled(rule.selector)) and css.matching(chain, [element], self._tree)
        ]
        if not matching:
            return False
        is_important, _, _, hides = max(matching)
        return hides and (is_important or not _DISPLAY.search(element.get("style", "")))


def _rules_in(root: Element) -> Iterator[tuple[str, _Rule]]:
    for style in root.iter("style"):
        if next(style.iterancestors("noscript", "template"), None) is None:
            is_for_all = style.get("media", "").strip().lower() in _SHOWN_MEDIA
            for name, rule in _parsed(style.text or ""):
                if not rule.hides or (is_for_all and not rule.is_conditional):
                    yield name, rule


@lru_cache(maxsize=32)
def _parsed(text: str) -> list[tuple[str, _Rule]]:
    """List a sheet's ``display`` rules. A CSS parser would take ten times as long as the page's."""
    rules, depth = [], 0
    for block in _COMMENT.sub("", text).split("}"):
        depth = max(depth + block.count("{") - 1, 0)
        if "display" not in block.lower():
            continue
        opening, _, declarations = block.rpartition("{")
        if not (displays := _DISPLAY.findall(declarations)):
            continue
        value, importance = displays[-1]
        selectors = opening.rpartition("{")[2].rpartition(";")[2]
        for selector in map(str.strip, selectors.split(",")):
            if 0 < len(selector) <= _LONGEST_SELECTOR:
                rule = _Rule(selector, value.lower() == "none", bool(importance), depth > 0)
                rules.append((_name_in(selector), rule))
    return rules


def _name_in(selector: str) -> str:
    """Return a class or an id that the selected element must have, as in ".price", or ""."""
    last = re.split(r"[\s>+~]", _ARGUMENTS.sub("", selector))[-1]
    return name[0] if (name := _NAME.search(last)) else ""


def _specificity(selector: str) -> tuple[int, int]:
    return selector.count("#"), len(re.findall(r"[.\[]|:(?!not)", selector))


@lru_cache(maxsize=4096)
def _compiled(selector: str) -> css.Chain | None:
    """Return None for a selector that is broken, or that needs a visitor, as ``:hover`` does."""
    try:
        [chain] = css.parse(selector)
    except ValueError:
        return None
    return chain
