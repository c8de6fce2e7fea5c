"""A field that is asked for: reading a value as its type, and telling whether two say the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import takewhile
from typing import Any

from scrapy_extract.builtin.beside import (
    COLON,
    Shown,
    captions_in,
    entries_in,
    entries_of,
    shown_in,
)
from scrapy_extract.builtin.names import COUNTS, LOOSE, PLACES, Name
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.things.forms import TEXT_FORMS, TYPED_FORMS
from scrapy_extract.record import Reject
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.values.convert import DATE_KINDS, NUMERIC_KINDS, Conversion
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_just, spaced_words
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.matching import letters_and_digits
from scrapy_extract.values.ranges import same_moment
from scrapy_extract.values.scan import significant_digits
from scrapy_extract.values.types import is_unfilled
from scrapy_extract.values.units import read_measure

#: The well-known fields whose values are running text, counts and names.
PROSE = ("description", "body", "instructions", "ingredients", "opening_hours")
_COUNTS = (*COUNTS, "count")
_NAMES = ("author", "company", "organizer", "venue", "location", "category", "publisher", "brand")
#: These have several values, though their names are no plurals.
_SEVERAL = ("cast", "genre", "performer")

_INTRODUCING = (Concept.AUTHOR, Concept.AT)
_BOXES = ("div", "ul", "p")
_SERVINGS = Name("servings")
#: The switch that multiplies a recipe.
_SCALE = re.compile(r"(?: [\d/.½]+ ?[x×])+$")
_BULLET = re.compile(r"^[▢□☐•*] ?")
_SENTENCE = re.compile(r"(?:\S+ ){9,}\S+[.!?…]$")
#: A tally of votes, a picture of stars, and the 0 that shops give to what nobody has rated.
_NO_RATING = re.compile(r"\(\d|\w+://|0[.,]?0*$")
_LONGEST_TEXT, _MOST_WORDS_OF_A_NUMBER = 150, 8
#: A phone number's last digits, which are the same with and without its country's code.
_LOCAL_DIGITS = 7


@dataclass(frozen=True)
class Wanted:
    name: Name
    many: bool = False
    choices: tuple[Any, ...] = ()

    @property
    def like(self) -> str:
        """The well-known field whose form its values have."""
        is_a_date = self.name.kind in DATE_KINDS and self.name.like not in TYPED_FORMS
        return "date" if is_a_date else self.name.like

    @property
    def type(self) -> str:
        usual = TYPED_FORMS.get(self.like, (None, "text"))[1]
        return self.name.kind or (usual if self.name.unit in ("", "minute") else "float")

    @property
    def is_counted(self) -> bool:
        return self.type in NUMERIC_KINDS or self.like in _COUNTS

    @property
    def takes_all(self) -> bool:
        """Whether its name asks for several values, though its type may be a text."""
        return self.like in _SEVERAL or (self.name.is_plural and not self.is_counted)

    def read(self, shown: Shown, region: Region) -> Any:
        """Return the value, or None if the text is none. Raise UnreadableError for a wrong type."""
        if not self.many:
            return self._one(shown, region)
        if self.like == "review_count":
            # A list called "reviews" is for their texts, and these facts are their number.
            return None
        if anchors := [own for box in shown.boxes if self.like == "link" for own in box.iter("a")]:
            links = (self._one(shown._replace(element=own), region) for own in anchors)
            return tuple(dict.fromkeys(filter(None, links))) or None
        texts = self._entries(shown, region)
        if shown.element is not None and self.like in PROSE:
            texts = [_BULLET.sub("", own) for own in texts if not self._is_a_control(own, texts)]
        entries = (shown._replace(lines=(own,), boxes=()) for own in texts)
        values = (self._one(entry, region) for entry in entries)
        return tuple(value for value in values if value is not None) or None

    def typed(self, value: Any, region: Region, *, is_data: bool = False) -> Any:
        # A day stays one, as midnight would be a time that the page does not give.
        if value is None or (self.type == "datetime" and isinstance(value, date)):
            return value
        rejects: list[Reject] = []
        conversion = Conversion(self.type, choices=self.choices)
        [value] = conversion.apply([value], region.page.origin, "", rejects, is_data=is_data)
        if rejects:
            raise UnreadableError(rejects[0].reason.partition(": ")[2])
        return value

    def _one(self, shown: Shown, region: Region) -> Any:
        value: Any = shown.lines[0]
        is_absent = is_unfilled(value) or is_just(Concept.ABSENT, value, region.language)
        if is_absent or not letters_and_digits(value):
            return None
        self._check_form(value, region.language)
        is_a_number = self.type in NUMERIC_KINDS
        has_no_form = is_a_number and (self.name.unit or self.like not in TYPED_FORMS)
        if has_no_form and len(value.split()) > _MOST_WORDS_OF_A_NUMBER:
            raise UnreadableError("its number stands in a long text")
        if self.name.unit:
            value = read_measure(value, self.name.unit, region.language)
        elif self.like in TEXT_FORMS:
            value = TEXT_FORMS[self.like](shown, region)
        elif self.type == "text":
            value = "\n".join(shown.lines) if self.like in PROSE else self._text(shown, region)
        elif self.like in TYPED_FORMS and self.type != "choice":
            value = TYPED_FORMS[self.like][0](shown, region)
        if self.like == "website" and self.type == "url" and "//" not in value:
            value = f"https://{value}"
        return self.typed(value, region, is_data=shown.element is None)

    def _check_form(self, text: str, language: str | None) -> None:
        """Refuse the words of a control."""
        meaning, has_figures = self.name.meaning, any(map(str.isdigit, text))
        if meaning == "id" and " " in text and not has_figures:
            raise UnreadableError("it is no id")
        if meaning == "rating" and not self.choices:
            # As in "No ratings yet".
            names_it = not self.name.words(language).isdisjoint(spaced_words(text).split())
            if _NO_RATING.match(text) or (names_it and not has_figures):
                raise UnreadableError("it is no rating")

    def _text(self, shown: Shown, region: Region) -> str | None:
        """Read a short text. One of several values has them all, at any length."""
        entries = self._short_entries(shown, region)
        if self.takes_all and entries[1:]:
            return ", ".join(entries)
        text = ", ".join(entries[:1] if self.like == "venue" else entries)
        text = _SCALE.sub("", text) if self.like == "servings" else text
        first, _, rest = text.partition(" ")
        is_small = first.islower() or self.like == "author"
        if self.like in _NAMES and is_small and is_just(_INTRODUCING, first, region.language):
            text = rest
        if self.like == "author" and shown.element is not None:
            # As in "Ann Lee on 5 March".
            text = " ".join(takewhile(partial(_is_in_a_name, region.language), text.split()))
        # A sentence is about the field, and a colon shows that the next fact has run into it.
        is_sentence = _SENTENCE.match(text) and self.like != "salary"
        has_a_label = shown.element is not None and COLON.search(text)
        is_run_on = has_a_label or _ends_in_a_command(text, shown)
        is_a_caption = shown.boxes and region.layout.nodes[shown.position].text == f"{text}:"
        if len(text) > _LONGEST_TEXT or is_sentence or is_run_on or is_a_caption:
            raise UnreadableError("it holds more than one short value")
        is_figure = self.like in (*TYPED_FORMS, *_COUNTS) and self.like != "remote"
        needed = r"\d" if is_figure else r"[^\W\d]" if self.like in _NAMES else "."
        is_a_tally = not is_figure and re.fullmatch(r"\(\d+\)", text)
        return text if re.search(needed, text) and not is_a_tally else None

    def _short_entries(self, shown: Shown, region: Region) -> Sequence[str]:
        """List the entries of a list, or a cell's lines. Elsewhere, later lines may be anything."""
        lines = shown.lines
        if shown.element is None:
            # schema.org's "4" and "4 servings" are one value in two forms.
            shortest = min(lines, key=len)
            is_one = not self.takes_all and all(shortest in own for own in lines)
            return lines[:1] if is_one else list(dict.fromkeys(lines))
        entries = entries_of(region.layout, shown)
        if entries[1:] and "".join(entries) == lines[0]:
            # Only their style sets them apart.
            return entries
        if not lines[1:]:
            return lines
        is_all = letters_and_digits("".join(entries)) == letters_and_digits("".join(lines))
        is_a_cell = [box.tag for box in shown.boxes] in (["td"], ["dd"])
        if entries and (is_all or (self.takes_all and not is_a_cell)):
            return self._entries(shown, region)
        return lines if is_a_cell else lines[:1]

    def _is_a_control(self, text: str, entries: list[str]) -> bool:
        """Tell a "Step 1", and the switch of units or of servings that stands before a list."""
        if self.like == "instructions":
            return bool(re.fullmatch(r"(?:\w+ )?\d+\.?", text))
        if self.like != "ingredients":
            return False
        is_few = len(entries) <= 2 and not re.search(r"\d", "".join(entries))
        return is_few or _SERVINGS.fit(text.lstrip("0123456789 "), ANY_LANGUAGE) > LOOSE

    def _entries(self, shown: Shown, region: Region) -> list[str]:
        texts = self._parts(shown, region)
        is_grouped = self.like == "ingredients"
        # "Mix these:" is a step, and "Monday:" a part of the hours.
        if not texts[1:] or (self.like in PROSE and not is_grouped):
            return texts
        captions = captions_in(region.layout, shown, with_headings=is_grouped)
        entries = [own for own in texts if own not in captions]
        # A later caption, such as "Not included:", may change what the entries mean.
        announces_all = entries == texts[1:] and len(entries) > 1
        if entries != texts and not (announces_all or (is_grouped and entries)):
            raise UnreadableError("it holds other labels")
        return entries

    def _parts(self, shown: Shown, region: Region) -> list[str]:
        if shown.boxes[1:] and shown.boxes[0].tag in _BOXES and self.like not in PROSE:
            # What else stands under a heading such as "Genres" is no part of its list.
            shown = shown_in(region.layout, shown.boxes[0]) or shown
        rows = (row for box in shown.boxes for row in box.iter("tr"))
        if self.name.meaning not in ("", *PROSE) and any(_has_columns(region, it) for it in rows):
            # As in a table of actors and their parts.
            raise UnreadableError("it is a table of several columns")
        if entries := entries_of(region.layout, shown):
            if 2 * len("".join(entries)) < len("".join(shown.lines)):
                raise UnreadableError("most of its text is outside its list")
            return entries
        if self.like in PROSE or shown.lines[1:]:
            return list(shown.lines)
        return entries_in(shown.lines[0], has_commas=self.name.has_commas)

    def overlap(self, one: Any, other: Any) -> bool:
        """Tell whether two values say the same, as "Acme" and "Acme Ltd" do."""
        if isinstance(one, date) and isinstance(other, date):
            return same_moment(one, other)
        if isinstance(one, tuple) and isinstance(other, tuple):
            return self.like in PROSE or any(self.overlap(own, other[0]) for own in one)
        if not (isinstance(one, str) and isinstance(other, str)):
            return bool(one == other)
        if self.like == "link":
            return one == other
        if self.like == "phone":
            return len({re.sub(r"\D", "", own)[-_LOCAL_DIGITS:] for own in (one, other)}) == 1
        if self.like == "salary":
            return _sums(one) == _sums(other)
        few, many = sorted((set(re.findall(r"\w+", it.casefold())) for it in (one, other)), key=len)
        numbers = [set(filter(str.isdigit, own)) for own in (few, many)]
        if self.like in PLACES and all(numbers) and numbers[0].isdisjoint(numbers[1]):
            return False
        if self.like in (*PLACES, *PROSE):
            return 2 * len(few & many) >= len(few)
        return few <= many or letters_and_digits(one) == letters_and_digits(other)


def _has_columns(region: Region, row: Element) -> bool:
    return sum(bool(region.layout.index.size(cell)) for cell in row.iterchildren("td")) > 1


def _ends_in_a_command(text: str, shown: Shown) -> bool:
    """Tell whether a name runs into a link that is spelled like a sentence, as "See all" is."""
    links = [text_of(own) for box in shown.boxes for own in box.iter("a")]
    if len(links) != 1 or not text.endswith(f" {links[0]}"):
        return False
    words, name = links[0].split(), text.removesuffix(links[0]).split()[-1]
    return words[0].istitle() and words[-1].islower() and name.isalpha() and not name.islower()


def _is_in_a_name(language: str | None, word: str) -> bool:
    leads_on = word.islower() and is_just((Concept.AT, Concept.PUBLISHED), word, language)
    return not (leads_on or word[0].isdigit() or word in "|»•·-–—")


def _sums(text: str) -> set[str]:
    """Return the significant digits of a text's numbers, which "45k" and "45,000" share."""
    return set(map(significant_digits, re.findall(r"\d[\d., ]*", text)))
