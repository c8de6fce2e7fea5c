"""Reading a command's sources: the spider that fetches them, and the strategy used by default."""

import gzip
import re
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from scrapy import Request, Spider, signals
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure

from scrapy_extract.builtin.kinds import SINGLE_KINDS, likely_kinds
from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.commands.progress import Progress
from scrapy_extract.commands.url_list import URL
from scrapy_extract.crawl.advice import with_advice
from scrapy_extract.crawl.routing import is_later_page, is_page
from scrapy_extract.crawl.site.notes import note_of
from scrapy_extract.crawl.summary import counted
from scrapy_extract.drift.by_builtin import BuiltInLabeller
from scrapy_extract.drift.by_kind import KindLabeller, ListLabeller
from scrapy_extract.errors import ConfigError, ExtractError, PageError
from scrapy_extract.page.page import Page
from scrapy_extract.runtime.log import escape_controls, get_logger, print_error
from scrapy_extract.scrapy_internals import apply_robots_to_all, hide_robots_traceback
from scrapy_extract.signals import rejected
from scrapy_extract.strategies.builtin import BuiltInStrategy

logger = get_logger(__name__)

_NOTHING = "no product, article or list found"
#: A long list of sources becomes requests this many at a time, so that they fill no memory.
_QUEUED_AT_ONCE = 500
_PAGE_FILE = re.compile(r"\.(?:[sx]?html?|xml|rss|atom|json)(?:\.gz)?$", re.IGNORECASE)


def source_urls(sources: list[str]) -> list[str]:
    """Return a URL for each source, and for each page in a folder."""
    urls = []
    for source in sources:
        if URL.match(source):
            urls.append(source)
        elif (path := Path(source)).is_dir():
            files = [
                file
                for file in sorted(path.rglob("*"))
                if _PAGE_FILE.search(file.name) and _is_shown(file, path)
            ]
            if not files:
                raise ConfigError(f"{source} holds no .html, .xml or .json file")
            urls += [file.resolve().as_uri() for file in files]
        elif path.is_file():
            urls.append(path.resolve().as_uri())
        else:
            raise ConfigError(
                f"{source} is neither a file nor a folder; a URL starts with https://"
            )
    return urls


def _is_shown(file: Path, folder: Path) -> bool:
    return file.is_file() and not any(
        part.startswith(".") for part in file.relative_to(folder).parts
    )


class SourcesSpider(Spider):
    """Fetches the URLs, and passes each page to ``handle``."""

    #: Its rejects go to a folder of this name, which no spider of a project is likely to have.
    name = "_commands"

    def __init__(
        self,
        urls: list[str],
        handle: Callable[[Response], Awaitable[list[Any]]],
        progress: Progress,
    ) -> None:
        super().__init__()
        self.handled = 0
        self._urls, self._handle, self._progress = urls, handle, progress

    async def start(self) -> AsyncIterator[Request]:
        apply_robots_to_all(self.crawler)
        hide_robots_traceback()
        self._count_by_signals()
        for position, url in enumerate(self._urls):
            if position and not position % _QUEUED_AT_ONCE:
                await self.crawler.signals.wait_for(signals.scheduler_empty)
            meta = {
                "extract": self._has_strategy,
                "position": position,
                "dont_cache": url.startswith("file:"),
            }
            try:
                yield Request(
                    url,
                    self.parse,
                    errback=self._failed,
                    meta=meta,
                    priority=-position,
                    dont_filter=True,
                )
            except ValueError as error:
                logger.error("Cannot fetch %s: %s", url, error)

    @property
    def _has_strategy(self) -> bool:
        return bool(self.settings.get("EXTRACT_STRATEGY"))

    def _count_by_signals(self) -> None:
        """Keep the pages, records and rejects so far in the progress line."""
        nouns = {signals.response_received: "page"}
        if self._has_strategy:
            nouns |= {signals.item_scraped: "record", rejected: "reject"}
        counts = dict.fromkeys(nouns.values(), 0)

        def count(signal: object) -> None:
            counts[nouns[signal]] += 1
            self._progress.text = ", ".join(counted(n, noun) for noun, n in counts.items())

        for signal in nouns:
            self.crawler.signals.connect(count, signal, weak=False)

    async def parse(self, response: Response) -> list[Any]:
        assert response.request
        is_linked = bool(note_of(response.request))
        if is_linked and not is_page(response):
            return []
        is_source = not (is_linked or is_later_page(response.request))
        self._progress.done += is_source
        try:
            if response.url.startswith("file:"):
                response = self._as_saved_page(response)
            if not is_page(response):
                raise PageError("it is not text")
            output = await self._handle(response)
        except (ExtractError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            logger.error("Cannot read %s: %s", response.url, error)
            return []
        self.handled += is_source
        return output

    def _as_saved_page(self, response: Response) -> Response:
        body = response.body
        if response.url.endswith(".gz"):
            limit = self.settings.getint("DOWNLOAD_MAXSIZE")
            body = gzip.GzipFile(fileobj=BytesIO(body)).read(limit + 1 if limit else -1)
            if 0 < limit < len(body):
                raise PageError(f"it unpacks to over DOWNLOAD_MAXSIZE, {limit:,} bytes")
        return HtmlResponse(response.url, body=body, request=response.request)

    def _failed(self, failure: Failure) -> None:
        if is_later_page(failure.request):  # type: ignore[attr-defined]
            return
        self._progress.done += 1
        error = failure.value
        cause = (
            f"HTTP {error.response.status}"
            if isinstance(error, HttpError)
            else failure.getErrorMessage()
        )
        # With a strategy, the crawl's summary gives the advice.
        cause = cause if self._has_strategy else with_advice(cause, f"not fetched: {cause}")
        logger.error("Cannot fetch %s: %s", failure.request.url, cause)  # type: ignore[attr-defined]


class WhicheverStrategy(BuiltInStrategy):
    """Reads each page as whichever built-in kind it is, and says which."""

    @cached_property
    def _labellers(self) -> list[BuiltInLabeller]:
        return [*map(KindLabeller, SINGLE_KINDS.values()), ListLabeller()]

    def tried(self, page: Page) -> Iterable[BuiltInLabeller]:
        return (own for kind in likely_kinds(page) for own in self._labellers if own.kind == kind)

    def pick(self, page: Page, found: Iterable[Findings]) -> Findings:
        for labeller, findings in zip(self.tried(page), found, strict=False):
            if findings.records:
                print_error(f"{page.url}: read as {labeller.kind}")
                return findings
        print_error(f"{page.url}: {_NOTHING}; name what you want of it with --fields or --type")
        return Findings(why_none=_NOTHING)


class EscapeControls:
    """A feed's post-processor for JSON Lines that may go to a terminal. No value changes."""

    def __init__(self, file: IO[bytes], options: dict[str, Any]) -> None:
        self._file = file

    def write(self, line: bytes) -> int:
        return self._file.write(escape_controls(line.decode()).encode())

    def close(self) -> None:
        self._file.flush()
