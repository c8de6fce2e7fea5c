"""One interface to CSS, XPath and JMESPath: what does a selector find in each scope?"""

import re
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import jmespath
from lxml import etree
from lxml.html import defs

from scrapy_extract.errors import ConfigError
from scrapy_extract.record import as_list
from scrapy_extract.selectors import css
from scrapy_extract.selectors.syntax import (
    compile_xpath,
    looks_like_xpath,
    masked,
    rewrite,
    split_list,
)
from scrapy_extract.selectors.text import UNSEEN, Element, one_line, pieces
from scrapy_extract.selectors.tree import Tree, common_ancestor, forward

_PSEUDO_ELEMENT = re.compile(r"""(\s*)::(?:text|attr\(\s*["']?([^\s"')]+)["']?\s*\))$""")
_ENDS_IN_TEXT = re.compile(r"^\.?/.*(?:text\(\)\]?(?:\[[^\]]*\])*|/@[\w:-]+)$")
_NOT_EQUAL = r"\[[^\[\]=]+!=[^\[\]]*\]"
_PREFIXED_TAG = r"(?<![^\s>+~(])[A-Za-z]+:[A-Za-z_]+(?![\w(-])"


def _escape_prefix(name: str) -> str:
    """Read "dc:creator" as a tag, and "a:hover" as a pseudo-class."""
    prefix, _, rest = name.partition(":")
    is_pseudo_class = prefix.lower() in defs.tags or css.is_pseudo_class(rest)
    return name if is_pseudo_class else f"{prefix}\\:{rest}"


class Scopes:
    """The nodes that selectors start from: one for each record."""

    def __init__(self, nodes: list[Any], tree: Tree, among: "Scopes | None" = None) -> None:
        self.nodes = nodes
        self.tree = tree
        self._among = among
        self._firsts: dict[Selector, list[Any]] = {}

    def first(self, selector: "Selector") -> list[Any]:
        """Return each scope's first match, found once for all who use this selector."""
        if selector not in self._firsts:
            self._firsts[selector] = selector.first(self)
        return list(self._firsts[selector])

    @cached_property
    def members(self) -> set[Element]:
        """All the records, also when ``nodes`` holds only some of them."""
        return self._among.members if self._among else set(self.nodes)

    @cached_property
    def is_flat(self) -> bool:
        """Whether the nodes are siblings, so that none holds another."""
        return not self._among and len(set(map(etree._Element.getparent, self.nodes))) == 1

    @cached_property
    def top(self) -> Element:
        parent = self.nodes[0].getparent() if len(self.nodes) > 1 and self.is_flat else None
        return common_ancestor(self.nodes) if parent is None else parent


class Selector(ABC):
    """A compiled selector. What it finds is an element, a string or a JSON value."""

    text: str

    @abstractmethod
    def all(self, scopes: Scopes) -> list[list[Any]]:
        """List every match of each scope."""

    def first(self, scopes: Scopes) -> list[Any]:
        """Return the first match of each scope, or None."""
        return [found[0] if found else None for found in self.all(scopes)]

    def elements(self, scopes: Scopes) -> list[list[Element]]:
        """List each scope's matched elements, or those that hold its matched texts."""
        return [list(filter(etree.iselement, found)) for found in self.all(scopes)]

    def in_document(self, tree: Tree) -> list[Any]:
        """List the matches in a whole document."""
        return self.all(Scopes([tree.root], tree))[0]


class _Css(Selector):
    """One member of a CSS selector list."""

    def __init__(self, text: str, *, any_sibling: bool = False) -> None:
        self.text = text
        pseudo = _PSEUDO_ELEMENT.search(text)
        self.attribute: str | None = pseudo[2] if pseudo else None
        self.wants_text = bool(pseudo) and not self.attribute
        body = text[: pseudo.start()] if pseudo else text
        self.is_deep = bool(pseudo and pseudo[1])
        body = rewrite(
            body, masked(body), _NOT_EQUAL, lambda it: f":not({it.replace('!=', '=', 1)})"
        )
        body = rewrite(body, masked(body, hide="["), r"\|", lambda _: r"\:")
        body = rewrite(body, masked(body, hide="["), _PREFIXED_TAG, _escape_prefix) or ":scope"
        self.own: css.Step | None = None
        if body.startswith(":scope"):
            self.own, *steps = css.parse("*" + body.removeprefix(":scope"))[0]
        else:
            steps = list(css.parse(body)[0])
        if any_sibling and steps and steps[0].combinator in " +":
            steps[0] = replace(steps[0], combinator="~")
        self.chain = steps
        self.is_anchored = self.own is not None or steps[0].combinator != " "

    def in_document(self, tree: Tree) -> list[Any]:
        return self.values(self.elements_in(tree))

    def elements_in(self, tree: Tree) -> list[Element]:
        if self.is_anchored:
            return self._walk(Scopes([tree.root], tree))[0]
        return css.search(self.chain, tree.root, tree)

    def all(self, scopes: Scopes) -> list[list[Any]]:
        return [self.values(elements) for elements in self.elements(scopes)]

    def first(self, scopes: Scopes) -> list[Any]:
        if self.is_anchored or self.wants_text or self.attribute:
            return super().first(scopes)
        if len(scopes.nodes) == 1 and scopes.nodes[0] is scopes.tree.root:
            return [css.first_match(self.chain, scopes.tree)]
        # Matches come in document order, so an ancestor reached once already has its first.
        firsts: dict[Element | None, Element | None] = {None: None, scopes.top.getparent(): None}
        members = scopes.members if scopes.is_flat else ()
        for match in css.search(self.chain, scopes.top, scopes.tree):
            node = match.getparent()
            while node is not None and node not in firsts:
                firsts[node] = match
                node = None if node in members else node.getparent()
        scopes.tree.held.update(firsts)
        return list(map(firsts.get, scopes.nodes))

    def elements(self, scopes: Scopes) -> list[list[Element]]:
        if self.is_anchored:
            return self._walk(scopes)
        found: dict[Element, list[Element]] = {node: [] for node in scopes.nodes}
        for match in css.search(self.chain, scopes.top, scopes.tree):
            node: Element | None = match
            while node is not None and node is not scopes.top:
                node = node.getparent()
                if node in found:
                    found[node].append(match)
        return [found[node] for node in scopes.nodes]

    def _walk(self, scopes: Scopes) -> list[list[Element]]:
        starts = set(self.own.keep(scopes.nodes, scopes.tree) if self.own else scopes.nodes)
        groups = [[node] if node in starts else [] for node in scopes.nodes]
        for step in self.chain:
            stops = scopes.members if step.combinator in "+~" else ()
            groups = [forward(group, step.combinator, stops) for group in groups]
            kept = set(step.keep([element for group in groups for element in group], scopes.tree))
            groups = [[element for element in group if element in kept] for group in groups]
        return groups

    def values(self, elements: list[Element]) -> list[Any]:
        """Apply ``::text`` or ``::attr()``. After a space, they reach into descendants."""
        if self.attribute:
            if self.is_deep:
                elements = [inner for element in elements for inner in element.iter(etree.Element)]
            found = (css.attribute_of(element, self.attribute) for element in elements)
            return [value for value in found if value is not None]
        if self.wants_text:
            texts = (one_line(text) for e in elements for text in self._text_nodes(e))
            return list(filter(None, texts))
        return elements

    def _text_nodes(self, element: Element) -> list[str]:
        if self.is_deep and element.tag not in UNSEEN:
            return pieces(element, "")
        return [element.text or "", *(child.tail or "" for child in element)]


class _CssList(Selector):
    """Selectors joined by commas, whose matches come in document order."""

    def __init__(self, text: str, members: list[_Css]) -> None:
        self.text = text
        self.members = members

    def in_document(self, tree: Tree) -> list[Any]:
        return self._merge([member.elements_in(tree) for member in self.members], tree)

    def all(self, scopes: Scopes) -> list[list[Any]]:
        by_scope = zip(*(member.elements(scopes) for member in self.members), strict=True)
        return [self._merge(list(found), scopes.tree) for found in by_scope]

    def _merge(self, found: list[list[Element]], tree: Tree) -> list[Any]:
        owners = {
            (element, member.attribute, member.wants_text): member
            for member, elements in zip(self.members, found, strict=True)
            for element in elements
        }
        in_order = sorted(owners, key=lambda key: tree.order[key[0]])
        return [value for key in in_order for value in owners[key].values([key[0]])]


class _XPath(Selector):
    def __init__(self, text: str, *, relative: bool) -> None:
        self.text = text
        self._evaluate = compile_xpath(text, relative=relative)
        self._gives_attributes = bool(re.search(r"@[\w:-]+$", text))

    def all(self, scopes: Scopes) -> list[list[Any]]:
        return [scopes.tree.shown(self._matches(self._evaluate(node))) for node in scopes.nodes]

    def elements(self, scopes: Scopes) -> list[list[Element]]:
        if not _ENDS_IN_TEXT.search(self.text):
            return super().elements(scopes)
        return compile_selector(f"({self.text})/..").elements(scopes)

    def _matches(self, result: Any) -> list[Any]:
        if isinstance(result, float):
            return [] if result != result else [int(result) if result.is_integer() else result]
        if not isinstance(result, list):
            result = [result]
        if self._gives_attributes:
            return list(result)
        tidied = (one_line(node) if isinstance(node, str) else node for node in result)
        return [node for node in tidied if node != ""]


class JmesPath(Selector):
    def __init__(self, text: str, options: jmespath.Options | None = None) -> None:
        self.text = text
        try:
            self.search = partial(jmespath.compile(text or "@").search, options=options)
        except (jmespath.exceptions.JMESPathError, RecursionError) as error:
            cause = str(error).splitlines()[0].removesuffix(", for expression:")
            hint = 'it has no "$", and a key such as first-name goes in double quotes'
            raise ConfigError(f"bad JMESPath {text!r}: {cause} ({hint})") from None

    def first(self, scopes: Scopes) -> list[Any]:
        return [self._on(node) for node in scopes.nodes]

    def _on(self, node: Any) -> Any:
        try:
            return self.search(node)
        except jmespath.exceptions.JMESPathTypeError:
            # As in length(tags), for a record that has no tags.
            return None

    def all(self, scopes: Scopes) -> list[list[Any]]:
        lists = (as_list(found) for found in self.first(scopes))
        return [[entry for entry in found if entry is not None] for found in lists]


@lru_cache(maxsize=4096)
def compile_selector(text: str, *, relative: bool = True, any_sibling: bool = False) -> Selector:
    """Compile CSS or XPath, whichever the text is. ``any_sibling`` reads a leading "+" as "~"."""
    text = text.strip()
    try:
        try:
            members = split_list(text)
            if text and not all(members):
                raise ValueError("a comma has nothing beside it")
            compiled = [_Css(member, any_sibling=any_sibling) for member in members]
            return compiled[0] if len(compiled) == 1 else _CssList(text, compiled)
        except ValueError:
            if not looks_like_xpath(text):
                raise
            return _XPath(text, relative=relative)
    except (ValueError, etree.XPathError, RecursionError) as error:
        raise ConfigError(f"bad selector {text[:200]!r}: {error.args[-1]}") from None
