"""The sums of money that a page shows, each with the words around it."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from scrapy_extract.builtin.ranking import Choice
from scrapy_extract.page.classes import names_around, names_of
from scrapy_extract.page.figures import figures_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.surroundings import is_in_sentence
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import common_ancestor, up_to
from scrapy_extract.values import cldr, money
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says
from scrapy_extract.values.locales import UnreadableError, plain_digits
from scrapy_extract.values.numbers import Number, Style, style_among
from scrapy_extract.values.scan import Figure, scan_numbers

_DIGIT, _WORD = re.compile(r"\d"), re.compile(r"[\w%]")
#: What may follow a number as its part: a separator, cents or thousands, and a mark.
_PIECE = re.compile(rf"{money.SIGN}? ?[.,]? ?(?:\d\d|\d{{3}}(?:[.,]\d\d)?|--?)? ?\D{{0,4}}")
#: With no currency beside it, this class may count anything.
_ANY_QUANTITY = re.compile("amount", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"[\d.,() ]+")
_SIGN_BEFORE_CENTS = re.compile(rf"(?<=\d) ?({money.SIGN}) ?([.,]\d\d)$")
#: The "5000円" of "4万5000円" is only the end of a sum.
_BEGUN = re.compile(r"\d[万萬億亿千]$")
#: Characters: of a text that is searched, of a sum in pieces, and of the words kept on each side.
_LONGEST_TEXT, _LONGEST_SUM, _REACH = 120, 28, 40
_LARGEST_BOX, _LONGEST_LABEL, _ABBREVIATION = 400, 16, 3
#: The ancestors that may hold a sum's pieces, or name it.
_LEVELS = 3
_WHOLE = ("body", "html")
_LABEL_WORDS, _STEPPER = 4, 3
#: Pages often declare the wrong language, and a missed "UVP" would give a wrong price.
_DOUBTS = (Concept.FORMER, Concept.EXTRA, Concept.UNTAXED, Concept.TAXED, Concept.CONDITIONAL)


class _Run(NamedTuple):
    """One or more texts that are read as one."""

    text: str
    element: Element
    start: int
    end: int


class _Written(NamedTuple):
    """A number in a text, which is a sum if it has a sure mark or is called a price."""

    number: Number
    figure: Figure
    #: The text before it, back to the sum before it.
    before: str
    is_led_up_to: bool


@dataclass(eq=False)
class ShownAmount:
    layout: Layout
    number: Number
    #: With its currency's mark, if it has one.
    text: str
    mark: str
    element: Element
    #: The number of texts before it.
    position: int
    #: The words before and after it, and whether they stand in the same text as the number.
    before: str
    is_led_up_to: bool
    after: str
    runs_on: bool
    #: Whether it was put together from several texts.
    is_joined: bool
    #: None where nothing on the page settles its decimal mark.
    value: Decimal | None = None
    #: The sums before and after it.
    neighbours: Sequence["ShownAmount"] = field(default=(), repr=False)

    @cached_property
    def part(self) -> Flags:
        return self.layout.flags(self.element)

    @cached_property
    def box(self) -> Element:
        """The widest small element around it, which holds the sums that stand beside it."""
        size, boxes = self.layout.index.size, self.element.iterancestors()
        small = takewhile(lambda it: it.tag not in _WHOLE and size(it) <= _LARGEST_BOX, boxes)
        return [self.element, *small][-1]

    @cached_property
    def is_option(self) -> bool:
        boxes = islice(up_to(self.element, None), 2 * _LEVELS)
        return any(box.tag in ("option", "label", "button") for box in boxes)

    @property
    def names(self) -> str:
        return names_around(self.element, _LEVELS)

    @cached_property
    def _own_boxes(self) -> list[Element]:
        """The small boxes that hold this sum and no other, innermost first."""

        def is_own(box: Element) -> bool:
            inside = range(*self.layout.index.extents[box])
            is_shared = any(other.position in inside for other in self.neighbours)
            return not is_shared and self.layout.index.size(box) <= 2 * _REACH

        return list(takewhile(is_own, islice(up_to(self.element, None), _LEVELS + 1)))

    @cached_property
    def own_names(self) -> str:
        return " ".join(map(names_of, self._own_boxes))

    @cached_property
    def caption(self) -> str:
        """The text after its own, if that stands in a box with this sum and no other."""
        ends = (self.layout.index.extents[box][1] for box in self._own_boxes)
        own_end = self.layout.index.extents[self.element][1]
        return self.after if not self.runs_on and max(ends, default=0) > own_end else ""

    @cached_property
    def is_introduced(self) -> bool:
        """Whether the words before it lead up to it, in its own text or in its parent's."""
        if self.is_led_up_to or self.before.endswith(":"):
            return True
        holder = self.layout.nodes[self.position - 1].parent
        return holder is self.element.getparent() and is_in_sentence(self.element)

    @cached_property
    def label(self) -> str:
        """The last words before it, unless they stand apart and belong to another number."""
        captions = [it.caption for it in self.neighbours if it.position < self.position]
        earlier = self.layout.nodes[max(self.position - _STEPPER, 0) : self.position]
        # The "+" of a quantity's "- 1 +" is no surcharge.
        is_step = self.before == "+" and any(it.text in "-−–" for it in earlier)
        is_anothers = is_step or _DIGIT.search(self.before) or self.before in captions
        words = [] if is_anothers and not self.is_introduced else self.before.split()
        return " ".join(words[-_LABEL_WORDS:])

    @cached_property
    def ending(self) -> str:
        """What follows it in its own text, up to the next number."""
        return re.split(r"[\d,;]", self.after)[0] if self.runs_on else ""

    @cached_property
    def own_words(self) -> str:
        """The words that surely belong to it: its label, its own text and its boxes' names."""
        label = self.label if self.is_introduced else ""
        return f"{label} | {self.ending} | {self.own_names}"

    def says(self, concept: Concept | tuple[Concept, ...], text: str) -> bool:
        """Look for a concept in the page's language, or in any if it speaks against a price."""
        return says(concept, text, ANY_LANGUAGE if concept in _DOUBTS else self.layout.language)


def amounts_in(layout: Layout, start: int, end: int) -> list[ShownAmount]:
    """List the sums in a run of the page's texts."""
    found: list[ShownAmount] = []
    read_up_to = start
    for position in range(start, end):
        text = layout.nodes[position].text
        if position >= read_up_to and len(text) <= _LONGEST_TEXT and _DIGIT.search(text):
            run = _run_at(layout, position)
            found += _amounts(layout, run)
            read_up_to = run.end
    styles = {mark: _style_of(mark, found) for mark in {it.mark for it in found}}
    for at, amount in enumerate(found):
        amount.neighbours = (*found[max(at - 1, 0) : at], *found[at + 1 : at + 2])
        amount.value = _value(layout, amount, styles[amount.mark])
    return found


def _style_of(mark: str, amounts: list[ShownAmount]) -> Style:
    """Tell how a page writes one currency. Its "$50.00" says nothing of a "₺13.599"."""
    codes = money.codes_of(mark) if len({it.mark for it in amounts} - {""}) > 1 else None
    alike = (it for it in amounts if it.mark and (not codes or codes & money.codes_of(it.mark)))
    return style_among([it.number for it in alike])._replace(brackets_mean_loss=None)


def index_of(amounts: Sequence[ShownAmount], choice: Choice[Decimal]) -> int | None:
    """Return the place among these sums of the one that was chosen, if the page shows it."""
    own = (choice.element, choice.value)
    return next((at for at, it in enumerate(amounts) if (it.element, it.value) == own), None)


def currency_of(layout: Layout, amount: ShownAmount, stated: Collection[str] = ()) -> str | None:
    """Return the ISO code of a sum's mark, where the mark, the page or its metadata settles it."""
    codes = money.codes_of(amount.mark, layout.language)
    for named in (amount.after.replace("(", " ").replace(")", " ").split()[:1], stated):
        if len(both := codes.intersection(named)) == 1:
            return both.pop()
    # A page's sums are many, and the ways in which it writes them are few.
    shape = re.sub(r"\d", "1", amount.text)
    return _currency_code(shape, layout.page.url, layout.language, frozenset(stated))


@lru_cache(maxsize=256)
def _currency_code(text: str, url: str, language: str | None, stated: frozenset[str]) -> str | None:
    with suppress(UnreadableError):
        return money.Money(url, language, None, stated).code(text)
    return None


def _value(layout: Layout, amount: ShownAmount, style: Style) -> Decimal | None:
    """Read a sum. Knowing whose dollar or peso it is may settle a "$24.990"."""
    numbers = [amount.number]
    if len(set(amount.number.readings.values())) > 1 and (code := currency_of(layout, amount)):
        if money.habits_of(frozenset({code}), mark_leads=True).minor_digits == {0}:
            return max(amount.number.readings.values(), key=abs)
        numbers.append(Number(f"{code} {amount.number.amount.numeral}", layout.language))
    for number in numbers:
        with suppress(UnreadableError):
            return number.read(style)
    return None


def _is_called_price(layout: Layout, element: Element) -> bool:
    names = _ANY_QUANTITY.sub(" ", names_around(element, 2))
    return says(Concept.PRICE, names, layout.language)


def _run_at(layout: Layout, position: int) -> _Run:
    """Join a number with the cents that have a tag of their own."""
    node, index = layout.nodes[position], layout.index
    single = _Run(node.text, node.parent, position, position + 1)
    following = _text_at(layout, single, single.end)
    if len(node.text) > _LONGEST_SUM or not following or not _PIECE.fullmatch(following):
        return single
    for box in islice(up_to(node.parent, None), _LEVELS + 1):
        first, end = index.extents[box]
        earlier = (other.text for other in layout.nodes[first:position])
        if index.size(box) > _LONGEST_SUM or any(map(_DIGIT.search, earlier)):
            break
        if any(_DIGIT.search(other.text) for other in layout.nodes[single.end : end]):
            text = _SIGN_BEFORE_CENTS.sub(r"\2\1", plain_digits(figures_of(box)))
            if len(list(scan_numbers(text, layout.language))) > 1:
                break
            if len(_DIGIT.findall(text)) > len(_DIGIT.findall(node.text)):
                return _Run(text, box, first, end)
    return single


def _text_at(layout: Layout, run: _Run, position: int) -> str:
    """Return the text at a position, if it stands close to a run and is no heading."""
    *_, box = run.element, *islice(run.element.iterancestors(), _LEVELS)
    if (
        position not in range(*layout.index.extents[box])
        or layout.nodes[position].parent.tag == "h1"
    ):
        return ""
    return layout.nodes[position].text


def _amounts(layout: Layout, run: _Run) -> Iterator[ShownAmount]:
    text = plain_digits(run.text)
    earlier, later = _text_at(layout, run, run.start - 1), _text_at(layout, run, run.end)
    # A mark in a tag of its own is read as a part of the text.
    if text[0].isdigit() and (mark := _own_mark(layout, run, run.start - 1)):
        text = f"{mark} {text}"
        earlier = earlier.removesuffix(mark) or _text_at(layout, run, run.start - 2)
    elif text.rstrip(".,-")[-1:].isdigit() and (mark := _own_mark(layout, run, run.end)):
        text = f"{text} {mark}"
        later = later.removeprefix(mark) or _text_at(layout, run, run.end + 1)
    if _BARE_NUMBER.fullmatch(text) and not _is_called_price(layout, run.element):
        # A table may have thousands of these, and reading them takes time.
        return
    for number, figure, before, is_led_up_to in _written_in(text, layout.language):
        if _is_surely_money(figure, layout.language) or _is_called_price(layout, run.element):
            runs_on = bool(_WORD.search(after := text[figure.span[1] :]))
            before = before if is_led_up_to else f"{earlier} {before}"
            after = after if runs_on else f"{after.strip(' .,-*)')} {later}"
            yield ShownAmount(
                layout,
                number,
                figure.written.removeprefix("" if number.sign.is_negative else "-"),
                figure.mark,
                run.element,
                run.start,
                before=before[-_REACH:].strip(),
                is_led_up_to=is_led_up_to,
                after=after[:_REACH].strip(),
                runs_on=runs_on,
                is_joined=run.end - run.start > 1,
            )


@lru_cache(maxsize=4096)
def _written_in(text: str, language: str | None) -> tuple[_Written, ...]:
    """Return a text's sums, or the number that is all of the text."""
    found, last_end = [], 0
    for figure in scan_numbers(text, language):
        if not (_is_surely_money(figure, language) or figure.is_alone):
            continue
        start, end = figure.span
        has_words = bool(_WORD.search(before := text[last_end:start].strip()))
        is_sum = _is_surely_money(figure, language) or not _WORD.search(text, 0, start)
        if is_sum and not _BEGUN.search(before):
            with suppress(UnreadableError):
                # After a word, as in "Price -£45", a dash only parts it from the sum.
                number = Number(figure.written.removeprefix("-" * has_words), language)
                found.append(_Written(number, figure, before, has_words or bool(last_end)))
            last_end = end
    return tuple(found)


def _is_surely_money(figure: Figure, language: str | None) -> bool:
    """Latin letters beside a number, as in "6 Ft", may be a unit. In Hungary, "Ft" is not."""
    if not figure.is_money:
        return False
    mark = figure.mark
    if not mark.isascii() or re.search(money.SIGN, mark) or mark in money.users():
        return True
    codes, is_short = money.codes_of(mark), len(mark) <= _ABBREVIATION
    if figure.amount.has_cents or figure.is_alone:
        return is_short or len(codes) == 1
    return is_short and bool(codes & money.used_in(cldr.likely_territory(language)))


def _own_mark(layout: Layout, run: _Run, position: int) -> str:
    """Return the mark at the near end of the text beside a number, if it is that number's."""
    text, is_before = _text_at(layout, run, position), position < run.start
    if not text or len(text) > _LONGEST_LABEL or _DIGIT.search(text):
        return ""
    mark = (money.mark_ending if is_before else money.mark_starting)(text, layout.language)
    if mark != text:
        # Latin letters at the edge of other words are a word too.
        return "" if mark.isascii() and mark != "$" else mark
    beyond = position - 1 if is_before else position + 1
    if not _DIGIT.search(_text_at(layout, run, beyond)):
        return mark
    holder = layout.nodes[position].parent
    own = common_ancestor([holder, run.element])
    other = common_ancestor([holder, layout.nodes[beyond].parent])
    return mark if layout.index.size(own) <= layout.index.size(other) else ""
