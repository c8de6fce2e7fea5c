"""Which elements a page's own ``<style>`` hides with ``display: none``."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from scrapy_extract.selectors import css
from scrapy_extract.selectors.syntax import split_list
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import Tree

_COMMENT_OR_STRING = re.compile(r"""/\*.*?(?:\*/|\Z)|"[^"\n]*"|'[^'\n]*'""", re.DOTALL)
_BY_A_VISITOR = re.compile(r":(?:hover|focus(?:-\w+)?|active|target|checked)\b")
_PASSING_CLASS = re.compile("no-?js|load")
_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*([\w-]+)\s*(!\s*important)?", re.IGNORECASE)
_ARGUMENTS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_NAME = re.compile(r"[.#][\w-]+")
_SHOWN_MEDIA = ("", "all", "screen")
#: Past these limits a style sheet is not simple, and is taken to hide nothing.
_LONGEST_SELECTOR, _MOST_RULES = 300, 300


class _Rule(NamedTuple):
    selector: str
    hides: bool
    is_important: bool
    #: Whether it stands in ``@media`` or the like, and so holds only for some visitors.
    is_conditional: bool


class StyleSheet:
    """The ``display`` rules of a page.

    A rule hides an element only if it does so for every visitor. So one that depends on the screen,
    on the mouse, or on a class that a script takes away once the page has loaded, can only show it.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        #: The rules in their order, by a class or an id that their element must have, if any.
        self._rules: dict[str, list[tuple[int, _Rule]]] = defaultdict(list)
        #: The elements that are hidden, by each name that a rule hides. None until it is asked for.
        self._hidden: dict[str, set[Element] | None] = {}
        passing = {*_names_of(tree.root)}
        for body in tree.root.iterchildren("body"):
            passing.update(filter(_PASSING_CLASS.search, _names_of(body)))
        for order, (name, rule) in enumerate(_rules_in(tree.root)):
            if rule.hides:
                if not name or not passing.isdisjoint(_NAME.findall(rule.selector)):
                    continue
                self._hidden[name] = None
            self._rules[name].append((order, rule))

    def hides(self, element: Element) -> bool:
        for name in _names_of(element) if self._hidden else ():
            if name in self._hidden:
                if (hidden := self._hidden[name]) is None:
                    hidden = self._hidden[name] = self._hidden_among(name)
                return element in hidden
        return False

    def _hidden_among(self, name: str) -> set[Element]:
        """Apply the cascade to all the elements with a class or an id."""
        chain = _compiled(name)
        elements = css.search(chain, self._tree.root, self._tree) if chain else []
        names = {"", *(own for element in elements for own in _names_of(element))}
        rules = [entry for own in names for entry in self._rules.get(own, ())]
        if len(rules) > _MOST_RULES:
            return set()
        rules.sort(key=lambda own: (own[1].is_important, _specificity(own[1].selector), own[0]))
        hidden: set[Element] = set()
        for _, rule in rules:
            selector = rule.selector if rule.hides else _BY_A_VISITOR.sub("", rule.selector)
            chain = _compiled(selector)
            for element in css.matching(chain, elements, self._tree) if chain else ():
                has_own_display = _DISPLAY.search(element.get("style", ""))
                if rule.hides and (rule.is_important or not has_own_display):
                    hidden.add(element)
                else:
                    hidden.discard(element)
        return hidden


def _names_of(element: Element) -> list[str]:
    names = [f".{name}" for name in element.get("class", "").split()]
    return [*names, f"#{own}"] if (own := element.get("id")) else names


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
    for block in _COMMENT_OR_STRING.sub(_unless_in_the_way, text).split("}"):
        depth = max(depth + block.count("{") - 1, 0)
        if "display" not in block.lower():
            continue
        opening, _, declarations = block.rpartition("{")
        if not (displays := _DISPLAY.findall(declarations)):
            continue
        value, importance = displays[-1]
        selectors = opening.rpartition("{")[2].rpartition(";")[2]
        for selector in _split(selectors):
            if 0 < len(selector) <= _LONGEST_SELECTOR:
                rule = _Rule(selector, value.lower() == "none", bool(importance), depth > 0)
                rules.append((_name_in(selector), rule))
    return rules


def _unless_in_the_way(match: re.Match[str]) -> str:
    """Drop a comment, or a string whose braces would pass for a block's."""
    return "" if match[0][0] == "/" or "{" in match[0] or "}" in match[0] else match[0]


def _split(selectors: str) -> list[str]:
    if "(" not in selectors and "[" not in selectors:
        return [selector.strip() for selector in selectors.split(",")]
    try:
        return split_list(selectors)
    except ValueError:
        return []


def _name_in(selector: str) -> str:
    """Return a class or an id that the selected element must have, as in ".price", or ""."""
    last = re.split(r"[\s>+~]", _ARGUMENTS.sub("", _ARGUMENTS.sub("", selector)))[-1]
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
