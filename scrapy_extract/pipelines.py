"""The item pipeline, which turns records into the user's Items."""

from contextvars import ContextVar
from typing import Any, NoReturn

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from scrapy_extract.errors import FatalError
from scrapy_extract.extension import Extension
from scrapy_extract.items import build_item, with_processors
from scrapy_extract.record import Record, Reject, digest, is_blank
from scrapy_extract.runtime.log import escape_controls, get_logger
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.values.convert import apply_types

logger = get_logger(__name__)

#: The strategies and the record of the item that is on its way through the later pipelines.
_PASSED: ContextVar[tuple[list[str], Record] | None] = ContextVar("passed", default=None)

_NO_PROCESSORS = (
    "Records are already clean and typed, so the input and output processors of %s (%s) are not "
    "applied. To apply them, pass the records of extract() to an ItemLoader."
)


class ExtractPipeline:
    """Applies ``item``, ``required``, ``unique`` and ``track`` to records. Other items pass."""

    def __init__(self, extension: Extension) -> None:
        self._extension = extension
        for signal in (signals.item_dropped, signals.item_error):
            extension.crawler.signals.connect(self._take_back, signal)
        for item in {own.item for own in extension.strategies.by_name.values() if own.item}:
            if names := with_processors(item):
                logger.warning(_NO_PROCESSORS, item.__name__, ", ".join(names))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "ExtractPipeline":
        return cls(Extension.of(crawler))

    def process_item(self, item: Any) -> Any:
        self._extension.provenance.enter(item)
        _PASSED.set(None)
        if not isinstance(item, Record):
            return item
        strategies = self._extension.strategies
        names = dict.fromkeys((*item.followed, item.strategy))
        if not names.keys() <= strategies.by_name.keys():
            return dict(item)
        record = None
        try:
            record, built = self._checked(item, [strategies[name] for name in names])
            # It still counts as an item, for ``expect`` and the crawl's health.
            if (watch := self._extension.watch) and not watch.passes(record):
                raise DropItem("it has not changed", log_level="DEBUG")
            _PASSED.set((list(names), record))
            return built
        finally:
            for name in names:
                self._extension.crawl_stats.item(name, record)

    def _take_back(self) -> None:
        """Count an item out again when a later pipeline drops it, as ``expect`` must not see it."""
        if passed := _PASSED.get():
            for name in passed[0]:
                self._extension.crawl_stats.item(name, passed[1], change=-1)

    def _checked(self, item: Record, sources: list[Strategy]) -> tuple[Record, Any]:
        """Return the typed record and its Item, or drop it."""
        strategies = self._extension.strategies
        # A row that was joined with its detail page uses the options of both strategies.
        chain = strategies.with_details(sources[0].name) if item.followed else sources
        typing = next((strategy for strategy in reversed(chain) if strategy.item), None)
        record = self._typed(item, typing, sources) if typing else item
        required = dict.fromkeys(name for source in sources for name in source.required)
        if missing := [name for name in required if is_blank(record.get(name))]:
            self._drop(record, f"a required field is missing: {', '.join(missing)}")
        built = self._build(record, typing.item) if typing and typing.item else dict(record)
        for source in sources:
            self._check_unique(record, source)
        return record, built

    def _typed(self, record: Record, typing: Strategy, sources: list[Strategy]) -> Record:
        """Convert the values from another page or strategy, which have not met this Item class."""
        if not typing.specs or not (record.borrowed or record.followed):
            return record
        typed = record.copy()
        for spec in typing.specs:
            # A row that has travelled with a request has its enums as text.
            is_typed = record.strategy == typing.name and not record.followed
            own = None if is_typed else record.origin
            if origin := record.borrowed.get(spec.name, own):
                for reject in apply_types([spec], [typed], origin):
                    self._extension.crawl_stats.reject(record.strategy, origin.url, reject)
        if record.followed and any(source.has_own_fields for source in sources):
            declared = (source for source in sources if not source.has_own_fields)
            chosen = (name for source in declared for name in source.field_names())
            for name in typed.keys() - {*chosen, *(spec.name for spec in typing.specs)}:
                del typed[name]
        return typed

    def _build(self, record: Record, item: type) -> Any:
        def report_unknown(name: str, value: Any) -> None:
            self._report(record, Reject("value", f"{item.__name__} has no such field", value, name))

        try:
            return build_item(item, record, report_unknown)
        except Exception as error:  # The class's own validators may raise anything.
            self._drop(record, f"{item.__name__} refused it: {_cause(error)}")

    def _check_unique(self, record: Record, strategy: Strategy) -> None:
        # Records that lack the key are not known to be the same.
        if not any(map(record.is_filled, strategy.unique)):
            return
        key = digest([strategy.name, *map(record.get, strategy.unique)])
        try:
            is_new = self._extension.resume.answered.is_new_record(key)
        except FatalError as error:
            self._extension.stop(error)
            self._extension.retries.withhold(
                record, f"it could not be checked for duplicates: {error}"
            )
            raise DropItem(str(error), log_level="DEBUG") from None
        if not is_new:
            if self._extension.watch:
                self._extension.watch.passes(record, is_double=True)
            self._drop(record, f"a duplicate by {', '.join(strategy.unique)}")

    def _report(self, record: Record, reject: Reject) -> None:
        self._extension.crawl_stats.reject(record.strategy, record.url, reject)

    def _drop(self, record: Record, reason: str) -> NoReturn:
        self._report(record, Reject("record", reason, dict(record)))
        raise DropItem(escape_controls(reason), log_level="DEBUG")


def _cause(error: Exception) -> str:
    # pydantic's own text quotes the input, which would make every reason a different one.
    if callable(errors := getattr(error, "errors", None)):
        return "; ".join(
            f"{'.'.join(map(str, entry['loc']))}: {entry['msg']}" for entry in errors()
        )
    return str(error.args[0] if error.args else type(error).__name__)
