"""What a page's metadata states about its subject, as facts like those that the page shows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.beside import Shown
from scrapy_extract.builtin.people import surname_last
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.things.facts import Fact
from scrapy_extract.record import as_list
from scrapy_extract.values.locales import UnreadableError
from scrapy_extract.values.postal import read_address

#: Properties that only hold more of the subject's own.
_HOLDERS = frozenset(
    """offers pricespecification itemoffered mainentity about workexample aggregaterating geo
    contactpoint nutrition accommodationfloorplan vehicleengine""".split()
)
_PLACES = frozenset({"location", "joblocation", "address"})
_OF_A_TOWN = ("addressLocality", "addressRegion", "addressCountry")
#: A holder's own name, address and picture are not the subject's.
_OF_THE_HOLDER = frozenset({"name", "url", "image", "description"})
_ENTRIES = ("itemListElement", "text", "name")
#: The United Nations' codes for the units that schema.org's examples use.
_UNITS = {"MTK": "m²", "FTK": "sq ft", "KMT": "km", "SMI": "mi", "KGM": "kg", "LBR": "lb"}
_SCHEMA_VALUE = re.compile(r"^https?://schema\.org/")
_CODE = re.compile(r"[A-Z]+(?:_[A-Z]+)+|CONTRACTOR|TEMPORARY|INTERN|VOLUNTEER|OTHER")
#: OpenGraph's names that are about the site, or about a file.
_NOT_OF_THE_SUBJECT = re.compile(
    "site_name|locale|url|title|image|article:publisher|(?:.*:)?(?:type|width|height)"
)
_DEEPEST = 3


def stated_facts(region: Region) -> list[Fact]:
    """List the properties of the page's own entities. Get them with ``region.shared``."""
    found: list[Fact] = []
    for name, contents in region.layout.metas.items():
        # A paper's publisher writes these for scholars' search engines, and with the most care.
        if name.startswith("citation_"):
            texts = [surname_last(own, name) for own in stated.texts(contents)]
            found += _fact(name.removeprefix("citation_"), list(dict.fromkeys(texts)))
    found += (fact for entity in region.entities for fact in _facts(entity, 0))
    for name, content in region.layout.opengraph.items():
        if not _NOT_OF_THE_SUBJECT.match(name) and "://" not in content:
            # A tag such as "article:tag" comes once for each entry.
            lines = tuple(dict.fromkeys(region.layout.metas.get(name, [content])))
            found.append(Fact(name.rpartition(":")[2], "opengraph", Shown(lines)))
    return found


def _facts(entity: stated.Entity, depth: int) -> Iterator[Fact]:
    for key, value in entity.items():
        if key.startswith("@") or (depth and key in _OF_THE_HOLDER):
            continue
        members = stated.objects(value) if depth < _DEEPEST else []
        if key.lower() in _HOLDERS and members:
            yield from (fact for member in members for fact in _facts(member, depth + 1))
        elif key.lower() in _PLACES and members:
            yield from _places(members)
        elif key in ("additionalProperty", "amenityFeature"):
            for member in members:
                yield from _fact(stated.text(member.get("name")) or "", {**member, "name": None})
        elif key == "url":
            # An entity's address is this page, unless it is a site of its own.
            yield from _fact("website", value)
        else:
            yield from _fact(key, value)
            yield from _fact(f"{key} url", stated.values(members, "url"))
            for member in members[:1]:
                for part in (own for own in member if own not in ("name", "url")):
                    yield from _fact(f"{key} {part}", member[part])


def _places(places: list[stated.Entity]) -> Iterator[Fact]:
    """Yield the names, the addresses and the towns of the places where the subject is."""
    addresses = [own for place in places for own in as_list(place.get("address") or place)]
    towns = [{key: own.get(key) for key in _OF_A_TOWN} for own in stated.objects(addresses)]
    names = [own.get("name") for own in places if not stated.is_of_type(own, "PostalAddress")]
    yield from _fact("venue", names)
    yield from _fact("address", _addresses(addresses))
    yield from _fact("location", _addresses(towns) or _addresses(addresses) or names)
    for part in (*stated.objects(addresses)[:1], *stated.objects(stated.values(places, "geo"))[:1]):
        parts = (own for own in part.items() if own[0] not in ("streetAddress", "name"))
        yield from (fact for key, value in parts for fact in _fact(key, value))
        yield from _fact("street", part.get("streetAddress"))


def _addresses(places: list[Any]) -> list[str]:
    found = []
    for place in places:
        with suppress(UnreadableError):
            found.append(read_address(place))
    return list(dict.fromkeys(found))


def _fact(label: str, value: Any) -> Iterator[Fact]:
    if "@" not in label and (lines := tuple(_lines(value, 0))):
        is_code = all(map(_CODE.fullmatch, lines))
        yield Fact(label, "stated_as_a_code" if is_code else "stated", Shown(lines))


def _lines(value: Any, depth: int) -> Iterator[str]:
    """Write a property's value as a page would show it, with a line for each entry."""
    for entry in as_list(value) if depth <= _DEEPEST else ():
        if isinstance(entry, bool | float):
            yield str(entry)
        elif isinstance(entry, int):
            yield from stated.texts(entry)
        # Some plugins write a party's type where its name belongs.
        elif isinstance(entry, str) and entry not in ("Organization", "Person"):
            yield from (stated.prose(_SCHEMA_VALUE.sub("", entry)) or "").splitlines()
        elif isinstance(entry, dict) and (written := _quantity(entry) or _hours(entry)):
            yield written
        elif isinstance(entry, dict):
            yield from _lines(next(filter(None, map(entry.get, _ENTRIES)), None), depth + 1)


def _quantity(entity: stated.Entity) -> str:
    """Write a sum or a measure, as in "GBP 40000 - 50000 per year"."""
    parts = entity | next(iter(stated.objects(entity.get("value"))), {})

    def part(key: str) -> str:
        text = "" if isinstance(parts.get(key), dict) else next(_lines(parts.get(key), 0), "")
        return re.sub(r"^(\d+)\.0+$", r"\1", text)

    low, high = ("" if (own := part(key)) == "0" else own for key in ("minValue", "maxValue"))
    one_end = f"from {low}" if low else high and f"up to {high}"
    amount = " - ".join(dict.fromkeys((low, high))) if low and high else part("value") or one_end
    unit, currency = part("unitText") or _UNITS.get(part("unitCode"), ""), part("currency")
    if stated.is_of_type(entity, "MonetaryAmount") or currency:
        amount, unit = amount.removeprefix("0"), unit and f"per {unit.lower()}"
    return amount and " ".join(filter(None, (currency, amount, unit)))


def _hours(entity: stated.Entity) -> str:
    days = (day.rpartition("/")[2] for day in stated.texts(entity.get("dayOfWeek")))
    times = [stated.text(entity.get(key)) for key in ("opens", "closes")]
    return f"{', '.join(days)} {times[0]}-{times[1]}".strip() if all(times) else ""
