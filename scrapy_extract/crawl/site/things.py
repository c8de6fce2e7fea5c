"""The keys by which a thing is known again, at another address or in another language.

Records that share a key are one thing. Merging two things loses one, so each key needs two signs.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from scrapy_extract.builtin.fields import CanonicalUrl
from scrapy_extract.builtin.kinds import SINGLE_KINDS, findings_of
from scrapy_extract.builtin.region import Region
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.record import Record, digest
from scrapy_extract.values.addresses import Address, site_address, without_language
from scrapy_extract.values.lexicon import words_of
from scrapy_extract.values.matching import loose

Key = tuple[Any, ...]

_NAMES, _CODES = ("name", "title"), ("sku", "gtin", "isbn", "mpn", "code")
#: The fields that tell by which way a page was reached.
_OF_THE_WAY = ("url", "canonical_url", "breadcrumbs")
_TELLING = ("description", "body", "image", "images")
_INDEX_FILE = re.compile(r"/index\.\w+$")


def identities_of(page: Page, records: list[Record], kind: str) -> Iterator[list[Key]]:
    """Yield the keys of each record. ``kind`` names the built-in reader that gave them, if any."""
    if len(records) == 1 and kind != "list" and not _link_of(page, records[0]):
        # The user may have left out the fields that tell two things apart.
        found = findings_of(page, kind).records if kind in SINGLE_KINDS else []
        yield list(_of_a_page(page, {**(found[0] if found else {}), **records[0]}))
        return
    seen: Counter[bytes] = Counter()
    for record in records:
        link, name = _link_of(page, record), _first(record, _NAMES)
        key = digest([link, name, _first(record, _CODES)] if link and name else _own(page, record))
        # A page that has two rows alike has two things.
        seen[key] += 1
        yield [(key.hex(), seen[key])]


def last_part(address: Address) -> str:
    """Return the part of a path that names its page."""
    return _INDEX_FILE.sub("", address.path).rpartition("/")[2]


def _of_a_page(page: Page, record: Mapping[str, Any]) -> Iterator[Key]:
    name, code = _first(record, _NAMES), _first(record, _CODES)
    own = _address(page.url)
    canonical = _address(_canonical_url(page, record))
    yield own, code
    yield canonical, code, name or _own(page, record)
    is_named = not words_of(last_part(own)).isdisjoint(words_of(name))
    # A site may give many things one canonical address, so that alone is no proof.
    if canonical != own and (code or (is_named and last_part(canonical) == last_part(own))):
        yield canonical, code
    if name and code:
        yield name, code
    if own in (translations := _translations(page)):
        yield translations, code
    if is_named:
        # Two departments may each have a "Classic tee" at one price.
        is_telling = any(map(record.get, _TELLING))
        yield last_part(own) if is_telling else own.path, _own(page, record)
    elif name:
        # The address holds an id, in its query or else in its path.
        ids = [pair for pair in own.query if pair[1].isdigit()]
        yield ids or own.path, name, code, record.get("price")


def _canonical_url(page: Page, record: Mapping[str, Any]) -> str:
    if page.kind != "html" or not page.shared(Layout).stated_urls:
        return page.url
    stated = record.get("canonical_url") or CanonicalUrl().read(Region(page, (), {})).value
    return str(stated or page.url)


def _translations(page: Page) -> list[Address]:
    """List the addresses that a page gives for itself in each language."""
    links = page.root.iterfind(".//link[@hreflang]") if page.kind == "html" else ()
    return sorted({_address(page.shared(Layout).absolute(link.get("href"))) for link in links})


def _address(url: str) -> Address:
    return without_language(site_address(url))[0]


def _link_of(page: Page, record: Record) -> Address | None:
    """Return the other page that a row leads to."""
    url = record.get("url")
    is_link = isinstance(url, str) and url and _address(url) != _address(page.url)
    return _address(str(url)) if is_link else None


def _first(record: Mapping[str, Any], names: tuple[str, ...]) -> str:
    return loose(str(next(filter(None, map(record.get, names)), "")))


def _own(page: Page, record: Mapping[str, Any]) -> list[Any]:
    """List the values that do not depend on the page's address."""
    values = [it for name, it in record.items() if name not in _OF_THE_WAY and it != page.url]
    return [*values, isinstance(record, Record) and _link_of(page, record)]
