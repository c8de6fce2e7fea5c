"""The table of a kind of page, made from the names and types of its fields."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.article import ARTICLE
from scrapy_extract.builtin.fields import CanonicalUrl, Gallery, Image, Url
from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.names import Name, label_words, subject_of
from scrapy_extract.builtin.product import PRODUCT
from scrapy_extract.builtin.region import Field
from scrapy_extract.builtin.subject_types import types_of
from scrapy_extract.builtin.things import forms
from scrapy_extract.builtin.things.headings import Heading, Summary
from scrapy_extract.builtin.things.named import Borrowed, Named, Piece, Price
from scrapy_extract.builtin.things.subjects import ThingRegion, signs_of
from scrapy_extract.builtin.things.wanted import Wanted
from scrapy_extract.items import FieldSpec
from scrapy_extract.values.convert import NUMERIC_KINDS

#: The fields that are a part of another's text: that field, and the reader of the part.
_PIECES_BY_NAMES: dict[str, tuple[str, forms.Form]] = {
    "salary_min minimum_salary salary_from": ("salary", lambda *it: forms.pay(*it).low),
    "salary_max maximum_salary salary_to": ("salary", lambda *it: forms.pay(*it).high),
    "salary_period pay_period": ("salary", forms.period),
    "salary_currency": ("salary", forms.currency),
    "price_period rent_period": ("price", forms.period),
    "currency price_currency": ("price", forms.currency),
    "area_unit": ("area", forms.area_unit),
    "end end_date end_time": ("start", lambda *it: forms.span(*it).end),
}
_PIECES = {
    frozenset(label_words(name, "en")): piece
    for names, piece in _PIECES_BY_NAMES.items()
    for name in names.split()
}
_OF_A_PRODUCT = ("regular_price", "in_stock", "availability", "sku", "gtin", "brand")
#: Those that their synonyms get too, with the types that they may then have.
_BY_SYNONYMS = {
    "regular_price": (None, "text", *NUMERIC_KINDS),
    "in_stock": (None, "bool"),
    "availability": (None, "text"),
}
_OF_AN_ARTICLE = {"body": "body", "author": "authors", "published": "published"}
_OF_EVERY_KIND = ("description", "image", "canonical_url")
#: The types that a site's template can give.
_SELECTABLE = ("text", "int", "float", "decimal", "date")


def kind_for(
    subject: str,
    specs: Sequence[FieldSpec],
    labels: Mapping[str, Sequence[str]] | None = None,
    types: Sequence[str] = (),
) -> Kind:
    """Make the kind of page that holds a ``subject``, such as "Job", with these fields."""
    words, about = labels or {}, subject_of(subject, [spec.name for spec in specs])
    wanted = {
        spec.name: Wanted(
            Name(spec.name, spec.description, tuple(words.get(spec.name, ())), about, spec.kind),
            spec.many,
            spec.choices,
        )
        for spec in specs
        if spec.kind != "object"
    }
    title = _title_among(wanted, about)
    fields = {
        name: Heading(own.name) if name == title else _reader(own, wanted.values())
        for name, own in wanted.items()
    }
    selectable = {
        name: own.type
        for name, own in wanted.items()
        if (type(fields[name]) is Named and not own.many and own.type in _SELECTABLE)
        or (isinstance(fields[name], Price) and own.type == "decimal")
        if own.like != "link"
    }
    return Kind(
        subject.lower() or "record",
        types=list(types) or types_of(subject),
        required=tuple(filter(None, [title])) or tuple(selectable)[:1],
        fields=fields,
        region=ThingRegion,
        signs=signs_of,
        weights=weights.THING_PAGE,
        in_one_place=dict.fromkeys(filter(None, [title]), "text") | selectable,
    )


def _title_among(named: Mapping[str, Wanted], subject: str) -> str | None:
    """Name the field that takes the main heading: a "title", a "job_name" or else a "model"."""
    title, own_words = Name("title", subject=subject), set(label_words(subject, "en"))
    fits = {
        name: title.fit(name, None)
        or title.fit(own.name.described, "en")
        or own_words.issuperset(own.name.key(name, "en"))
        for name, own in named.items()
        if own.name.kind in (None, "text") and not own.many
    }
    # Beside a "name", a "title" is a person's rank.
    best = max(filter(fits.get, fits), key=fits.__getitem__, default=None)
    return "name" if "name" in fits else best


def _reader(wanted: Wanted, others: Iterable[Wanted]) -> Field:
    name = wanted.name
    by_meaning = {own.name.meaning: own for own in reversed(list(others)) if not own.many}
    if "date" in by_meaning:
        by_meaning.setdefault("start", by_meaning["date"])
    if "list_price" in by_meaning and types_of(name.subject) in map(types_of, ("home", "car")):
        # That of a home or a car is the price that is asked.
        by_meaning.setdefault("price", by_meaning["list_price"])
    if not wanted.many and (piece := _PIECES.get(name.key(name.name, "en"))):
        meaning, form = piece
        if meaning == "price" and "price" not in by_meaning and "job" in name.subject.lower():
            meaning = "salary"
        whole = by_meaning.get(meaning) or Wanted(Name(meaning, subject=name.subject))
        whole = Wanted(replace(whole.name, kind="text")) if meaning == "salary" else whole
        return Piece(wanted, Price(whole) if meaning == "price" else Named(whole), form)
    plain: dict[str, Field] = {
        "url": Url(),
        "description": Summary(name),
        "image": Gallery() if wanted.many or (name.is_plural and not name.kind) else Image(),
    }
    if name.name == "canonical_url":
        return CanonicalUrl()
    if name.meaning in plain and not name.labels:
        return plain[name.meaning]
    if wanted is by_meaning.get("price"):
        return Price(wanted)
    if name.meaning == "list_price":
        # As a class's only price, it is the one to pay where nothing is reduced.
        fields = ("regular_price",) if "price" in by_meaning else ("regular_price", "price")
        return Borrowed(wanted, PRODUCT, fields)
    if name.name in _OF_A_PRODUCT:
        return Borrowed(wanted, PRODUCT, (name.name,))
    if name.kind in _BY_SYNONYMS.get(name.meaning, ()):
        return Borrowed(wanted, PRODUCT, (name.meaning,))
    if name.meaning in _OF_AN_ARTICLE and types_of(name.subject) in ([], ARTICLE.types):
        return Borrowed(wanted, ARTICLE, (_OF_AN_ARTICLE[name.meaning],))
    return Named(wanted)


def _fields(**types: str) -> tuple[FieldSpec, ...]:
    """Declare a built-in kind's fields by their types, with those that every kind has."""
    types = {"url": "text", **types} | dict.fromkeys(_OF_EVERY_KIND, "text")
    return tuple(
        FieldSpec(name, "text", many=True) if own == "list" else FieldSpec(name, own)
        for name, own in types.items()
    )


BUILT_IN_FIELDS = {
    "job": _fields(
        title="text",
        company="text",
        location="text",
        salary="text",
        salary_min="decimal",
        salary_max="decimal",
        currency="text",
        salary_period="text",
        employment_type="text",
        remote="bool",
        date_posted="date",
        valid_through="date",
    ),
    "event": _fields(
        title="text",
        start="datetime",
        end="datetime",
        venue="text",
        address="text",
        organizer="text",
        price="decimal",
        currency="text",
        status="text",
    ),
    "property": _fields(
        title="text",
        price="decimal",
        currency="text",
        price_period="text",
        address="text",
        bedrooms="int",
        bathrooms="float",
        area="float",
        area_unit="text",
    ),
    "recipe": _fields(
        title="text",
        author="text",
        ingredients="list",
        instructions="list",
        servings="text",
        prep_time="int",
        cook_time="int",
        total_time="int",
    ),
    "business": _fields(
        name="text",
        address="text",
        phone="text",
        email="text",
        website="text",
        category="text",
        opening_hours="list",
    ),
}
