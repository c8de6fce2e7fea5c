"""What is known of each site's page templates, and how it is stored and shared."""

import json
import zlib
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, nullcontext
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import count
from typing import Any
from uuid import uuid4

from scrapy_extract.context import Context
from scrapy_extract.drift.checks import Checker
from scrapy_extract.drift.health import Health
from scrapy_extract.drift.lifecycle import AUDITED, Misses, State
from scrapy_extract.drift.sampling import EmptyPages, Sampler
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.llm.fields import WORDS
from scrapy_extract.page.page import Page
from scrapy_extract.page.structure import (
    SAME_TEMPLATE,
    pack,
    similarity,
    structure_of,
    unpack,
    url_shape,
)
from scrapy_extract.record import Origin, digest, to_json
from scrapy_extract.runtime.blocking import Gate
from scrapy_extract.runtime.redact import hide_keys_of
from scrapy_extract.schema import stored
from scrapy_extract.schema.schema import Schema

#: Pages of further templates are left to the labeller.
_MAX_TEMPLATES = 40
_TEMPLATES_TRIED = 5
#: How the names of templates that the examples taught begin.
FROM_EXAMPLES = "examples-"

_EMPTY_PAGES = "empty-pages"


@dataclass
class KeptPage:
    """A labelled page, compressed until it is needed again."""

    body: str
    origin: Origin
    rows: list[dict[str, Any]]

    @classmethod
    def of(cls, labelled: LabelledPage) -> "KeptPage":
        """Keep a page without the keys of its address, as other workers get it through Redis."""
        hide = partial(hide_keys_of, labelled.page.url)
        body = zlib.compress(hide(labelled.page.view("html")).encode(errors="replace"))
        rows = [
            {**row, WORDS: dict(words)} if (words := getattr(row, "words", None)) else row
            for row in labelled.rows
        ]
        origin, rows = json.loads(hide(to_json([labelled.page.origin, rows])))
        return cls(b64encode(body).decode(), Origin(*origin), rows)

    @property
    def key(self) -> str:
        return f"{Origin(*self.origin).url} {self.body}"

    def page(self) -> Page:
        origin = Origin(*self.origin)
        page = Page(zlib.decompress(b64decode(self.body)).decode(), origin.url)
        page.origin, page.on_reject = origin, lambda _: None
        return page


@dataclass
class Watch:
    """What one worker has seen of a template in this crawl."""

    misses: Misses = field(default_factory=Misses)
    #: The first page of the present run of misses, its faults, and the template that mends them.
    url: str = ""
    faults: dict[str, str] = field(default_factory=dict)
    successor: str = ""
    sampler: Sampler = field(default_factory=Sampler)
    #: How many pages have had each set of faults.
    tries: Counter[frozenset[tuple[str, str]]] = field(default_factory=Counter)
    #: By how many pages those that agreed with it outnumber those that contradicted it.
    lead: int = 0
    #: The checker, and the schema that it was compiled from.
    compiled: tuple[dict[str, Any], Checker] | None = None


@dataclass
class Template:
    """One layout of a site's pages, with its schema. The names of its fields are stored."""

    name: str
    state: State = State.LEARNING
    schema: dict[str, Any] = field(default_factory=dict)
    #: The template that this one mends or varies, which is never changed for it.
    parent: str = ""
    #: The fields that stay with the model.
    generated: list[str] = field(default_factory=list)
    #: The fields that a repair could not find.
    lost: list[str] = field(default_factory=list)
    has_drifted: bool = False
    # What follows is not stored beyond the run.
    mended: list[str] = field(default_factory=list)
    #: Its labelled pages, and their records. With a schema, only the records that it got right.
    labels: int = 0
    records: int = 0
    #: The packed markup of its labelled pages, and those pages until it is confirmed.
    structure: str = ""
    labelled: list[KeptPage] = field(default_factory=list)
    #: For a field's ``map``: texts with the value that one label gave them.
    unlisted: list[list[Any]] = field(default_factory=list)

    @property
    def profile(self) -> dict[str, Any]:
        return self.schema.get("profile") or {}


_STORED = ("parent", "generated", "lost", "has_drifted")


class Site:
    """A site's templates, oldest first. Shared ones are stored, and known to every worker."""

    def __init__(
        self,
        context: Context,
        group: str,
        specs: tuple[FieldSpec, ...],
        *,
        is_shared: bool,
        kind: str = "",
    ) -> None:
        """``kind`` sets apart what several built-in readers learn of one site."""
        self._suffix = kind and f"-{kind}"
        self._key = group + self._suffix
        self.group, self.specs, self.is_shared, self._context = group, specs, is_shared, context
        self.templates: dict[str, Template] = {}
        self.is_read_only = context.is_trial
        self.empty = EmptyPages()
        #: How many of its pages this worker has had.
        self.pages = 0
        #: Pages pass one at a time, so that none passes on trust while another is labelled.
        self.gate = Gate()
        self._watches: dict[str, Watch] = defaultdict(Watch)
        self._revision = ""
        self._unusable: set[str] = set()

        # What was learned for other fields, or for fields described otherwise, does not apply.
        self._fields = {it.name: _short([it.kind, it.many, it.description], 6) for it in specs}

    def watch(self, template: Template) -> Watch:
        return self._watches[template.name]

    def count_page(self, template: Template) -> float:
        """Count a page of a template, and return how many all workers have had."""
        return self._context.run.add(f"pages:{self.group}/{template.name}", 1)

    @property
    def frame(self) -> str:
        """The packed hashes of the site's header and footer, if a template has them."""
        return max((it.profile.get("frame", "") for it in [*self.templates.values()]), default="")

    def first_of(self, template: Template | None) -> Template:
        """Return the template that a line of repairs began with."""
        assert template
        parent = self.templates.get(template.parent)
        return self.first_of(parent) if parent else template

    def templates_for(self, page: Page) -> list[Template]:
        """List the few templates whose markup or URLs are nearest to a page's, oldest first."""
        usable = [it for it in self.templates.values() if it.state is not State.RETIRED]
        if not self.is_shared:
            return usable
        structure, shape, shares = structure_of(page), url_shape(page.url), {}
        for template in usable:
            known = unpack(template.profile.get("structure", template.structure))
            share = similarity(known, structure)
            if share >= SAME_TEMPLATE or shape in template.profile.get("urls", ()):
                shares[template.name] = share
        nearest = sorted(shares, key=shares.__getitem__)[-_TEMPLATES_TRIED:]
        return [template for template in usable if template.name in nearest]

    def check(self, template: Template, page: Page) -> Health:
        """Run a template's schema on a page, and check the result."""
        watch, source = self.watch(template), template.schema
        if not watch.compiled or watch.compiled[0] is not source:
            watch.compiled = source, Checker(Schema(source, self.specs))
        return watch.compiled[1].check(page)

    def unconfirmed_for(self, page: Page, parent: Template | None) -> Template | None:
        """Return the unconfirmed template that a page belongs to, or a new one."""
        structure, origin = structure_of(page), parent.name if parent else ""
        for other in reversed(self.templates.values()):
            is_alike = similarity(unpack(other.structure), structure) >= SAME_TEMPLATE
            is_settled = other.state in (*AUDITED, State.RETIRED)
            if other.parent == origin and is_alike and not is_settled:
                return other
        if len(self.templates) >= _MAX_TEMPLATES:
            return None
        names = (f"template-{_short([pack(structure), self._fields, n], 8)}" for n in count())
        name = next(it for it in names if it not in self._unusable and it not in self.templates)
        return self.templates.setdefault(name, Template(name, parent=origin))

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[bool]:
        """Wait to be the one worker that labels, and tell whether anything changed meanwhile."""
        revision = self._revision
        async with self._context.run.lock(self._key) if self.is_shared else nullcontext():
            self.refresh()
            yield revision != self._revision

    def load(self, seeds: Mapping[str, dict[str, Any]], *, only_seeds: bool) -> None:
        """Start from the schemas that examples taught, and from what earlier crawls stored."""
        found = {name: _restored(name, schema) for name, schema in seeds.items()}
        for template in found.values():
            taught = {entry["name"] for entry in template.schema["fields"]}
            template.generated = [name for name in self._fields if name not in taught]
        for name, saved in stored.load(self._context.store, self.group):
            about = (saved or {}).get("template")
            if saved is None:
                self._unusable.add(name)
            elif isinstance(about, dict) and about.get("fields") == self._fields:
                try:
                    if "baseSelector" not in saved:
                        self.empty.load(about)
                    elif not name.startswith(FROM_EXAMPLES):
                        found[name] = _restored(name, saved)
                except (KeyError, TypeError, ValueError):
                    stored.report_unusable(self.group, name, "its 'template' is damaged")
                    self._unusable.add(name)
        # A repair comes after what it mends, and goes with the examples that taught that.
        ready = [
            template
            for template in found.values()
            if template.parent not in found and not template.parent.startswith(FROM_EXAMPLES)
        ]
        if only_seeds:
            ready = [found[name] for name in seeds]
        while ready:
            added = {template.name: template for template in ready}
            self.templates |= added
            ready = [template for template in found.values() if template.parent in added]

    def save(self, template: Template) -> str:
        """Store a template, or propose it in place of the user's schema, and say where."""
        if self.is_read_only:
            return "no file, as nothing is stored in this run"
        if not self.is_shared:
            return stored.save(self._context.store, self.group, "proposed", template.schema)
        about = {name: getattr(template, name) for name in _STORED}
        about |= {"is_retired": template.state is State.RETIRED, "fields": self._fields}
        schema = template.schema | {"template": about}
        return stored.save(self._context.store, self.group, template.name, schema)

    def save_empty_pages(self) -> None:
        about = self.empty.dump() | {"fields": self._fields}
        if not self.is_read_only:
            name = _EMPTY_PAGES + self._suffix
            stored.save(self._context.store, self.group, name, {"template": about})

    def share(self) -> None:
        """Pass the templates on to the other workers, and to a resumed job."""
        self._revision = uuid4().hex
        if self.is_shared:
            templates = list(map(asdict, self.templates.values()))
            for own in templates:
                own["state"] = [own["state"].value, own.pop("labels"), own.pop("records")]
            self._context.run.remember(self._key, to_json([templates, self.empty.dump()]))
            self._context.run.remember(f"{self._key}/revision", self._revision)

    def forget(self) -> None:
        """Free the run's state of the labelled pages that :meth:`share` put there."""
        if self._revision:
            self._context.run.remember(self._key, "")

    def refresh(self) -> None:
        """Take over what other workers have learned."""
        revision = self._context.run.recall(f"{self._key}/revision") if self.is_shared else None
        is_newer = revision not in (None, self._revision)
        if is_newer and (text := self._context.run.recall(self._key)):
            templates, empty = json.loads(text)
            self._revision, self.templates = str(revision), {}
            self.empty.load(empty)
            for saved in templates:
                state, *counts = saved["state"]
                saved.update(zip(("labels", "records"), counts, strict=False), state=State(state))
                saved["labelled"] = [KeptPage(**page) for page in saved["labelled"]]
                self.templates[saved["name"]] = Template(**saved)


def _short(data: object, length: int) -> str:
    return digest(data).hex()[:length]


def _restored(name: str, saved: dict[str, Any]) -> Template:
    about = saved.get("template", {})
    schema = {key: own for key, own in saved.items() if key not in ("template", "version")}
    known = {key: about[key] for key in _STORED if key in about}
    state = State.RETIRED if about.get("is_retired") else State.ACTIVE
    return Template(name, state, schema, structure=schema["profile"]["structure"], **known)
