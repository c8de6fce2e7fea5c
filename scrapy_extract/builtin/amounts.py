"""The sums of money that a page shows, each with the words around it."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from scrapy_extract.builtin.ranking import Choice
from scrapy_extract.page.classes import names_around, names_of
from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import common_ancestor, up_to
from scrapy_extract.values.amounts import NUMERAL, with_cents
from scrapy_extract.values.lexicon import Concept, says
from scrapy_extract.values.locales import UnreadableError, plain_digits
from scrapy_extract.values.money import (
    SIGN,
    Money,
    codes_of,
    habits_of,
    is_doubtful,
    mark_ending,
    mark_starting,
    users,
)
from scrapy_extract.values.numbers import Number, Style, style_among

_DIGIT, _WORD = re.compile(r"\d"), re.compile(r"[\w%]")
#: What may follow a number as its part: a separator, cents or thousands, and a mark.
_PIECE = re.compile(rf"{SIGN}? ?[.,]? ?(?:\d\d|\d{{3}}(?:[.,]\d\d)?|--?)? ?\D{{0,4}}")
_SIGN_BEFORE_CENTS = re.compile(rf"(?<=\d) ?({SIGN}) ?([.,]\d\d)$")
#: A word that may scale the number before it, as "Lakh" and "万" do.
_SCALE = re.compile(r"[万萬億亿千]| ?[^\W\d_]{1,8}\b")
_BEGUN = re.compile(r"\d[万萬億亿千]$")
_WORD_BEFORE = re.compile(rf"(?:[A-Z]{{2,3}} ?{SIGN}|{SIGN} ?[A-Z]{{2,3}}|[^\s\d(:]{{1,8}}) ?$")
_WORD_AFTER = re.compile(r"(?:[.,]-+)? ?([^\s\d/,)*]{1,8})")
_LONGEST_TEXT, _LONGEST_SUM, _REACH = 300, 28, 40
_LARGEST_BOX = 400
_LONGEST_LABEL, _ABBREVIATION = 16, 3
#: The ancestors that may hold a sum's pieces, or name it.
_LEVELS = 3


class _Run(NamedTuple):
    """One or more texts that are read as one."""

    text: str
    element: Element
    start: int
    end: int


@dataclass(eq=False)
class ShownAmount:
    number: Number
    #: With its currency's mark, if it has one.
    text: str
    mark: str
    element: Element
    #: The number of texts before it.
    position: int
    part: Flags
    #: The widest small element around it, which holds the sums that stand beside it.
    box: Element
    #: The words before and after it, and whether they stand in the same text as the number.
    before: str
    is_led_up_to: bool
    after: str
    runs_on: bool
    #: Whether it was put together from several texts.
    is_joined: bool
    #: None where nothing on the page settles its decimal mark.
    value: Decimal | None = None

    #: The classes and ids of the boxes that hold this sum and no other.
    own_names: str = ""

    @property
    def is_option(self) -> bool:
        boxes = islice(up_to(self.element, None), 2 * _LEVELS)
        return any(box.tag in ("option", "label", "button") for box in boxes)

    @property
    def names(self) -> str:
        return names_around(self.element, _LEVELS)


def amounts_in(layout: Layout, start: int, end: int) -> list[ShownAmount]:
    """List the sums in a run of the page's texts."""
    found: list[ShownAmount] = []
    position = start
    while position < end:
        text, position = layout.nodes[position].text, position + 1
        if len(text) <= _LONGEST_TEXT and _DIGIT.search(text):
            found += _amounts(layout, run := _run_at(layout, position - 1))
            position = run.end
    style = style_among([it.number for it in found if it.mark])
    for at, amount in enumerate(found):
        others = [it.position for it in (*found[max(at - 1, 0) : at], *found[at + 1 : at + 2])]
        amount.own_names = " ".join(map(names_of, _own_boxes(layout, amount.element, others)))
        amount.value = _value(layout, amount, Style(style.decimal_mark, style.is_mixed))
    return found


def index_of(amounts: Sequence[ShownAmount], choice: Choice[Decimal]) -> int | None:
    """Give the place among these sums of the one that was chosen, if the page shows it."""
    pairs = [(it.element, it.value) for it in amounts]
    return pairs.index(own) if (own := (choice.element, choice.value)) in pairs else None


def currency_of(layout: Layout, amount: ShownAmount, stated: Collection[str] = ()) -> str | None:
    """Give the ISO code of a sum's mark, where the mark, the page or its metadata settles it."""
    codes = codes_of(amount.mark, layout.language)
    for named in (amount.after.replace("(", " ").replace(")", " ").split()[:1], stated):
        if len(both := codes.intersection(named)) == 1:
            return both.pop()
    with suppress(UnreadableError):
        return Money(layout.page.url, layout.language, None, stated).code(amount.text)
    return None


def _value(layout: Layout, amount: ShownAmount, style: Style) -> Decimal | None:
    """Knowing whose dollar or peso it is may settle a "$24.990"."""
    numbers = [amount.number]
    if len(set(amount.number.readings.values())) > 1 and (code := currency_of(layout, amount)):
        if habits_of(frozenset({code}), mark_leads=True).minor_digits == {0}:
            return max(amount.number.readings.values(), key=abs)
        numbers.append(Number(f"{code} {amount.number.amount.numeral}", layout.language))
    for number in numbers:
        with suppress(UnreadableError):
            return number.read(style)
    return None


def _box(layout: Layout, element: Element) -> Element:
    small = takewhile(lambda it: layout.index.size(it) <= _LARGEST_BOX, element.iterancestors())
    *_, box = element, *(it for it in small if it.tag not in ("body", "html"))
    return box


def _own_boxes(layout: Layout, element: Element, others: list[int]) -> Iterator[Element]:
    for box in islice(up_to(element, None), _LEVELS + 1):
        first, end = layout.index.extents[box]
        if layout.index.size(box) > 2 * _REACH or any(first <= it < end for it in others):
            return
        yield box


def _run_at(layout: Layout, position: int) -> _Run:
    """Join a number with the cents that have a tag of their own."""
    node, index = layout.nodes[position], layout.index
    single = _Run(node.text, node.parent, position, position + 1)
    if len(node.text) > _LONGEST_SUM or not _PIECE.fullmatch(
        _neighbour(layout, single, single.end)
    ):
        return single
    digits = len(_DIGIT.findall(node.text))
    for box in islice(up_to(node.parent, None), _LEVELS + 1):
        first, end = index.extents[box]
        earlier = (it.text for it in layout.nodes[first:position])
        if index.size(box) > _LONGEST_SUM or any(map(_DIGIT.search, earlier)):
            break
        if end > single.end:
            text = _SIGN_BEFORE_CENTS.sub(r"\2\1", plain_digits(figures_of(box)))
            text = with_cents(text, layout.language)
            if len(NUMERAL.findall(text)) > 1:
                break
            if len(_DIGIT.findall(text)) > digits:
                return _Run(text, box, first, end)
    return single


def _amounts(layout: Layout, run: _Run) -> Iterator[ShownAmount]:
    language, text = layout.language, with_cents(plain_digits(run.text), layout.language)
    earlier, later = (_neighbour(layout, run, at) for at in (run.start - 1, run.end))
    # A mark in a tag of its own is read as a part of the text.
    if text[0].isdigit() and (mark := _own_mark(layout, run, run.start - 1)):
        text = f"{mark} {text}"
        earlier = earlier.removesuffix(mark) or _neighbour(layout, run, run.start - 2)
    elif text.rstrip(".,-")[-1:].isdigit() and (mark := _own_mark(layout, run, run.end)):
        text = f"{text} {mark}"
        later = later.removeprefix(mark) or _neighbour(layout, run, run.end + 1)
    ended = 0
    for match in NUMERAL.finditer(text):
        before, after = text[ended : match.start()], text[match.end() :]
        leading, numeral = _mark_before(before[-_REACH:], language), match[0]
        if (word := _SCALE.match(after)) and _scales(leading, word[0], language):
            numeral, after = numeral + word[0], after[word.end() :]
        # In "$4 $5" a mark belongs to the number after it, and in "4 € 5 €" to the one before.
        trailing = "" if leading else _mark_after(after[:_REACH], language)
        before = before.strip().removesuffix(leading).strip()
        after = after.partition(trailing)[2] if trailing else after
        is_led_up_to, runs_on = bool(ended or _WORD.search(before)), bool(_WORD.search(after))
        mark, is_alone = leading or trailing, not is_led_up_to and not runs_on
        # The "5000円" of "4万5000円" is only the end of a sum.
        if _BEGUN.search(before) or not _is_money(mark, match[0], run.element, is_alone=is_alone):
            continue
        is_negative = not ended and before == "-" and not text.startswith("- ")
        ended, written = len(text) - len(after), f"{leading} {numeral} {trailing}".strip()
        written = f"-{written}" if is_negative else written
        with suppress(UnreadableError):
            yield ShownAmount(
                Number(written, language),
                written,
                mark,
                run.element,
                run.start,
                layout.flags(run.element),
                _box(layout, run.element),
                before=(before if is_led_up_to else f"{earlier} {before}")[-_REACH:].strip(),
                is_led_up_to=is_led_up_to,
                after=(after if runs_on else f"{after.strip(' .,-*)')} {later}")[:_REACH].strip(),
                runs_on=runs_on,
                is_joined=run.end - run.start > 1,
            )


def _neighbour(layout: Layout, run: _Run, position: int) -> str:
    """Give the text at a position, if it stands in a box close around a run."""
    *_, box = islice(up_to(run.element, None), _LEVELS + 1)
    first, end = layout.index.extents[box]
    is_close = first <= position < end and layout.nodes[position].parent.tag != "h1"
    return layout.nodes[position].text if is_close else ""


def _own_mark(layout: Layout, run: _Run, position: int) -> str:
    """Give the mark at the near end of the text beside a number, if it is that number's."""
    text, is_before = _neighbour(layout, run, position), position < run.start
    if not text or len(text) > _LONGEST_LABEL or _DIGIT.search(text):
        return ""
    mark = (_mark_before if is_before else _mark_after)(text, layout.language)
    beyond = position - 1 if is_before else position + 1
    if mark != text:
        # Latin letters at the edge of other words are a word too.
        return "" if mark.isascii() and mark != "$" else mark
    if not _DIGIT.search(_neighbour(layout, run, beyond)):
        return mark
    holder = layout.nodes[position].parent
    own, other = (
        common_ancestor([holder, it]) for it in (run.element, layout.nodes[beyond].parent)
    )
    return mark if layout.index.size(own) <= layout.index.size(other) else ""


@lru_cache(maxsize=4096)
def _mark_before(text: str, language: str | None) -> str:
    word = _WORD_BEFORE.search(text)
    return mark_ending(word[0].strip(), language) if word else ""


@lru_cache(maxsize=4096)
def _mark_after(text: str, language: str | None) -> str:
    word = _WORD_AFTER.match(text)
    return mark_starting(word[1], language) if word else ""


def _scales(mark: str, word: str, language: str | None) -> bool:
    """The letter of "$1.2M" is a part of the sum, even where its worth is not sure."""
    try:
        return Number(f"{mark or '$'}1{word}", language).read() > 1
    except UnreadableError:
        return bool(mark) and (len(word) == 1 or (len(word) == 2 and word.isupper()))


def _is_money(mark: str, numeral: str, element: Element, *, is_alone: bool) -> bool:
    """Latin letters beside a number, as in "3 pounds" or "6 Ft", may well be a unit."""
    is_word = mark.isascii() and mark.replace(".", "").isalpha() and mark not in users()
    if mark and not is_doubtful(mark):
        is_short = len(mark) <= _ABBREVIATION or len(codes_of(mark)) == 1
        if not is_word or (is_short and (is_alone or re.search(r"[.,]\d\d$", numeral))):
            return True
    return is_alone and _is_called_price(element)


def _is_called_price(element: Element) -> bool:
    return says(Concept.PRICE, names_around(element, 2))
