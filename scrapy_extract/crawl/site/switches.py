"""Keeping the region, currency and language that a site's crawl began with."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import islice
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response

from scrapy_extract.crawl.site.notes import note_of
from scrapy_extract.page.classes import names_around
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.addresses import Address, address_of
from scrapy_extract.values.money import SIGN, users

#: A cookie whose value is short enough to be a choice, and not a session's id.
_CHOICE = re.compile(rb"[^=;]+=(\w{1,8})\s*(?:;|$)")
_CHOSEN, _CHOOSER = "(?:currency|country|region|store|market)", "(?:switch|selector|picker|chooser)"
_NAME = re.compile(rf"{_CHOSEN}[-_]*{_CHOOSER}|{_CHOOSER}(?:er)?[-_]*{_CHOSEN}", re.IGNORECASE)
_PAIR = re.compile(rf"_*(?:{_CHOSEN}|curr?|ccy|ship_?to)(?:_?code)?=[a-z]{{2,3}}", re.IGNORECASE)
_MARK = re.compile(rf"\b[A-Z]{{3}}\b|^{SIGN}$")
_LEVELS = 3


def switches_among(urls: Mapping[Element, str], own: Address) -> set[Element]:
    """Return the links of a page that choose another region or currency."""
    found: set[Element] = set()
    menus: dict[Element, dict[Element, str | None]] = defaultdict(dict)
    for link, url in urls.items():
        _, path, query, _ = address_of(url)
        added = (f"{key}={value}" for key, value in query if (key, value) not in own.query)
        is_choice = path == own.path and any(map(_PAIR.fullmatch, added))
        if is_choice or _NAME.search(names_around(link, _LEVELS)):
            found.add(link)
        marks = _MARK.findall(" ".join([text_of(link), *(it.upper() for _, it in query)]))
        for box in islice(up_to(link, None), 1, _LEVELS):
            menus[box][link] = next((it for it in marks if len(it) == 1 or it in users()), None)
    # "AMD" and "ALL" are codes too, so all links of a menu must name a currency, and not the same.
    for menu in menus.values():
        if all(menu.values()) and len({*menu.values()}) > 1:
            found.update(menu)
    return found


def ignore_switches(response: Response, request: Request) -> None:
    """Take off a response the cookies whose value its own link names, as "/land/de" does.

    Such a link is a switch in any language, and its cookie would change all later pages.
    """
    note, cookies = note_of(request), response.headers.getlist("Set-Cookie")
    if note and note.shape and cookies:
        parts = urlsplit(request.url.lower())
        words = re.findall(rb"[a-z0-9]+(?:_[a-z]+)?", f"{parts.path} {parts.query}".encode())
        choices = ((cookie, _CHOICE.match(cookie.lower())) for cookie in cookies)
        kept = [cookie for cookie, choice in choices if not (choice and choice[1] in words)]
        response.headers["Set-Cookie"] = kept
