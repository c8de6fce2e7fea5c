"""What stands around a value: its label, its place, its neighbours and how it is shown.

A profile stores these, so the names of the qualifiers and the ranks must not change.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from lxml import etree

from scrapy_extract.page.classes import class_words, names_of, stable_classes
from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.flags import Flags, not_live, strikes_out
from scrapy_extract.page.page import Page
from scrapy_extract.page.pictures import LAZY_SOURCE
from scrapy_extract.selectors.text import BLOCKS, UNSEEN, Element, text_of
from scrapy_extract.selectors.tree import signature, up_to
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.money import mark_in
from scrapy_extract.values.numbers import Number, Style
from scrapy_extract.values.scan import numbers_in, scan_numbers

LABEL_TAGS = frozenset({"th", "dt", "label", "b", "strong", "h2", "h3", "h4", "h5", "h6", "legend"})
LONGEST_LABEL = 40
# The qualifiers: what shows that a value is not its record's present and main one.
STRUCK, HIDDEN, ASIDE = "struck out", "hidden", "aside"
FORMER, EXTRA = "a former value", "an extra amount"
LAZY = "a placeholder for an image that a script loads"
#: The ranks of an amount with no live one beside it, and with only equal or qualified ones.
ALONE, UNRIVALLED = "alone", "unrivalled"
#: The rank of either end of "$4 – $9".
RANGE = "range"
NO_RIVAL = ("", ALONE, UNRIVALLED)

# In any language, a count stands just before an instalment: "or 4 payments of", "12x de".
_INSTALMENT = re.compile(r"(?:^| )\d\d? ?(?:[x×]|[^\W\d_]+ [^\W\d_]+$)")
_LANDMARKS = ("main", "article", "section", "header", "aside", "nav", "footer", "table", "li")
#: Ancestors whose names, and whose text before, still say something of a value.
_REACH = 3
#: Elements in a label, and in the box that holds a value with its nearest neighbours.
_LABEL_ELEMENTS, _BOX_ELEMENTS = 6, 24
_BOX_CHARACTERS = 160
_DIGIT = re.compile(r"\d")
_HOLDING_FIGURES = etree.XPath(
    f"//body//text()[string-length(normalize-space()) < {LONGEST_LABEL}]"
    "[translate(., '0123456789', '') != .]/.."
)
_NOT_SHOWN = Flags.HIDDEN | Flags.STRUCK | Flags.FORMER | Flags.SURELY_ASIDE


class Label(NamedTuple):
    """The text that names a value."""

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


class Surroundings:
    """Describes the element that gives a field's value in a record.

    Each part is worked out when it is first asked for, as most checks need only a few.
    """

    def __init__(
        self,
        page: Page,
        element: Element,
        record: Element,
        value: object = "",
        later: Callable[[], Sequence[Element]] = tuple,
    ) -> None:
        """``later`` gives the further elements that the field's selector matches."""
        self._page, self._element, self._record, self._value = page, element, record, value
        self._later = later

    @cached_property
    def label(self) -> Label:
        return label_of(self._page, self._element)

    @property
    def name(self) -> str:
        return name_of(self._element)

    @cached_property
    def path(self) -> tuple[str, ...]:
        """The names of the element and of its ancestors in the record."""
        return tuple(filter(None, map(name_of, up_to(self._element, self._record))))

    @property
    def later_names(self) -> frozenset[str]:
        return frozenset(map(name_of, self._later()))

    @cached_property
    def matches(self) -> int:
        """How many different texts the selector matches in elements just like this one."""
        if not (later := self._later()):
            return 1
        own = signature(self._element)[:_REACH]
        alike = [self._element, *(other for other in later if signature(other)[:_REACH] == own)]
        return len({text_of(other) if is_small(other) else other for other in alike})

    @cached_property
    def peers(self) -> int:
        """How many elements near it are just like it, so that only their order tells them apart."""
        *_, top = islice(up_to(self._element, self._record), _REACH + 1)
        own = signature(self._element)
        return sum(signature(other) == own for other in top.iter(str(self._element.tag)))

    @property
    def markup_qualifiers(self) -> frozenset[str]:
        """The qualifiers that any value may have, and that no word gives."""
        element, index, found = self._element, self._page.index, set()
        if flags := index.flags(element):
            if Flags.STRUCK in flags:
                found.add(STRUCK)
            if index.is_aside(element, self._record):
                found.add(ASIDE)
        if source := element.get("src"):
            lazy_sources = {own for key, own in element.items() if LAZY_SOURCE.fullmatch(key)}
            if lazy_sources and source not in lazy_sources:
                found.add(LAZY)
        return frozenset(found)

    @cached_property
    def qualifiers(self) -> frozenset[str]:
        """All the qualifiers. Only an amount or a date can be a former or an extra one."""
        element, record = self._element, self._record
        text = text_of(element, not_live(element)) if is_small(element) else ""
        if len(text) > LONGEST_LABEL or not _DIGIT.search(text):
            return self.markup_qualifiers
        nearby = [outer for outer in islice(up_to(element, record), _REACH) if outer is not record]
        nearby += [inner for inner in element.iterdescendants("*") if text_of(inner) == text]
        # A longer text before it is rather another value.
        is_short = len(self.label.text.split()) <= 2 and not self.label.is_apart
        label = self.label.text if self.label.is_marked or is_short else ""
        found = set(self.markup_qualifiers)
        found |= qualifiers_in(f"{label} {text}", self._page.origin.language)
        found.update(*map(_qualifiers_in_names, filter(is_small, nearby)))
        if is_in_sentence(element) and _INSTALMENT.search(_text_before(element)[0]):
            found.add(EXTRA)
        if Flags.HIDDEN in self._page.index.flags(element, apart_from=record):
            found.add(HIDDEN)
        return frozenset(found)

    @cached_property
    def rank(self) -> str:
        """Where an amount stands among the live ones beside it, or "" if the value is none."""
        return _rank(self._page, self._element, self._record, self._value)


def name_of(element: Element) -> str:
    """Return an element's tag with its first lasting class, or a landmark's tag, or nothing."""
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
    """Return the short text just before an element, or else the header of its column."""
    text, holder = _text_before(element)
    if len(text) <= LONGEST_LABEL and text.endswith((":", "：")):
        return Label(text, is_marked=True)
    cell = next(
        (node for node in islice(up_to(element, None), _REACH + 2) if node.tag == "td"), None
    )
    if cell is not None and (header := _header_of(page, cell)):
        return Label(header[:LONGEST_LABEL], is_marked=True)
    is_marked = is_marked_label(text, holder)
    if not text or len(text) > LONGEST_LABEL or (_DIGIT.search(text) and not is_marked):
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


def _text_before(element: Element) -> tuple[str, Element]:
    """Return the nearest text with a word or a number before an element, and what holds it."""
    colon = ""
    for text, holder in _texts_before(element):
        if any(map(str.isalnum, text)):
            return " ".join(text.split()) + colon, holder
        if ":" in text:
            colon = ":"
    return "", element


def _texts_before(element: Element) -> Iterator[tuple[str, Element]]:
    for outer in islice(up_to(element, None), _REACH + 1):
        if (parent := outer.getparent()) is None:
            return
        for sibling in islice(outer.itersiblings(preceding=True), _LABEL_ELEMENTS):
            yield sibling.tail or "", parent
            if isinstance(sibling.tag, str) and sibling.tag not in UNSEEN:
                # A large element counts as a text that is too long for a label.
                is_label = is_small(sibling, _LABEL_ELEMENTS)
                yield text_of(sibling) if is_label else "x" * _BOX_CHARACTERS, sibling
        yield parent.text or "", parent


@lru_cache(maxsize=4096)
def qualifiers_in(text: str, language: str | None) -> frozenset[str]:
    """Return the qualifiers that a label, a class or a field's name has words for."""
    concepts = {FORMER: Concept.FORMER, EXTRA: Concept.EXTRA}
    return frozenset(name for name, concept in concepts.items() if says(concept, text, language))


def _qualifiers_in_names(element: Element) -> frozenset[str]:
    # A class is in its developer's language, whichever the page is translated into.
    return qualifiers_in(names_of(element), ANY_LANGUAGE)


def is_in_sentence(element: Element) -> bool:
    """Tell whether running text leads up to an element, as in "Use code <b>NY27</b>"."""
    parent = element.getparent()
    if parent is None or element.tag in BLOCKS or element.getprevious() is not None:
        return False
    return len((parent.text or "").split()) > 1


def box_of(element: Element, record: Element) -> Element:
    """Return the widest small element around a value, which holds its nearest neighbours."""
    box = element
    for outer in islice(up_to(element, record), 1, _REACH + 1):
        if not is_small(outer) or len(text_of(outer)) > _BOX_CHARACTERS:
            break
        box = outer
    return box


def is_only_hidden(page: Page, element: Element, record: Element, amount: object) -> bool:
    """Tell whether an amount comes from hidden text, and its record shows it nowhere else."""
    index = page.index
    inner = element.iterdescendants("*") if len(element) else ()
    boxes = [*up_to(element, record)][:-1]
    if not any(map(index.hides, [*boxes, *inner])):
        return False

    def is_shown_in(box: Element) -> bool:
        text = figures_of(box, lambda inner: bool(index.flags(inner, record) & _NOT_SHOWN))
        is_hidden = Flags.HIDDEN in index.flags(box, record)
        shown = numbers_in(text, page.origin.language)
        return not is_hidden and numbers_in(str(amount), None) <= shown

    return not is_shown_in(box_of(element, record)) and not is_shown_in(record)


def former_boxes(page: Page) -> list[Element]:
    """List the boxes around the struck-out and former figures in a page's own content."""
    return [
        box_of(element, page.root)
        for element in _HOLDING_FIGURES(page.root)
        if page.index.flags(element) & (Flags.STRUCK | Flags.FORMER)
        and not page.index.is_aside(element)
    ]


def shows_former_amount(box: Element) -> bool:
    """Tell whether a box holds an amount that is struck out or named as former, and another."""
    numbers = numbers_in(text_of(box), ANY_LANGUAGE)
    return any(
        (strikes_out(node) or FORMER in _qualifiers_in_names(node))
        and set() < numbers_in(text_of(node), ANY_LANGUAGE) < numbers
        for node in box.iterdescendants("*")
    )


def _rank(page: Page, element: Element, record: Element, value: object) -> str:
    if not is_small(element) or not mark_in(text_of(element)[:_BOX_CHARACTERS]):
        return ""
    box, ours = box_of(element, record), set(up_to(element, record))
    struck, language = not_live(box), page.origin.language

    def is_no_rival(node: Element) -> bool:
        if node in ours:
            return False
        is_qualified = bool(_qualifiers_in_names(node))
        return is_qualified or page.index.hides(node) or bool(struck and struck(node))

    text = text_of(element, is_no_rival)
    if not (mark := mark_in(text)) or len(text) > _BOX_CHARACTERS:
        return ""
    # The scanner takes the sign in "27€90" for a leading one.
    leads = bool(re.match(rf"\D*?{re.escape(mark)}|\d+{re.escape(mark)}\d\d$", text))
    own = {amount for amount, _ in _amounts(text, mark, language, leads=leads)}
    among = own if len(own) == 1 else own & numbers_in(str(value), language)
    if len(among) != 1:
        return "one of several" if own else ""
    near = list(_amounts(text_of(box, is_no_rival), mark, language, leads=leads))
    if any(before in ("-", "–", "—", "~", "〜") for _, before in near[1:]):
        return RANGE
    # The words before the first amount may be the end of the record's name.
    instalments = {amount for amount, before in near[1:] if _INSTALMENT.search(before)}
    rivals = {amount for amount, before in near if not qualifiers_in(before, language)}
    amounts = sorted(own | (rivals - instalments))
    if len(amounts) == 1:
        return ALONE if len(near) == 1 else UNRIVALLED
    return {0: "lowest", len(amounts) - 1: "highest"}.get(amounts.index(among.pop()), "between")


def _amounts(
    text: str, mark: str, language: str | None, *, leads: bool
) -> Iterator[tuple[Decimal, str]]:
    """Yield each amount that has this mark or unit on one side, with the words just before it.

    The mark is known, so the world's currencies need not be loaded to find it.
    """
    end = 0
    for figure in scan_numbers(text, language):
        ahead, behind = figure.amount.before.rstrip(), figure.amount.after.lstrip(" .,-")
        if ahead.endswith(mark) if leads else behind.startswith(mark):
            with suppress(UnreadableError):
                words = text[end : figure.start].strip().removeprefix(mark).removesuffix(mark)
                before = " ".join(words.split()[-_REACH:])
                yield Number(figure.amount.numeral).read(Style(is_whole=True)), before
            end = figure.end
