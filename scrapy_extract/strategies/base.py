"""The contract that every strategy keeps."""

import inspect
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from itemadapter import ItemAdapter
from scrapy.utils.project import get_project_settings

from scrapy_extract.context import Context
from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.items import FieldSpec, describe
from scrapy_extract.page.chunks import Chunk, Packer, token_counter
from scrapy_extract.page.chunks.chunkers import build_chunker
from scrapy_extract.page.page import VIEWS, Page, PageSource
from scrapy_extract.record import Record
from scrapy_extract.runtime.blocking import wait_for
from scrapy_extract.selectors.select import compile_selector
from scrapy_extract.settings import Config, as_bool, as_class, as_names, as_number, blaming
from scrapy_extract.strategies.options import Expectation, Paging, as_switch_or_names
from scrapy_extract.values.convert import apply_types


class Strategy:
    """Turns a page into records. Subclass it, and define ``run`` or ``arun``.

    >>> class Lines(Strategy):
    ...     input = "text"
    ...
    ...     def run(self, page):
    ...         return [{"line": line} for line in self.view(page).splitlines()]
    >>> Lines(scope="p").run(Page("<h1>Tea</h1><p>Hot</p>"))
    [{'line': 'Hot'}]
    """

    #: The view that :meth:`view` and :meth:`chunks` give.
    input = "html"
    #: The name in the settings, the stats and the rejects.
    name = "default"
    #: Whether downloads should wait while the model is busy.
    uses_model = False
    #: The name of the built-in kind of page that it reads, if any.
    kind = ""
    item: type | None = None
    required: tuple[str, ...] = ()
    unique: tuple[str, ...] = ()
    scope: str | None = None
    url_field: str | None = None
    #: Whether a crawl goes from each start page through its whole site.
    site = False
    max_pages: int | None = None
    #: The strategy for the page that each record links to. In a crawl, its name.
    detail: Any = None
    detail_field = "url"
    #: Whether its fields are its own choice, so that an Item class may leave some out.
    has_own_fields = False
    #: Whether its records' changes are kept, and the fields for that if not all.
    track = False
    tracked: tuple[str, ...] = ()
    only_changes = False
    paging = Paging(False)
    expect = Expectation()
    _overrides: Mapping[str, Any] = {}
    _settings: Mapping[str, Any] = {}

    def __init__(
        self,
        *,
        item: type | str | None = None,
        required: Iterable[str] = (),
        unique: Iterable[str] = (),
        input: str | None = None,
        scope: str | None = None,
        url_field: str | None = None,
        next: bool | str | Mapping[str, Any] | None = None,
        site: bool | None = None,
        max_pages: int | None = None,
        detail: Any = None,
        detail_field: str | None = None,
        expect: Mapping[str, Any] | None = None,
        track: bool | Iterable[str] | None = None,
        only_changes: bool | None = None,
        chunker: Any = None,
        chunk_tokens: int | None = None,
        chunk_overlap: int | None = None,
        tokenizer: str | None = None,
        settings: Mapping[str, Any] | None = None,
        **strange: Any,
    ) -> None:
        if strange:
            raise ConfigError(unknown("option", strange.popitem()[0], self.options()))
        with blaming("item"):
            self.item = as_class(item) if item else self.item
            if self.item and not ItemAdapter.is_item_class(self.item):
                raise ConfigError(
                    f"{self.item.__name__} is not a scrapy.Item, dataclass, attrs or pydantic class"
                )
        with blaming("required"):
            self.required = as_names(required) or self.required
        with blaming("unique"):
            self.unique = as_names(unique) or self.unique
        self.input = input or self.input
        if self.input not in VIEWS:
            raise ConfigError(unknown("input", self.input, VIEWS))
        self.scope = scope or self.scope
        if self.scope:
            with blaming("scope"):
                compile_selector(str(self.scope), relative=False)
        self.url_field = url_field or self.url_field
        names = [spec.name for spec in self.specs]
        if self.url_field and names and self.item and self.url_field not in names:
            raise ConfigError(f"url_field: {unknown('field', self.url_field, names)}")
        with blaming("next"):
            self.paging = self.paging if next is None else Paging(next)
        with blaming("site"):
            self.site = self.site if site is None else as_bool(site)
        with blaming("max_pages"):
            if max_pages is not None:
                self.max_pages = as_number(max_pages, int, positive=True)
        self.detail, self.detail_field = detail or self.detail, detail_field or self.detail_field
        with blaming("expect"):
            self.expect = Expectation.of(expect) if expect else self.expect
        with blaming("track"):
            if track is not None:
                self.track, self.tracked = as_switch_or_names(track)
        with blaming("only_changes"):
            self.only_changes = self.only_changes if only_changes is None else as_bool(only_changes)
            if self.only_changes and not self.track:
                raise ConfigError("it needs the option 'track'")
        self._settings = settings or {}
        self.override(
            chunker=chunker,
            chunk_tokens=chunk_tokens,
            chunk_overlap=chunk_overlap,
            tokenizer=tokenizer,
        )

    @classmethod
    def options(cls) -> list[str]:
        """List the keywords that the constructor takes."""
        constructors = (vars(base).get("__init__") for base in cls.__mro__[:-1])
        specs = map(inspect.getfullargspec, filter(None, constructors))
        return list(dict.fromkeys(name for own in specs for name in own.args[1:] + own.kwonlyargs))

    def run(self, page: PageSource) -> list[Any]:
        """Return the records of a page, a response or a text, as dicts."""
        if type(self).arun is Strategy.arun:
            raise NotImplementedError(f"{type(self).__name__} must define run() or arun()")
        return wait_for(self.arun(Page.of(page)))

    async def arun(self, page: PageSource) -> list[Any]:
        """Return the page's records. A crawl calls this one."""
        return self.run(Page.of(page))

    def view(self, page: PageSource) -> Any:
        """Return the view named by ``input``, narrowed by ``scope``."""
        return Page.of(page).view(self.input, self.scope)

    def view_text(self, page: PageSource) -> str:
        view = self.view(page)
        return view if isinstance(view, str) else json.dumps(view, ensure_ascii=False)

    def chunks(self, page: PageSource) -> list[Chunk]:
        """Return that view, cut by the configured chunker."""
        return self.packer.chunks(self.view_text(page))

    def next_page(self, page: PageSource) -> str | None:
        """Return the absolute URL of the next page, by the selector ``next`` if there is one."""
        return self.paging.next_page(Page.of(page).whole)

    def field_names(self) -> list[str]:
        """List the fields that records are expected to fill, if they are known."""
        return []

    def optional_names(self) -> list[str]:
        """List those of them that a whole site may well lack, which is then no cause to warn."""
        return []

    def explain(self, page: Page, records: list[Record]) -> list[str]:
        """Say what each field got on a page, for ``scrapy extract --explain``."""
        names = self.field_names() or dict.fromkeys(name for record in records for name in record)
        return [
            f"{name}: {sum(record.is_filled(name) for record in records)} of {len(records)} filled"
            for name in names
        ]

    def open(self) -> None:
        """Get ready for a crawl. Raise ConfigError here to stop its start."""
        self.packer  # noqa: B018

    async def close(self) -> None:
        """Tidy up after a crawl."""

    def finish(self, page: Page, rows: Iterable[Any]) -> list[Record]:
        """Make records of a page's rows: add the URL, and give them the Item class's types."""
        records = [_as_record(row) for row in rows or ()]
        fresh = [record for record in records if record.origin is Record.origin]
        if fresh:
            origin = page.origin
            for record in fresh:
                record.strategy, record.origin = self.name, origin
                if self.url_field:
                    record[self.url_field] = page.url
            page.report(apply_types(self.specs, fresh, origin))
        return records

    def override(self, **values: Any) -> None:
        """Let options of this strategy take the place of settings."""
        for name, value in values.items():
            with blaming(name.removeprefix("llm_")):
                Config().override(**{name: value})
        self._overrides = {**self._overrides, **values}

    @cached_property
    def specs(self) -> tuple[FieldSpec, ...]:
        return describe(self.item) if self.item else ()

    @cached_property
    def context(self) -> Context:
        """The crawl's context. Outside a crawl: the project's settings, under ``settings``."""
        settings = get_project_settings()
        settings.setdict(dict(self._settings), priority="cmdline")
        return Context(settings)

    @cached_property
    def config(self) -> Config:
        return self.context.config.override(**self._overrides)

    @cached_property
    def packer(self) -> Packer:
        config = self.config
        with blaming("chunker"):
            count = token_counter(config.tokenizer, config.llm_model)
            return Packer(
                build_chunker(config.chunker), count, config.chunk_tokens, config.chunk_overlap
            )

    @property
    def names_chunker(self) -> bool:
        return self._overrides.get("chunker") is not None


def _as_record(row: Any) -> Record:
    if isinstance(row, Record):
        return row
    return Record(row if isinstance(row, dict) else ItemAdapter(row).asdict())
