"""What the strategies that need no setup share, and ``product``, ``article`` and ``list``."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

from scrapy.utils.asyncio import is_asyncio_available

from scrapy_extract.builtin.article import ARTICLE, MARKDOWN_ARTICLE
from scrapy_extract.builtin.explain import explain_kind, explain_list
from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.kinds import SINGLE_KINDS
from scrapy_extract.builtin.listing.columns import with_fields
from scrapy_extract.builtin.listing.reading import FIELDS
from scrapy_extract.builtin.names import Name, subject_of
from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.drift.by_builtin import BuiltInLabeller
from scrapy_extract.drift.by_kind import KindLabeller, ListLabeller
from scrapy_extract.drift.registry import Site
from scrapy_extract.drift.self_taught import SelfTaught
from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.items import FieldSpec
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.page.structure import BLOCK_PAGE, is_block_page
from scrapy_extract.record import Record, Reject, as_list
from scrapy_extract.runtime.blocking import in_thread
from scrapy_extract.settings import as_bool, as_names, blaming
from scrapy_extract.strategies.base import Strategy
from scrapy_extract.strategies.options import as_labels
from scrapy_extract.strategies.override import Override

_BODIES = ("text", "markdown")


class BuiltInStrategy(Strategy):
    """Gives what a built-in reader finds on a page, under the names that are asked for."""

    has_own_fields = True
    #: The kind of page that it reads, unless that is a list.
    table: Kind | None = None

    def __init__(
        self,
        fields: Iterable[str] | Mapping[str, str] = (),
        *,
        override: Sequence[Mapping[str, Any]] = (),
        frozen: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        with blaming("frozen"):
            self.frozen = as_bool(frozen)
        self._taught: dict[BuiltInLabeller, SelfTaught] = {}
        table = self.table = self.table or SINGLE_KINDS.get(self.kind)
        #: Empty for a list, whose fields each page decides.
        self.known_fields = list(table.fields) if table else []
        with blaming("fields"):
            names = as_names(list(fields) if isinstance(fields, Mapping) else fields)
            sources = as_names(list(fields.values())) if isinstance(fields, Mapping) else names
            if len(names) != len(sources):
                raise ConfigError("a name is empty")
        self._fields = dict(zip(names, sources, strict=True))
        with blaming("override"):
            self._override = Override(override, self.known_fields or FIELDS, self._fields)
            self._add_fields(self._override.names)
        for name in sources if self.known_fields else ():
            if name not in self.known_fields:
                raise ConfigError(f"fields: {unknown('field', name, self.known_fields)}")

    def _add_fields(self, names: list[str]) -> None:
        """Have those of these fields given that are not built in."""
        declared = [spec.name for spec in self.specs]
        for name in [name for name in names if name not in (self.known_fields or FIELDS)]:
            if self.known_fields:
                self.known_fields.append(name)
            if name in self._fields.values():
                continue
            if declared and name not in declared:
                raise ConfigError(f"the Item class lacks it: {unknown('field', name, declared)}")
            if self._fields:
                self._fields[name] = name

    @cached_property
    def _sources(self) -> dict[str, str]:
        """Map each name that is given to our own. With no entry, all are given."""
        if not self.specs:
            return self._fields
        is_listed = self._fields and all(name == own for name, own in self._fields.items())
        names = [] if is_listed else [spec.name for spec in self.specs]
        names += [self.detail_field] if self.detail else []
        known = (name for name in names if not self.known_fields or name in self.known_fields)
        return {name: name for name in known} | self._fields

    def open(self) -> None:
        context = self.context
        # Pages wait for their templates by asyncio.
        learns = context.spider and not context.is_trial and is_asyncio_available()
        for labeller in self._labellers:
            labeller.is_frozen = self.frozen or not learns
        self._taught = {own: SelfTaught(context, self.name, own) for own in self._labellers}

    def stored_site(self, name: str) -> Site | None:
        """Return the templates that are stored for a site, if there are any."""
        site = SelfTaught(self.context, self.name, self._labellers[0]).site(name)
        return site if site.templates else None

    @cached_property
    def _labellers(self) -> list[BuiltInLabeller]:
        """The readers of the kinds that may be tried."""
        return [KindLabeller(self.table) if self.table else ListLabeller()]

    def tried(self, page: Page) -> Iterable[BuiltInLabeller]:
        """Give the readers that a page is given to, until one finds a record."""
        return self._labellers

    def field_names(self) -> list[str]:
        return list(self._sources or self.known_fields)

    def optional_names(self) -> list[str]:
        if self._sources:
            return [name for name, source in self._sources.items() if source == "max_price"]
        kinds = [self.table] if self.table else () if self.kind else SINGLE_KINDS.values()
        return [name for kind in kinds for name in kind.fields if name not in kind.required]

    def run(self, page: PageSource) -> list[Record]:
        page = Page.of(page).narrow(self.scope)
        if not _is_readable(page):
            return []
        return self._records(page, self.pick(page, (own.alone(page) for own in self.tried(page))))

    async def arun(self, page: PageSource) -> list[Record]:
        page = Page.of(page).narrow(self.scope)
        if not self._taught or page.kind != "html" or type(self).run is not BuiltInStrategy.run:
            return await in_thread(self.run, page) if page.is_large else self.run(page)
        found = []
        for taught in map(self._taught.__getitem__, self.tried(page)):
            if page.is_large:
                await in_thread(taught.labeller.alone, page)
            found.append(await taught.find(page))
            if found[-1].records:
                break
        # Asked only now, so that the pages in line for their turn are not parsed yet.
        return self._records(page, self.pick(page, found)) if _is_readable(page) else []

    def pick(self, page: Page, found: Iterable[Findings]) -> Findings:
        """Pick among the findings of the kinds that are tried. It has just one kind."""
        return next(iter(found))

    def _records(self, page: Page, findings: Findings) -> list[Record]:
        findings = self._override.apply(page, findings.for_fields(self._sources.values()))
        if not findings.records and findings.why_none:
            page.report([Reject("empty", findings.why_none)])
        own_names = {source: name for name, source in self._sources.items()}
        wanted = (
            reject
            for reject in findings.rejects
            if not own_names or reject.field in (None, *own_names)
        )
        rejects = [
            replace(reject, field=own_names.get(reject.field or "", reject.field))
            for reject in wanted
        ]
        page.report(rejects)
        records = [self._record(row) for row in findings.records]
        if len(records) == 1:
            # No default of the Item class may stand in for these.
            records[0].withheld = frozenset(filter(None, (reject.field for reject in rejects)))
        return self.finish(page, records)

    def _record(self, row: dict[str, Any]) -> Record:
        # The findings are kept with the page, and other strategies may read them.
        row = {name: deepcopy(own) if isinstance(own, list) else own for name, own in row.items()}
        if not self._sources:
            return Record(row)
        record = Record((name, row.get(source)) for name, source in self._sources.items())
        for spec in (spec for spec in self.specs if spec.children and record.get(spec.name)):
            names = {child.name for child in spec.children}
            for entry in (own for own in as_list(record[spec.name]) if isinstance(own, dict)):
                for key in entry.keys() - names:
                    del entry[key]
        return record

    def explain(self, page: Page, records: list[Record]) -> list[str]:
        page, lines = page.narrow(self.scope), list[str]()
        if page.kind != "html":
            return super().explain(page, records)
        tried = list(self.tried(page))
        for labeller in [own for own in tried if own.alone(page).records][:1] or tried:
            if isinstance(labeller, KindLabeller):
                names = self._sources or {name: name for name in labeller.table.fields}
                lines += explain_kind(labeller.table, page, names, next(iter(records), {}))
            else:
                lines += [
                    *explain_list(page, labeller.alone(page)),
                    *super().explain(page, records),
                ]
        return lines


def _is_readable(page: Page) -> bool:
    """Tell whether a page is HTML and no block page, and report it otherwise."""
    if page.kind != "html":
        page.report([Reject("empty", f"the page is {page.kind.upper()}, which needs a schema")])
        return False
    if is_blocked := is_block_page(page):
        page.report([Reject("page", BLOCK_PAGE)])
    return not is_blocked


class ProductStrategy(BuiltInStrategy):
    """Gives the product that a page presents, or nothing on a page of another kind.

    >>> page = "<h1>Sencha</h1><p class=price><s>£6</s> £4.50</p><button>Add to cart</button>"
    >>> ProductStrategy(["name", "price", "in_stock"]).run(page)
    [{'name': 'Sencha', 'price': Decimal('4.50'), 'in_stock': True}]
    """

    kind = "product"


class ArticleStrategy(BuiltInStrategy):
    """Gives a page's article, or nothing on a page of another kind."""

    kind = "article"

    def __init__(
        self, fields: Iterable[str] | Mapping[str, str] = (), *, body: str = "text", **options: Any
    ) -> None:
        super().__init__(fields, **options)
        if body not in _BODIES:
            raise ConfigError(unknown("body", body, _BODIES))
        self.table = MARKDOWN_ARTICLE if body == "markdown" else ARTICLE


class ListStrategy(BuiltInStrategy):
    """Gives a record for each row of a page's main list.

    >>> rows = (f'<li><a href="/{n}">Tea no. {n}</a> <b class=price>£{n}</b></li>' for n in (4, 5))
    >>> ListStrategy(["title", "price"]).run(f"<ul>{''.join(rows)}</ul>")[1]
    {'title': 'Tea no. 5', 'price': Decimal('5')}
    """

    kind = "list"

    def __init__(
        self,
        fields: Iterable[str] | Mapping[str, str] = (),
        *,
        labels: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(fields, **options)
        if labels and not self._sources:
            raise ConfigError("labels: they need 'item' or 'fields'")
        words = as_labels(labels, self._sources)
        specs = {spec.name: spec for spec in self.specs}
        #: The fields that are looked for among the columns, and whether each is a list.
        self._wanted: dict[Name, bool] = {}
        subject = subject_of(self.item.__name__ if self.item else "", self._sources.values())
        for name, source in self._sources.items():
            spec = specs.get(name, FieldSpec(name))
            if source not in self._override.names or source in FIELDS:
                own = words.get(name, ())
                self._wanted[Name(source, spec.description, own, subject, spec.kind)] = spec.many
        if self.url_field == "url" and self._sources.get("url", not self._sources):
            raise ConfigError("url_field: a row has a field 'url' of its own")

    def pick(self, page: Page, found: Iterable[Findings]) -> Findings:
        rows = super().pick(page, found)
        is_asked = self._wanted and rows.records
        return with_fields(page.shared(Layout), rows, self._wanted) if is_asked else rows
