"""The options of every strategy that need more than a value: ``expect``, ``track``, ``next``."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urldefrag

from lxml import etree

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import may_lead_to, site_of
from scrapy_extract.record import Reject, is_blank
from scrapy_extract.schema.expressions import ARITHMETIC
from scrapy_extract.selectors.select import JmesPath, Scopes, compile_selector
from scrapy_extract.selectors.text import text_of
from scrapy_extract.selectors.tree import Tree
from scrapy_extract.settings import as_bool, as_dict, as_names, as_number, blaming
from scrapy_extract.values.convert import Conversion

_KEYS = ("records", "filled")
_NEXT_KEYS = ("param", "value", "step", "start")
_ADDRESS = re.compile(r"https?://|\.{0,2}[/?]")


@dataclass(frozen=True)
class Expectation:
    """The option ``expect``: the least that a whole crawl must give."""

    records: int = 0
    #: Fields, with the share of records that must have a value there.
    filled: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, option: Any) -> "Expectation":
        given = as_dict(option)
        if strange := given.keys() - set(_KEYS):
            raise ConfigError(unknown("key", strange.pop(), _KEYS))
        with blaming("records"):
            records = as_number(given.get("records", 0), int)
        with blaming("filled"):
            shares = as_dict(given.get("filled", {}))
            filled = {str(name): as_number(share) for name, share in shares.items()}
            for name, share in filled.items():
                if share > 1:
                    raise ConfigError(f"{name} must be a share from 0 to 1, such as 0.95")
        return cls(records, filled)


def as_switch_or_names(option: Any) -> tuple[bool, tuple[str, ...]]:
    """Read the option ``track``: whether it is on, and the fields if it names any."""
    with suppress(ConfigError):
        return as_bool(option), ()
    return bool(names := as_names(option)), names


class Paging:
    """The option ``next``: how a page's next one is found."""

    #: What finds the link, or with ``param`` that parameter's next value.
    selector = ""
    #: The parameter that changes. With a ``step`` it grows by that, from ``start``.
    param, step, start = "", 0, 0

    def __init__(self, option: Any) -> None:
        self.is_on = True
        if isinstance(option, Mapping):
            self._take_parameter(option)
            return
        with suppress(ConfigError):
            self.is_on = as_bool(option or False)
            return
        if not isinstance(option, str):
            raise ConfigError(f"it must be True, a selector or a dict, not {option!r}")
        self._take_selector(option)

    def _take_parameter(self, option: Mapping[str, Any]) -> None:
        if strange := option.keys() - set(_NEXT_KEYS):
            raise ConfigError(unknown("key", strange.pop(), _NEXT_KEYS))
        self.param = str(option.get("param") or "")
        if not self.param or bool(option.get("value")) == ("step" in option):
            raise ConfigError("it needs 'param', and either 'value' or 'step'")
        if option.get("value"):
            self._take_selector(str(option["value"]))
            return
        with blaming("step"):
            self.step = as_number(option["step"], int, positive=True)
        with blaming("start"):
            self.start = as_number(option.get("start", 0), int)

    def _take_selector(self, selector: str) -> None:
        self.selector = selector
        # Only the response tells which language the selector is in.
        with suppress(ConfigError):
            JmesPath(selector)
            return
        compile_selector(selector, relative=False)

    def next_page(self, page: Page) -> str | None:
        """Return the next page's URL. A link that cannot be followed is a reject."""
        if self.param:
            return None
        rejects: list[Reject] = []
        url = self._selected(page, rejects) if self.selector else self._found(page, rejects)
        if url and site_of(url) != site_of(page.url):
            rejects.append(Reject("more", "the next page is on another site", url))
        page.report(rejects)
        return None if rejects or url == urldefrag(page.url).url else url

    def value_in(self, page: Page) -> Any:
        """Return what the selector finds, or None if that is blank or false."""
        if page.kind == "json":
            scopes = Scopes([page.view("json")], Tree(etree.Element("none")))
            value = JmesPath(self.selector, ARITHMETIC).first(scopes)[0]
        else:
            matches = compile_selector(self.selector, relative=False).in_document(page.tree)
            read = _text_in if self.param else partial(_link_in, page=page)
            value = next(filter(None, map(read, matches)), None)
        return None if value is False or is_blank(value) else value

    def _found(self, page: Page, rejects: list[Reject]) -> str | None:
        from scrapy_extract.builtin.pager import next_link

        verdict = next_link(page)
        if verdict.best and verdict.rival:
            links = [verdict.best.value, verdict.rival.value]
            rejects.append(Reject("more", "the page gives two values for its next page", links))
        return verdict.value

    def _selected(self, page: Page, rejects: list[Reject]) -> str | None:
        link = self.value_in(page)
        if link and page.kind == "json" and not _ADDRESS.match(str(link)):
            reason = "what 'next' finds is no address; name its parameter with 'param'"
            rejects.append(Reject("more", reason, link))
            return None
        (url,) = Conversion("url").apply([link or None], page.origin, "next", rejects)
        return urldefrag(url).url if url and may_lead_to(page.url, url) else None


def _text_in(match: Any) -> str:
    return (match.get("value") or text_of(match)) if etree.iselement(match) else str(match)


def _link_in(match: Any, page: Page) -> str | None:
    if not etree.iselement(match):
        return str(match)
    links = (tag.get("href") for tag in (*match.iter(etree.Element), *match.iterancestors("a")))
    return next(filter(None, links), match.text if page.kind == "xml" else None)


@blaming("labels")
def as_labels(option: Any, fields: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Read the option ``labels``. With no ``fields``, any name will do."""
    labels = as_dict(option or {})
    if fields and (strange := labels.keys() - set(fields)):
        raise ConfigError(unknown("field", strange.pop(), fields))
    # A label may hold a comma, so a text is one label.
    return {
        name: tuple(map(str, own if isinstance(own, list | tuple | set) else [own]))
        for name, own in labels.items()
    }
