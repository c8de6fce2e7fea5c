"""What stands around a value, and can witness that it is still the same field."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lxml import etree

from scrapy_extract.page.classes import class_words, names_of, stable_classes
from scrapy_extract.page.flags import is_struck, not_live, strikes_out
from scrapy_extract.page.page import Page
from scrapy_extract.page.pictures import LAZY_SOURCE
from scrapy_extract.selectors.text import BLOCKS, UNSEEN, Element, text_of
from scrapy_extract.selectors.tree import signature, up_to
from scrapy_extract.values.currencies import mark_in
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.numbers import Number, Style
from scrapy_extract.values.numerals import NUMBER, numbers_in

LABEL_TAGS = frozenset({"th", "dt", "label", "b", "strong", "h2", "h3", "h4", "h5", "h6", "legend"})
LONGEST_LABEL = 40
STRUCK, FORMER, EXTRA, ASIDE = "struck out", "a former value", "an extra amount", "aside"
#: The ranks of an amount with no live one beside it, and with only equal or qualified ones.
ALONE, UNRIVALLED = "alone", "unrivalled"
#: The rank of either end of "$4 – $9".
RANGE = "range"
NO_RIVAL = ("", ALONE, UNRIVALLED)

LAZY = "a placeholder for an image that a script loads"

# In any language, a count stands just before an instalment: "or 4 payments of", "12x de".
_INSTALMENT = re.compile(r"(?:^| )\d\d? ?(?:[x×]|[^\W\d_]+ [^\W\d_]+$)")
_LANDMARKS = ("main", "article", "section", "header", "aside", "nav", "footer", "table", "li")
#: Ancestors whose names, and whose text before, still say something of a value.
_REACH = 3
#: Elements in a label, and in the box that holds a value with its nearest neighbours.
_LABEL_ELEMENTS, _BOX_ELEMENTS = 6, 24
_BOX_CHARACTERS = 160

#: Characters from which a text counts as a paragraph, and as a lead.
_PARAGRAPH, _LEAD = 50, 70


class Label(NamedTuple):
    text: str = ""
    #: Whether a colon or its tag shows that it is a label, and not just the value before.
    is_marked: bool = False
    #: Whether it is rather a block of its own, such as a heading or a notice.
    is_apart: bool = False

    @property
    def key(self) -> str:
        return re.sub(r"[\W_]", "", self.text.casefold()).removesuffix("s")

    @property
    def marked_key(self) -> str:
        return f"{self.key}:" if self.is_marked else self.key


class Surroundings(NamedTuple):
    #: The names of the element and of its ancestors in the record.
    path: tuple[str, ...]
    label: Label
    #: How many different texts the selector matched in elements just like this one.
    matches: int
    #: Where an amount stands among the live ones beside it: alone, lowest, highest or between.
    rank: str
    qualifiers: frozenset[str]
    #: The name of the element, and those of the others that the selector matched.
    name: str
    later_names: frozenset[str]


def surroundings(
    page: Page, matches: Sequence[Element], record: Element, value: object
) -> Surroundings:
    """Describe the first of the elements that a field matched in a record."""
    element = matches[0]
    label, own = label_of(page, element), signature(element)[:_REACH]
    alike = (other for other in matches[:_BOX_ELEMENTS] if signature(other)[:_REACH] == own)
    return Surroundings(
        tuple(filter(None, map(name_of, up_to(element, record)))),
        label,
        len({text_of(other) if is_small(other) else other for other in alike}),
        rank_of(page, element, record, value),
        qualifiers(page, element, record, label),
        name_of(element),
        frozenset(map(name_of, matches[1:_BOX_ELEMENTS])),
    )


def name_of(element: Element) -> str:
    if element.tag in ("html", "body"):
        return ""
    classes = stable_classes(element.get("class"))
    landmark = str(element.tag) if element.tag in _LANDMARKS else ""
    return f"{element.tag!s}.{classes[0]}" if classes else landmark


def is_small(element: Element, most: int = _BOX_ELEMENTS) -> bool:
    return next(islice(element.iter(etree.Element), most, None), None) is None


def is_marked_label(text: str, element: Element) -> bool:
    is_declared = element.tag in ("th", "dt", "label") or "label" in class_words(element, 0)
    return is_declared or text.endswith((":", "："))


def label_of(page: Page, element: Element) -> Label:
    """The short text just before an element, or else the header of its column."""
    text, holder = next(_texts_before(element), ("", element))
    if len(text) <= LONGEST_LABEL and text.endswith((":", "：")):
        return Label(text, is_marked=True)
    cell = next(
        (node for node in islice(up_to(element, None), _REACH + 2) if node.tag == "td"), None
    )
    if cell is not None and (header := _header_of(page, cell)):
        return Label(header[:LONGEST_LABEL], is_marked=True)
    is_marked = is_marked_label(text, holder)
    if not text or len(text) > LONGEST_LABEL or (re.search(r"\d", text) and not is_marked):
        return Label()
    parent = holder.getparent()
    is_pair = parent is not None and len(parent) == 2
    is_block = holder.tag in BLOCKS - {"td", "li"} and holder not in element.iterancestors()
    return Label(text, is_marked, is_apart=is_block and not is_pair)


def _header_of(page: Page, cell: Element) -> str:
    row, table = cell.getparent(), next(cell.iterancestors("table"), None)
    if row is None or table is None:
        return ""
    grid = page.table(table)
    columns = zip(grid.rows.get(row, ()), grid.labels, strict=False)
    return next((labels[-1] for own, labels in columns if own is cell and labels), "")


def _texts_before(element: Element) -> Iterator[tuple[str, Element]]:
    """Yield the texts with a word or a number before an element, nearest first."""
    mark = ""
    for outer in islice(up_to(element, None), _REACH + 1):
        parent = outer.getparent()
        if parent is None:
            return
        texts = []
        for sibling in islice(outer.itersiblings(preceding=True), _LABEL_ELEMENTS):
            texts.append((sibling.tail or "", parent))
            if isinstance(sibling.tag, str) and sibling.tag not in UNSEEN:
                is_label = is_small(sibling, _LABEL_ELEMENTS)
                texts.append((text_of(sibling) if is_label else "x" * _BOX_CHARACTERS, sibling))
        for text, holder in (*texts, (parent.text or "", parent)):
            if any(map(str.isalnum, text)):
                yield " ".join(text.split()) + mark, holder
            mark = mark or ":" * (":" in text)


@lru_cache(maxsize=4096)
def qualifiers_in(text: str) -> frozenset[str]:
    concepts = {FORMER: Concept.FORMER, EXTRA: Concept.EXTRA}
    return frozenset(name for name, concept in concepts.items() if says(concept, text))


def qualifiers(
    page: Page, element: Element, record: Element | None, label: Label
) -> frozenset[str]:
    """List what shows that a value is not the record's present and main one."""
    found = {STRUCK} if is_struck(element) else set()
    if page.index.is_aside(element, record):
        found.add(ASIDE)
    sources = {own for key, own in element.items() if LAZY_SOURCE.fullmatch(key)}
    if sources and element.get("src") and element.get("src") not in sources:
        found.add(LAZY)
    text = text_of(element, not_live(element)) if is_small(element) else ""
    # Only an amount or a date has a former or an extra one that looks just like it.
    if re.search(r"\d", text) and len(text) <= LONGEST_LABEL:
        nearby = [outer for outer in islice(up_to(element, record), _REACH) if outer is not record]
        nearby += [inner for inner in element.iterdescendants("*") if text_of(inner) == text]
        # A longer text before it is rather another value.
        is_short = len(label.text.split()) <= 2 and not label.is_apart
        before = label.text if label.is_marked or is_short else ""
        found |= qualifiers_in(" ".join([*map(names_of, filter(is_small, nearby)), before, text]))
        if _INSTALMENT.search(next(_texts_before(element), ("",))[0]) and is_in_sentence(element):
            found.add(EXTRA)
    return frozenset(found)


def is_in_sentence(element: Element) -> bool:
    """Tell whether running text leads up to an element, as in "Use code <b>NY27</b>"."""
    parent = element.getparent()
    if parent is None or element.tag in BLOCKS or element.getprevious() is not None:
        return False
    return len((parent.text or "").split()) > 1


def box_of(element: Element, record: Element) -> Element:
    """Give the widest small element around a value, which holds its nearest neighbours."""
    box = element
    for outer in islice(up_to(element, record), 1, _REACH + 1):
        if not is_small(outer) or len(text_of(outer)) > _BOX_CHARACTERS:
            break
        box = outer
    return box


def shows_former_amount(box: Element) -> bool:
    """Tell whether a box holds an amount that is struck out or named as former, and another."""
    figures = set(re.findall(NUMBER, text_of(box)))
    return len(figures) > 1 and any(
        (strikes_out(node) or FORMER in qualifiers_in(names_of(node)))
        and set() < set(re.findall(NUMBER, text_of(node))) < figures
        for node in box.iterdescendants("*")
    )


def rank_of(page: Page, element: Element, record: Element, value: object = "") -> str:
    """Say where an amount stands among the live ones beside it."""
    if not is_small(element) or not mark_in(text_of(element)[:_BOX_CHARACTERS]):
        return ""
    box, ours = box_of(element, record), set(up_to(element, record))
    struck = not_live(box)

    def is_no_rival(node: Element) -> bool:
        is_dead = (
            page.index.hides(node) or qualifiers_in(names_of(node)) or (struck and struck(node))
        )
        return bool(is_dead) and node not in ours

    text = text_of(element, is_no_rival)
    if not (mark := re.escape(mark_in(text))) or len(text) > _BOX_CHARACTERS:
        return ""
    leads = re.match(rf"\D*?{mark}", text)
    pattern = rf"{mark} ?({NUMBER})" if leads else rf"({NUMBER}) ?{mark}"
    own = {amount for amount, _ in _amounts(text, pattern)}
    among = own if len(own) == 1 else own & numbers_in(str(value))
    if len(among) != 1:
        return "one of several" if own else ""
    near = list(_amounts(text_of(box, is_no_rival), pattern))
    if any(before in ("-", "–", "—", "~", "〜") for _, before in near[1:]):
        return RANGE
    # The words before the first amount may be the end of the record's name.
    instalments = {amount for amount, before in near[1:] if _INSTALMENT.search(before)}
    rivals = {amount for amount, before in near if not qualifiers_in(before)} - instalments
    amounts = sorted(own | rivals)
    if len(amounts) == 1:
        return ALONE if len(near) == 1 else UNRIVALLED
    return {0: "lowest", len(amounts) - 1: "highest"}.get(amounts.index(among.pop()), "between")


def _amounts(text: str, pattern: str) -> Iterator[tuple[Decimal, str]]:
    """Yield each amount, with the words just before it."""
    end = 0
    for match in re.finditer(pattern, text):
        with suppress(UnreadableError):
            before = " ".join(text[end : match.start()].split()[-_REACH:])
            yield Number(match[1]).read(Style(is_whole=True)), before
        end = match.end()


def opening_paragraph(root: Element) -> Element | None:
    """The first paragraph of the page's longest run of them."""
    runs: dict[object, dict[Element, int]] = defaultdict(dict)
    for paragraph in root.iter("p"):
        if (length := len(text_of(paragraph))) > _PARAGRAPH:
            # Some sites wrap each paragraph, so a run is known by its look and not by its parent.
            runs[signature(paragraph)[1:]][paragraph] = length
    longest = max(runs.values(), key=lambda run: sum(run.values()), default={})
    return next(iter(longest)) if len(longest) > 1 else None


def lead_of(root: Element) -> Element | None:
    """The first long text between the heading and the opening paragraph."""
    opening, is_after_heading = opening_paragraph(root), False
    for element in (
        root.iter("h1", "h2", "p", "div", "span", "strong") if opening is not None else ()
    ):
        if element is opening:
            break
        is_caption = next(element.iterancestors("figure", "h1"), None) is not None
        if is_after_heading and len((element.text or "").strip()) > _LEAD and not is_caption:
            return element
        is_after_heading |= element.tag == "h1"
    return None
