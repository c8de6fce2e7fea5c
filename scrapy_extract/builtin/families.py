"""Elements of one kind: those built alike, whose parents are of one kind too."""

from collections import defaultdict
from dataclasses import dataclass, field

from lxml import etree

from scrapy_extract.page.layout import Layout
from scrapy_extract.page.structure import similarity
from scrapy_extract.selectors.text import UNSEEN, Element

_NO_RECORDS = UNSEEN | {"head", "select", "svg", "noscript", "thead", "tfoot"}
#: The similarity from which elements of different classes are one kind.
_ALIKE = 0.6
#: The kinds that a further one is compared with.
_KINDS_COMPARED = 12


@dataclass(eq=False)
class Family:
    #: In the page's order.
    members: list[Element]
    parent: "Family | None" = None
    children: list["Family"] = field(default_factory=list)


def families_of(layout: Layout) -> list[Family]:
    """List the families that hold text, each before those inside it."""
    families = [Family([layout.root])]
    for family in families:
        family.children = [Family(members, family) for members in _kinds_under(layout, family)]
        families += family.children
    return families


def _kinds_under(layout: Layout, family: Family) -> list[list[Element]]:
    groups: dict[object, list[Element]] = defaultdict(list)
    for parent in family.members:
        for child in parent.iterchildren(etree.Element):
            if child.tag not in _NO_RECORDS and layout.index.size(child):
                # The class of a table's row mostly gives its colour.
                key = len(child.findall("td")) if child.tag == "tr" else layout.name(child)
                groups[key].append(child)
    kinds: list[list[Element]] = []
    for group in sorted(groups.values(), key=len, reverse=True):
        alike = (it for it in kinds[:_KINDS_COMPARED] if _are_alike(layout, it[0], group[0]))
        if kind := next(alike, None):
            kind += group
        else:
            kinds.append(group)
    return [sorted(kind, key=layout.position) for kind in kinds]


def _are_alike(layout: Layout, one: Element, other: Element) -> bool:
    """A featured or a sold-out record has a class more, another class, or is no link."""
    shares_class = not set(one.get("class", "").split()).isdisjoint(other.get("class", "").split())
    if not len(one) or not len(other) or (one.tag != other.tag and not shares_class):
        return False
    inner = layout.inner_build(one)
    is_telling = len(inner) > 2 or one.tag in ("tr", "li") or shares_class
    return is_telling and similarity(inner, layout.inner_build(other)) >= _ALIKE
