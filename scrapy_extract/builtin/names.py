"""How well a label, a class or a schema.org property stands for a field that a user has named."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

from scrapy_extract.builtin.subject_types import types_of
from scrapy_extract.values.convert import DATE_KINDS, NUMERIC_KINDS
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, field_labels, says, spaced_words
from scrapy_extract.values.units import has_unit, names_unit, split_unit

#: The fits of the field's own words, of a synonym, and of words that only may mean the same.
OWN, SYNONYM, LOOSE = 1.0, 0.95, 0.7

#: A phrase's words, in no order: "date_posted" is "Posted date".
Key = frozenset[str]

#: The lines among the word files' labels that are no fields.
_NO_FIELDS = "free site_page other_party english styling plural neutral filler".split()
#: The well-known fields that count something, and those that are places.
COUNTS = ("servings", "pages", "bedrooms", "bathrooms", "rooms", "review_count")
PLACES = ("address", "location")
#: The well-known fields that are lengths of time, and all that have a unit.
DURATIONS = ("duration", "prep_time", "cook_time", "total_time")
_MEASURES = (*DURATIONS, "area")
_COUNT, _A_COUNT = frozenset({"count"}), re.compile(r"^(?:num|(?:number|no) of) | count$")
#: The well-known fields whose values are web addresses.
_ADDRESSES, _A_LINK = ("url", "image", "website"), re.compile(r" (?:url|link|href)s?$")
BARE_NUMBER = re.compile(r"[\d., ]+")
_GOODS = ("product", "item")
_DOER = re.compile("([a-z]{3,})[eo]r")
_REMARK = re.compile(r"[(（][^()（）]*[)）]")
#: Where a description goes on from what the field is to how it is wanted.
_END_OF_PHRASE = re.compile(r"[,;.(]| (?:in|as|if|that|which) ")
_LONGEST_LABEL = 60
#: Words of a field's name that say its type, which a label leaves out.
_OF_A_TYPE = frozenset("date at url link href minute count".split())
#: These make another value of a field, as "Old price" and "Shipping weight" do.
_OTHER_VALUES = (Concept.FORMER, Concept.EXTRA, Concept.RELATED, Concept.NEXT, Concept.NOT)


@dataclass(frozen=True)
class Name:
    """A field's name, with what else the user says of it.

    >>> company = Name("company", labels=("Posted for",))
    >>> [company.fit(it, "de") for it in ("Posted for:", "Firma", "job_company", "Company size")]
    [1.0, 0.95, 0.7, 0]
    """

    name: str
    description: str = ""
    labels: tuple[str, ...] = ()
    #: What the page is about, such as "job". A label may begin with it, and say no more.
    subject: str = ""
    #: As in a FieldSpec. With no type, a field has the usual one for its name, or is a text.
    kind: str | None = None

    @cached_property
    def unit(self) -> str:
        """The unit that a number's name ends in, as "weight_kg" does, or an empty text."""
        stem, unit = split_unit(spaced_words(self.name))
        if not unit:
            return ""
        meaning = _meanings("en").get(self.key(stem, "en"))
        is_a_number = self.kind in NUMERIC_KINDS if self.kind else meaning in _MEASURES
        # A "price_kg" is a sum for each.
        return unit if is_a_number and meaning not in ("price", "salary") else ""

    @cached_property
    def stem(self) -> str:
        """The name's words without its unit."""
        words = spaced_words(self.name)
        return split_unit(words)[0] if self.unit else words

    @cached_property
    def meaning(self) -> str:
        """The field of the word files that this is, or an empty text."""
        return "" if self.asks_for else self.topic

    @cached_property
    def asks_for(self) -> str:
        """The "link" or the "count" that is asked for in place of the topic, if either is."""
        words = spaced_words(self.name)
        if _A_LINK.search(words):
            return "" if self.topic in _ADDRESSES else "link"
        return "count" if self.says_count and self.topic not in COUNTS else ""

    @cached_property
    def says_count(self) -> bool:
        return bool(_A_COUNT.search(spaced_words(self.name)))

    @cached_property
    def topic(self) -> str:
        """The field of the word files that it is about: "company", for a "company_url" too."""
        count = _COUNT if self.says_count else frozenset()
        # A field called "notes" is not the French for a rating.
        for language in ("en",) if is_among("english", self.name, "en") else ("en", ANY_LANGUAGE):
            keys = [self.key(self.stem, language) | count, self.key(self.described, language)]
            for key in (*keys, keys[0] - _OF_A_TYPE):
                if found := _meanings(language).get(key):
                    return found
        return ""

    @cached_property
    def like(self) -> str:
        """The field whose values its own look like: "agent_phone" holds a "phone"."""
        last = frozenset(label_words(self.stem, "en")[-1:])
        return self.asks_for or self.meaning or _meanings("en").get(last, "")

    @property
    def is_plural(self) -> bool:
        return bool(re.search("[^su]s$", self.name))

    @property
    def has_commas(self) -> bool:
        """Whether one value may have a comma in it, as a place and a date do."""
        return self.like in PLACES or self.kind in DATE_KINDS

    def fit(self, text: str, language: str | None) -> float:
        """Return how well a text stands for the field, from 0 to 1."""
        if self.is_told(text, language):
            return OWN
        fits, words = self.phrases(language), label_words(text, language)
        if fit := fits.get(frozenset(words)):
            return fit
        # A "price_incl_tax" is a "Price (incl. tax)".
        if "(" in text and fits.get(self.key(text.replace("(", " "), language)) == OWN:
            return OWN
        known = _meanings(language)
        if fit := fits.get(key := self.key(text, language)):
            # A "Type" may be a category, but a "Job type" is a field of its own.
            return 0 if fit == LOOSE and frozenset(words) in known else fit
        # A text that is another field's label, or that begins with one, is not this one's.
        if len(key) < 2 or key in known:
            return 0
        first, rest = words[0], frozenset(words[1:])
        if is_among("neutral", first, language):
            return min(fits.get(rest, 0), SYNONYM)
        is_other = frozenset([first]) in known or says(_OTHER_VALUES, first, language)
        return LOOSE if not is_other and fits.get(rest, 0) > LOOSE else 0

    def is_told(self, text: str, language: str | None) -> bool:
        """Tell whether a text is one of the user's own labels."""
        if not self.labels:
            return False
        words = label_words(text, language)
        # "Weight (kg)" is not "Weight (lb)".
        alike = (own for own in self.labels if label_words(own, language) == words)
        return any(remark_in(own) in ("", remark_in(text)) for own in alike)

    def is_in_its_unit(self, text: str, label: str, language: str | None) -> bool:
        """Tell whether a number has no unit, as its label names the field's or is the user's."""
        is_named = names_unit(label, self.unit, language) or self.is_told(label, language)
        return is_named and not has_unit(text, language)

    def has_more_words(self, text: str, language: str | None) -> bool:
        """Tell whether a text fits only by its ending, as "Land area" does for "area"."""
        keys = {frozenset(label_words(text, language)), self.key(text, language)}
        is_plain = any(is_among("neutral", it, language) for it in label_words(text, language))
        is_loose = self.fit(text, language) == LOOSE
        return is_loose and not is_plain and keys.isdisjoint(self.phrases(language))

    def may_be_a_style(self, class_name: str, language: str | None) -> bool:
        """Tell a class such as "sale-tag" or "type" from "tags" and "job-type"."""
        words = spaced_words(class_name).split()
        last = [word for word in words if word not in _fillers(language)][-1:] or words[-1:]
        if not set(last).intersection(field_labels(language)["styling"]):
            return False
        is_a_phrase = words[1:] and frozenset(words) in self.phrases(language)
        things = (*_GOODS, *label_words(self.subject, "en"))
        is_of_the_subject = any(word in things or types_of(word) for word in words[:-1][-1:])
        return not (is_a_phrase or is_of_the_subject or self.is_told(class_name, language))

    def phrases(self, language: str | None) -> dict[Key, float]:
        """Map the phrases that stand for the field to their fits."""
        return _phrases(self, language)

    def words(self, language: str | None) -> frozenset[str]:
        """Return words, as ``spaced_words`` spells them, of which any text that fits has one."""
        return _words(self, language)

    @property
    def described(self) -> str:
        """The description's first phrase."""
        return _END_OF_PHRASE.split(self.description)[0]

    def key(self, text: str, language: str | None) -> Key:
        """Return a text's words, less those of the subject. A "product name" is a "name"."""
        words = frozenset(label_words(text, language))
        if others := words.difference(label_words(self.subject, "en")):
            return others
        last = spaced_words(text).rpartition(" ")[2]
        return frozenset({last}) if words and last in ("name", "link") else words


def subject_of(item: str, fields: Collection[str]) -> str:
    """Return what records are about: their class's name, or else the "job" of a "job_title"."""
    names = (spaced_words(field).rpartition(" ") for field in fields)
    starts = [start for start, _, end in names if end in ("title", "name", "headline")]
    *words, last = spaced_words(item).split() or ["item"]
    if "" in starts:
        # Beside a "title", a "brand_name" is a field of its own.
        return " ".join(word for word in (*words, last) if word not in starts) if item else ""
    # Scrapy names a project's first class after the project, as in "TutorialItem".
    is_general = last == "item" and not any(types_of(it) or Name(it).topic for it in words)
    first = next(iter(starts), "")
    # A "company_name" may be that of a job's employer.
    is_known = first in _GOODS or (types_of(first) and not Name(first).topic)
    return f"{item} {first}".strip() if is_general and is_known else item


def is_among(line: str, text: str, language: str | None) -> bool:
    """Tell whether a text is a phrase of one of the word files' lines that are no fields."""
    return label_words(text, language) in _line(line, language)


def remark_in(label: str) -> str:
    """Return what a label has in brackets, which is often its value's unit."""
    return next((remark[1:-1].strip() for remark in _REMARK.findall(label)), "")


def with_unit(text: str, label: str) -> str:
    """Give a bare number the unit that its label names, as "Time (hours)" and "Sq ft" do."""
    if not BARE_NUMBER.fullmatch(text):
        return text
    unit = remark_in(label) or split_unit(spaced_words(label))[1].replace("-", " ")
    return f"{text} {unit}".strip()


@lru_cache(maxsize=256)
def _line(line: str, language: str | None) -> set[tuple[str, ...]]:
    return {label_words(phrase, language) for phrase in field_labels(language)[line]}


@lru_cache(maxsize=1024)
def _phrases(name: Name, language: str | None) -> dict[Key, float]:
    words = label_words(name.name, language)
    # "Filed" is a "date_filed", and "Cook time" a "cook_time_minutes".
    bare = frozenset(word for word in words if word not in _OF_A_TYPE)
    fits = {bare: SYNONYM} if not name.topic else {}
    # A "translator" is who it is "Translated by".
    if len(bare) == 1 and (doer := _DOER.fullmatch(min(bare))):
        fits[frozenset({f"{doer[1]}ed", "by"})] = SYNONYM
    for phrase in field_labels(language).get(name.topic, ()):
        key = frozenset(label_words(phrase, language))
        fits[key] = max(fits.get(key, 0), LOOSE if phrase.endswith("?") else SYNONYM)
    fits[name.key(name.described, language)] = SYNONYM
    fits[name.key(name.name, language)] = fits[name.key(name.stem, language)] = OWN
    # A box that is called "product" holds no "product_name".
    if name.key(name.name, language) <= set(words):
        fits[frozenset(words)] = OWN
    fits.pop(frozenset(), None)
    # "Download count" says what "Downloads" does, but a "Rating count" is a field of its own.
    added = {"url"} if name.like in ("link", "website") else _COUNT
    longer = {key | added: fit for key, fit in fits.items()}
    return {key: fit for key, fit in longer.items() if key not in _meanings(language)} | fits


@lru_cache(maxsize=1024)
def _words(name: Name, language: str | None) -> frozenset[str]:
    told = (label_words(label, language) for label in name.labels)
    words = {word for phrase in (*name.phrases(language), *told) for word in phrase}
    return frozenset(own for it in words for own in (it, f"{it}s", f"{it.removesuffix('y')}ies"))


@lru_cache(maxsize=64)
def _meanings(language: str | None) -> dict[Key, str]:
    """Map each phrase of the word files to the first field that it surely stands for."""
    fields = {name: own for name, own in field_labels(language).items() if name not in _NO_FIELDS}
    sure = [(it, name) for name, own in fields.items() for it in own if not it.endswith("?")]
    pairs = [*((name, name) for name in fields), *sure]
    return {frozenset(label_words(phrase, language)): name for phrase, name in reversed(pairs)}


@lru_cache(maxsize=16384)
def label_words(text: str, language: str | None) -> tuple[str, ...]:
    """List a label's words in the singular, without a remark in brackets and words such as "of"."""
    if len(text) > _LONGEST_LABEL:
        return ()
    words = spaced_words(_REMARK.sub(" ", text)).split()
    telling = [word for word in words if word not in _fillers(language)] or words[-1:]
    # A "price list" has prices, and a "list price" is one of them.
    if words and words[1:2] == telling[:1] and words[0] in field_labels(language)["neutral"]:
        telling.insert(0, words[0])
    # "Ratings" are counted, and a "rating" is not.
    kept = field_labels(language)["plural"]
    return tuple(word if word in kept else _singular(word) for word in telling)


def _singular(word: str) -> str:
    return re.sub(r"(?<=\w\w)ies$", "y", word).removesuffix("s")


@lru_cache(maxsize=64)
def _fillers(language: str | None) -> frozenset[str]:
    return frozenset(" ".join(field_labels(language)["filler"]).split())
