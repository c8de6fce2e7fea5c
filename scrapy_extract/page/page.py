"""A page and its views."""

import logging
import re
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urljoin

import parsel
from lxml import etree
from scrapy.http import Headers, HtmlResponse, Response, TextResponse

from scrapy_extract.errors import ConfigError, PageError, unknown
from scrapy_extract.page import jsontext, parse, views
from scrapy_extract.page.copies import holding
from scrapy_extract.page.index import PageIndex
from scrapy_extract.page.metadata import metadata
from scrapy_extract.page.search import ValueSearch
from scrapy_extract.page.tables import Table
from scrapy_extract.page.views.compact import CompactView
from scrapy_extract.page.views.main import main_text
from scrapy_extract.record import Origin, Reject
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.selectors.select import compile_selector
from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.tree import Tree

logger = get_logger(__name__)

_T = TypeVar("_T")

VIEWS = (
    "html",
    "fit_html",
    "text",
    "markdown",
    "fit_markdown",
    "compact",
    "main",
    "json",
    "metadata",
)

_LARGE_PAGE = 400_000
_JSON_START = re.compile(r"\s*[{\[]")
_JSON_LINES = re.compile(r"^\S*(?:ndjson|json-?l(?!d))|\.(?:ndjson|jsonl)$")
# A doctype that declares entities may be of any length, and names the first tag too.
_FIRST_TAG = re.compile(
    r"(?:\s|<\?[^>]*>|<!--(?:(?!-->).)*-->|<!DOCTYPE[^>\[]*>)*<(?:!DOCTYPE\s+)?([\w:.-]+)",
    re.DOTALL | re.IGNORECASE,
)
_DECLARED_LANGUAGE = etree.XPath(
    "string(/*/@xml:lang | /*/@*[name() = 'xml:lang'] | /rss/channel/language | /html/head/meta["
    "translate(@http-equiv, 'CL', 'cl') = 'content-language' or @property = 'og:locale']/@content)",
    smart_strings=False,
)


class Page:
    """HTML, XML or JSON with its URL. It is parsed once, and each view is built once.

    >>> Page("<h1>Tea</h1><p>Very <b>hot</b></p>").view("text")
    'Tea\\nVery hot'
    """

    def __init__(self, html: str | bytes, url: str = "") -> None:
        self.url = str(url or "")
        #: All that was withheld from this page's records, with the reasons.
        self.rejects: list[Reject] = []
        #: Called for each reject. A crawl reads ``rejects`` instead.
        self.on_reject: Callable[[Reject], None] = self._log
        self._text = (
            html if isinstance(html, str) else HtmlResponse("about:blank", body=html).text
        ).removeprefix("\ufeff")
        # Weak, as a page has cycles, and Scrapy starts no download while too many responses live.
        self._response: Callable[[], TextResponse | None] = lambda: None
        self._headers = Headers()
        self._views: dict[str, Any] = {}
        self._narrowed: dict[str, Page] = {}
        self._whole: Page | None = None
        #: Whether a scope matched nothing.
        self.is_emptied = False
        #: The records that a schema's ``where`` left out.
        self.filtered: list[dict[str, Any]] = []
        #: Its packed markup, if it gave no record and is worth fetching again once more is learned.
        self.held_as: str | None = None
        #: The title of the row whose link led here.
        self.linked_as = ""
        self._tables: dict[Element, Table] = {}
        self._shared: dict[Callable[[Page], Any], Any] = {}

    @classmethod
    def from_response(cls, response: Response) -> "Page":
        """Make a page that shares the response's parsed tree."""
        if not isinstance(response, TextResponse):
            raise PageError("the response is not text")
        page = cls(response.text, response.url)
        page._response, page._headers = weakref.ref(response), response.headers
        return page

    @classmethod
    def of(cls, source: "PageSource") -> "Page":
        """Take a page as it is, or make one of a response or a text."""
        if isinstance(source, Page):
            return source
        if isinstance(source, Response):
            return cls.from_response(source)
        if isinstance(source, str | bytes):
            return cls(source)
        raise TypeError(f"expected a Page, a response or a text, not {type(source).__name__}")

    def view(self, name: str = "html", scope: str | None = None) -> Any:
        """Return one of VIEWS: text, or for "json" and "metadata" the data."""
        if scope:
            return self.narrow(scope).view(name)
        if name not in self._views:
            rejects: list[Reject] = []
            self._views[name] = self._build(name, rejects)
            self.report(rejects)
        return self._views[name]

    def narrow(self, scope: str | None) -> "Page":
        """Return a page of only what the CSS or XPath selector ``scope`` matches."""
        if not scope:
            return self
        if self.kind == "json":
            raise PageError("'scope' is a CSS or XPath selector, and the page is JSON")
        if scope not in self._narrowed:
            found = compile_selector(scope, relative=False).in_document(self.tree)
            root = holding([node for node in found if etree.iselement(node)])
            part = self.derived(views.to_html(root, self.kind), root=root, kind=self.kind)
            part.rejects, part.on_reject = self.rejects, self.on_reject
            part._whole, part.is_emptied = self, not found
            self._narrowed[scope] = part._narrowed[scope] = part
        return self._narrowed[scope]

    def derived(self, text: str = "", **known: Any) -> "Page":
        """Make another page of this origin. ``known`` may give its ``root`` and its ``kind``."""
        page = Page(text, self.url)
        vars(page).update(known, origin=self.origin)
        return page

    @property
    def whole(self) -> "Page":
        """The page before any scope narrowed it."""
        return self._whole or self

    @property
    def is_large(self) -> bool:
        """Whether even reading it would stall the reactor."""
        return len(self._text) > _LARGE_PAGE

    def hold(self, markup: str) -> None:
        self.whole.held_as = markup

    def report(self, rejects: Iterable[Reject]) -> None:
        """Say that something on this page is withheld from the feed."""
        for reject in rejects:
            self.rejects.append(reject)
            self.on_reject(reject)

    @cached_property
    def kind(self) -> str:
        """Either "html", "xml" or "json". The body decides, as servers often mislabel it."""
        if _JSON_START.match(self._text) and (data := self._parse_json()) is not None:
            self._views["json"] = data
            return "json"
        opening = self._text[:2000].lstrip()
        first = _FIRST_TAG.match(opening)
        if not first or first[1].lower() == "html":
            return "html"
        content_type = self._header("Content-Type").replace("xhtml+xml", "")
        is_declared = opening.startswith("<?xml") or "xml" in content_type
        return "xml" if is_declared or first[1] in ("rss", "feed", "rdf:RDF") else "html"

    @cached_property
    def root(self) -> Element:
        """The lxml tree. The spider's callback may share it, so never change it."""
        mended = parse.mended_xml if self.kind == "xml" else parse.mended_html
        root, cause = mended(self._parsed(), self._text)
        if cause:
            self.report([Reject("page", f"the parser stopped before the end: {cause}")])
        return root

    def _parse_json(self) -> Any:
        """JSON Lines give a list of their values, also when there is only one line."""
        content_type = self._header("Content-Type")
        is_lines = bool(_JSON_LINES.search(f"{content_type} {self.url.partition('?')[0]}"))
        try:
            data = jsontext.loads(self._text)
        except ValueError as error:
            values, broken = jsontext.loads_lines(self._text)
            are_objects = all(isinstance(value, dict) for value in values) and len(values) > len(
                broken
            )
            if values and (is_lines or are_objects or not broken):
                self.report(Reject("record", "its JSON is broken", line[:1000]) for line in broken)
                return values
            if "json" in content_type:
                raise PageError(f"its JSON is broken: {error}") from None
            return None
        return [data] if is_lines and isinstance(data, dict) else data

    def _parsed(self) -> Element:
        kind = "xml" if self.kind == "xml" else "html"
        if (response := self._response()) and response.selector.type == kind:
            root: Element = response.selector.root
        else:
            root = parsel.Selector(self._text.encode(errors="replace").decode(), type=kind).root
        return root

    @cached_property
    def tree(self) -> Tree:
        """What all selectors share of the document."""
        return Tree(self.root, is_xml=self.kind == "xml")

    @cached_property
    def index(self) -> PageIndex:
        return PageIndex(self)

    @cached_property
    def search(self) -> ValueSearch:
        return ValueSearch(self.index)

    def shared(self, factory: Callable[["Page"], _T]) -> _T:
        """Return the one object that ``factory`` makes of this page."""
        if factory not in self._shared:
            self._shared[factory] = factory(self)
        return self._shared[factory]  # type: ignore[no-any-return]

    def table(self, element: Element) -> Table:
        if element not in self._tables:
            self._tables[element] = Table(element, self.index.hides)
        return self._tables[element]

    @cached_property
    def origin(self) -> Origin:
        """The page's URL, the base of its links, and its language."""
        base, language = "", ""
        if self.kind != "json":
            base = next((href for tag in self.root.iter("base") if (href := tag.get("href"))), "")
            language = self.root.get("lang") or _DECLARED_LANGUAGE(self.root)
        language = (language or self._header("Content-Language")).strip()
        try:
            base = urljoin(self.url, base.strip()) if base else self.url
        except ValueError:
            base = self.url
        return Origin(self.url, base, language or None)

    @cached_property
    def stated(self) -> dict[str, Any]:
        """The metadata for a reader that only consults it, and so reports no broken block."""
        return metadata(self.root, self.origin, []) if self.kind == "html" else {}

    @cached_property
    def compact(self) -> CompactView:
        return CompactView(self.root, self.origin)

    @cached_property
    def _fitted(self) -> Element:
        return views.fitted(self.root)

    def _build(self, name: str, rejects: list[Reject]) -> Any:
        if name not in VIEWS:
            raise ConfigError(unknown("view", name, VIEWS))
        if name == "json":
            if self.kind != "json":
                raise PageError("the page is not JSON")
            return self._views["json"]
        if name == "metadata":
            return metadata(self.root, self.origin, rejects)
        if name == "text" and self.kind != "json":
            return views.to_text(self.root, is_xml=self.kind == "xml")
        # Markdown would lose the names that give XML and JSON their meaning.
        if name == "html" or self.kind != "html":
            return self._text
        if name == "compact":
            # A scope is for leaving things out, so it gets no metadata of the whole page.
            return self.compact.text(None if self._whole else self.stated, rejects)
        if name == "main":
            return views.convert_copy(main_text(self, None), self.origin.base_url, rejects)
        if name == "fit_html":
            return views.to_html(self._fitted)
        return views.to_markdown(
            self.root if name == "markdown" else self._fitted, self.origin.base_url, rejects
        )

    @cached_property
    def headers(self) -> dict[str, str]:
        """The response's headers, by names such as "Content-Type". Repeated ones are joined."""
        sent = ((name.title(), own) for name, own in self._headers.items())
        return {name.decode("latin-1"): b", ".join(own).decode("latin-1") for name, own in sent}

    def _header(self, name: str) -> str:
        return self.headers.get(name, "").lower()

    def _log(self, reject: Reject) -> None:
        logger.log(
            logging.INFO if reject.kind == "empty" else logging.WARNING,
            "Withheld %s of %s: %s",
            reject.field or f"a {reject.kind}",
            self.url or "a page",
            reject.reason,
        )


PageSource = Page | Response | str | bytes
