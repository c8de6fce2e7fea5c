"""The downloader middleware, which gives each final response its strategy."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from scrapy_extract.crawl.record_codec import records_of
from scrapy_extract.crawl.retry import Visit
from scrapy_extract.crawl.routing import NOT_A_PAGE, Miss, is_page, is_site_file, is_success
from scrapy_extract.crawl.site.notes import Note, Role, note_of
from scrapy_extract.crawl.site.sitemaps import TOO_LARGE
from scrapy_extract.errors import ConfigError, FatalError
from scrapy_extract.extension import Extension
from scrapy_extract.llm.model import Backlog
from scrapy_extract.record import Reject

_NO_SUCH_FILE = (400, 401, 403, 404, 410)


class ExtractDownloaderMiddleware:
    """Attaches a strategy, and holds responses while the model has enough to do."""

    def __init__(self, extension: Extension) -> None:
        self._extension, self._tracker = extension, extension.tracker
        self._backlog = extension.context.shared(Backlog)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "ExtractDownloaderMiddleware":
        return cls(Extension.of(crawler))

    def process_request(self, request: Request) -> None:
        self._tracker.downloading(request)
        if (note := note_of(request)) and not self._admits(request, note):
            self._tracker.arrived(request)
            raise IgnoreRequest("the crawl of the site does without it")

    def _admits(self, request: Request, note: Note) -> bool:
        """Decide on a page of a site only now, when most is known of its like."""
        frontier, engine = self._extension.frontier, self._extension.crawler.engine
        assert engine
        try:
            for own in frontier.unpack(request, note) if note.rest else ():
                engine.crawl(own)
            return not note.rest and frontier.admits(request, note)
        except FatalError as error:
            self._extension.stop(error)
            raise

    def process_exception(self, request: Request, exception: Exception) -> None:
        note, is_tracked = note_of(request), self._tracker.downloaded(request)
        engine = self._extension.crawler.engine
        # A forced stop cancels downloads too.
        is_too_large = isinstance(exception, DownloadCancelledError) and engine and engine.running
        if note and note.role == Role.SITEMAP and is_too_large:
            self._extension.crawl_stats.reject(
                note.strategy, request.url, Reject("more", TOO_LARGE)
            )
        elif is_tracked:
            self._tracker.failed(request, Miss.of_error(exception))
        if not request.errback:
            self._tracker.settle(request)

    async def process_response(self, request: Request, response: Response) -> Response:
        is_tracked = self._tracker.downloaded(request)
        if request.callback is NO_CALLBACK:
            return response
        note = note_of(request)
        is_sitemap = note and note.role == Role.SITEMAP
        # The files at the usual paths were only guessed.
        if note and is_sitemap and not note.depth and response.status in _NO_SUCH_FILE:
            return response
        # A middleware nearer the downloader may have tied the response to a request of its own.
        tied = response.request or request
        if is_tracked and not is_success(response):
            miss = Miss.of_status(response.status)
            # A link in a menu may lead to a page for members.
            if note and note.shape and note.role < Role.SITEMAP and not note.is_next:
                miss = miss._replace(is_temporary=False) if response.status == 401 else miss
            self._tracker.failed(tied, miss)
        elif is_tracked:
            self._extension.resume.answered.add(request)
        visit = self._extension.attach(tied, response)
        visit.has_records = bool(records_of(request))
        wish = request.meta.get("extract")
        try:
            visit.strategy = self._extension.strategies.choose(response.url, wish)
        except (ConfigError, TimeoutError) as error:
            cause = f'meta["extract"]: {error}' if wish else "a pattern in EXTRACT_ROUTES timed out"
            name = str(wish or "default")
            self._tracker.excuse(tied)
            self._extension.crawl_stats.page(name, response.url, [], failed_pages=1)
            self._extension.retries.give_up(request, name, Reject("page", cause), cause)
            return response
        if is_sitemap or (is_site_file(request, response) and not wish):
            return response
        if is_success(response):
            self._decide(tied, response, visit, is_tracked=is_tracked)
        if note and not visit.is_due and not Miss.of_status(response.status).is_temporary:
            self._extension.coverage.account(note).missed()
        await self._backlog.admit(
            visit, needs_model=visit.is_due and bool(visit.strategy and visit.strategy.uses_model)
        )
        return response

    def _decide(
        self, request: Request, response: Response, visit: Visit, *, is_tracked: bool
    ) -> None:
        """Mark a successful response for extraction, or list why its strategy gets no page."""
        chosen = visit.strategy.name if visit.strategy else None
        if is_tracked and (meant := self._extension.router.left_route(request, chosen)):
            self._extension.retries.skip(request, meant, "it was redirected off its route")
        visit.is_due = bool(chosen) and is_page(response)
        self._extension.provenance.has_extracted |= visit.is_due
        if is_tracked and chosen and not visit.is_due:
            self._tracker.failed(request, NOT_A_PAGE)
