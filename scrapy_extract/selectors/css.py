"""CSS selectors compiled to filters over lists of elements."""

import operator
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from cssselect2 import parser
from lxml import etree
from tinycss2.nth import parse_nth

from scrapy_extract.selectors.syntax import xpath_literal
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import Tree, forward, links_back, preceded_by

Filter = Callable[[list[Element], Tree], list[Element]]

_OPERATORS: dict[str, Callable[[str, str], bool]] = {
    "=": operator.eq,
    "~=": lambda value, wanted: wanted in value.split(),
    "|=": lambda value, wanted: value == wanted or value.startswith(f"{wanted}-"),
    "^=": lambda value, wanted: bool(wanted) and value.startswith(wanted),
    "$=": lambda value, wanted: bool(wanted) and value.endswith(wanted),
    "*=": lambda value, wanted: bool(wanted) and wanted in value,
}
_SHORTHANDS = {
    "first-child": ":nth-child(1)",
    "last-child": ":nth-last-child(1)",
    "only-child": ":nth-child(1):nth-last-child(1)",
    "first-of-type": ":nth-of-type(1)",
    "last-of-type": ":nth-last-of-type(1)",
    "only-of-type": ":nth-of-type(1):nth-last-of-type(1)",
    "root": ":not(* > *)",
    "link": ":is(a, area)[href]",
    "any-link": ":is(a, area)[href]",
    "checked": ":is(input[checked], option[selected])",
    "disabled": "[disabled]",
    "enabled": ":is(button, input, select, textarea, option, fieldset):not([disabled])",
    "required": ":is(input, select, textarea)[required]",
    "optional": ":is(input, select, textarea):not([required])",
}
#: The attributes whose values HTML compares in any letter case.
_CASE_BLIND = frozenset(
    """accept accept-charset align alink axis bgcolor charset checked clear codetype color
    compact declare defer dir direction disabled enctype face frame hreflang http-equiv lang
    language link media method multiple nohref noresize noshade nowrap readonly rel rev rules
    scope scrolling selected shape target text type valign valuetype vlink""".split()
)
_PLAIN_NAME = re.compile("[a-z][a-z0-9_-]*")
_NTH = ("nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type")
_CONTAINS = ("contains", "-soup-contains", "-soup-contains-own")


class _Shortlist(NamedTuple):
    all: etree.XPath
    first: etree.XPath


@dataclass(frozen=True)
class Step:
    """A compound selector such as ``a.title[href]``, and the combinator before it."""

    combinator: str
    tag: str | None
    classes: tuple[str, ...]
    filters: tuple[Filter, ...]
    #: Finds in C, and so cheaply, a few elements among which all the matches are.
    shortlist: _Shortlist | None

    def keep(self, elements: list[Element], tree: Tree) -> list[Element]:
        if self.tag:
            tags = tree.tags(self.tag)
            elements = [element for element in elements if element.tag in tags]
        return self._filter(elements, self.classes, tree)

    def _filter(
        self, elements: list[Element], classes: tuple[str, ...], tree: Tree
    ) -> list[Element]:
        for name in classes:
            elements = [
                e
                for e in elements
                if name in (value := e.get("class", "")) and name in value.split()
            ]
        for test in self.filters:
            elements = test(elements, tree)
        return elements

    def search(self, top: Element, tree: Tree) -> list[Element]:
        """List the matches among ``top`` and its descendants."""
        # An index of classes pays when many records share it. A whole page is one record.
        is_indexed = self.classes and (not self.tag or top is not tree.root)
        if is_indexed:
            pool = tree.classed(top, self.tag, self.classes[0])
        elif self.shortlist is not None and not tree.is_xml:
            pool = self.shortlist.all(top)
        else:
            pool = tree.tagged(top, self.tag)
        return self._filter(pool, self.classes[bool(is_indexed) :], tree)


Chain = Sequence[Step]


def parse(css: str) -> list[Chain]:
    """Compile a selector list. A chain's first combinator is " " unless one is written."""
    return [_chain(selector) for selector in parser.parse(css, relative=True)]


def is_pseudo_class(name: str) -> bool:
    return name in _SHORTHANDS or name == "empty"


def search(chain: Chain, top: Element, tree: Tree) -> list[Element]:
    """List the matches under ``top``. The chain's earlier steps may match above it."""
    return tree.shown(_with_context(chain, chain[-1].search(top, tree), tree))


def first_match(chain: Chain, tree: Tree) -> Element | None:
    """Find a document's first match, which is mostly the first of the shortlist."""
    if (shortlist := chain[-1].shortlist) and not tree.is_xml:
        if not (candidates := shortlist.first(tree.root)):
            return None
        first: Element = candidates[0]
        is_shown = next(first.iterancestors("template"), None) is None
        if is_shown and matching(chain, candidates, tree):
            return first
    return next((it for it in search(chain, tree.root, tree) if it is not tree.root), None)


def matching(chain: Chain, elements: list[Element], tree: Tree) -> list[Element]:
    return _with_context(chain, chain[-1].keep(elements, tree), tree)


def _with_context(chain: Chain, elements: list[Element], tree: Tree) -> list[Element]:
    if len(chain) == 1 or not elements:
        return elements
    return preceded_by(elements, chain[-1].combinator, partial(matching, chain[:-1], tree=tree))


def _leading_to(chain: Chain, elements: list[Element], tree: Tree) -> list[Element]:
    """Keep the elements from which a relative chain reaches something, as ``:has()`` does."""
    step = chain[0]
    reached = step.keep(forward(elements, step.combinator), tree)
    if len(chain) > 1:
        reached = _leading_to(chain[1:], reached, tree)
    starts = set(links_back(reached, step.combinator).values())
    return [element for element in elements if element in starts]


def _chain(selector: Any) -> Chain:
    if selector.pseudo_element:
        raise ValueError(f"::{selector.pseudo_element} selects nothing in a page's source")
    node = getattr(selector, "selector", selector).parsed_tree
    steps = []
    while isinstance(node, parser.CombinedSelector):
        steps.append(_step(node.combinator, node.right))
        node = node.left
    steps.append(_step(getattr(selector, "combinator", " "), node))
    return steps[::-1]


def _step(combinator: str, compound: Any) -> Step:
    tag, classes, filters = None, [], []
    for part in compound.simple_selectors:
        if isinstance(part, parser.LocalNameSelector):
            tag = part.lower_local_name
        elif isinstance(part, parser.ClassSelector):
            classes.append(part.class_name)
        else:
            filters.append(_filter(part))
    return Step(
        combinator, tag, tuple(classes), tuple(filters), _shortlist(tag, compound.simple_selectors)
    )


def _shortlist(tag: str | None, parts: list[Any]) -> _Shortlist | None:
    for part in parts:
        if isinstance(part, parser.ClassSelector):
            name, test = "class", f"[contains(., {xpath_literal(part.class_name)})]"
        elif isinstance(part, parser.IDSelector):
            name, test = "id", f"[. = {xpath_literal(part.ident)}]"
        elif isinstance(part, parser.AttributeSelector):
            name, test = part.lower_name, ""
        else:
            continue
        if (
            _PLAIN_NAME.fullmatch(tag or "any")
            and _PLAIN_NAME.fullmatch(name)
            and test.isprintable()
        ):
            return _Shortlist(
                etree.XPath(f"descendant-or-self::{tag or '*'}[@{name}{test}]", regexp=False),
                etree.XPath(f"(descendant::{tag or '*'}/@{name}{test})[1]/..", regexp=False),
            )
    return None


def _filter(part: Any) -> Filter:
    match part:
        case parser.IDSelector(ident=ident):
            return lambda elements, _: [it for it in elements if it.get("id") == ident]
        case parser.AttributeSelector():
            return _attribute_filter(part)
        case parser.PseudoClassSelector(name="empty"):
            return lambda elements, _: [
                e for e in elements if not forward([e], ">") and not text_of(e)
            ]
        case parser.PseudoClassSelector(name=name) if name in _SHORTHANDS:
            return parse(_SHORTHANDS[name])[0][0].keep
        case parser.FunctionalPseudoClassSelector(name=name) if name in _NTH:
            return _nth_filter(name, part.arguments)
        case parser.FunctionalPseudoClassSelector(name=name) if name in _CONTAINS:
            return _contains_filter(name, part.arguments)
        case parser.FunctionalPseudoClassSelector(name="lang", arguments=[language]):
            test = f"[lang|={language.serialize()} i]"
            return parse(f":is({test}, {test} *)")[0][0].keep
    if hasattr(part, "selector_list"):
        return _logical_filter(part)
    raise ValueError(f"the pseudo-class :{getattr(part, 'name', part)} is unknown")


def _attribute_filter(part: Any) -> Filter:
    test = _OPERATORS.get(part.operator)
    is_blind_in_html = part.case_sensitive is None and part.lower_name in _CASE_BLIND

    def keep(elements: list[Element], tree: Tree) -> list[Element]:
        fold = part.case_sensitive is False or (is_blind_in_html and not tree.is_xml)
        wanted = part.value.lower() if fold and test else part.value
        if tree.is_xml:
            values = [attribute_of(element, part.name) for element in elements]
        else:
            values = [element.get(part.lower_name) for element in elements]
        return [
            element
            for element, value in zip(elements, values, strict=True)
            if value is not None and (not test or test(value.lower() if fold else value, wanted))
        ]

    return keep


def attribute_of(element: Element, name: str) -> str | None:
    """Get an attribute whatever its letter case or XML prefix."""
    if (value := element.get(name)) is not None:
        return value
    wanted = name.lower()
    local = "}" + wanted.rpartition(":")[2]
    for key, value in element.items():
        if key.lower() == wanted or key.lower().endswith(local):
            return value
    return None


def _nth_filter(name: str, arguments: list[Any]) -> Filter:
    words = [token.value if token.type == "ident" else None for token in arguments]
    split = words.index("of") if "of" in words else None
    series = parse_nth(arguments[:split])
    if series is None:
        raise ValueError(f":{name}() takes a number, odd, even or a formula such as 2n+1")
    stride, start = series
    wanted = range(start, sys.maxsize if stride > 0 else 0, stride) if stride else (start,)
    of_type, from_end = "type" in name, "last" in name
    among = [] if split is None else list(map(_chain, parser.parse(arguments[split + 1 :])))

    def keep(elements: list[Element], tree: Tree) -> list[Element]:
        if among:
            places = _positions_among(among, elements, tree, from_end)
        elif stride:
            places = tree.positions(elements, of_type=of_type, from_end=from_end)
        else:
            return tree.at_position(elements, start, of_type=of_type, from_end=from_end)
        return [element for element in elements if element in places and places[element] in wanted]

    return keep


def _positions_among(
    chains: list[Chain], elements: list[Element], tree: Tree, from_end: bool
) -> dict[Element, int]:
    place: dict[Element, int] = {}
    for parent in {parent for element in elements if (parent := element.getparent()) is not None}:
        siblings = list(parent.iterchildren(etree.Element, reversed=from_end))
        counted = {element for chain in chains for element in matching(chain, siblings, tree)}
        place.update(zip(filter(counted.__contains__, siblings), count(1)))
    return place


def _contains_filter(name: str, arguments: list[Any]) -> Filter:
    needles = [token.value for token in arguments if token.type in ("string", "ident")]
    if not needles:
        raise ValueError(f":{name}() takes quoted text")

    def holds(element: Element) -> bool:
        if name.endswith("own"):
            source = "".join([element.text or "", *(child.tail or "" for child in element)])
        else:
            source = etree.tostring(element, method="text", encoding="unicode", with_tail=False)
        shown = " ".join(source.split())
        return any(needle in source or needle in shown for needle in needles)

    return lambda elements, _: [element for element in elements if holds(element)]


def _logical_filter(part: Any) -> Filter:
    chains = [_chain(selector) for selector in part.selector_list]
    if not chains:
        raise ValueError("a selector in brackets is not valid")
    test = _leading_to if isinstance(part, parser.RelationalSelector) else matching
    wanted = not isinstance(part, parser.NegationSelector)

    def keep(elements: list[Element], tree: Tree) -> list[Element]:
        matched = {element for chain in chains for element in test(chain, elements, tree)}
        return [element for element in elements if (element in matched) is wanted]

    return keep
