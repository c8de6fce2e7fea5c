"""What is known of each site's page templates, and how it is stored and shared."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, field
from typing import Any, get_args
from uuid import uuid4

from scrapy_extract.adaptive import stored
from scrapy_extract.adaptive.curiosity import Curiosity, EmptyPages
from scrapy_extract.adaptive.health import Checker
from scrapy_extract.adaptive.lifecycle import Active, Learning, Misses, Retired, State
from scrapy_extract.context import Context
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.examples import LabelledPage
from scrapy_extract.learning.structure import pack, unpack
from scrapy_extract.page.page import Page
from scrapy_extract.record import Origin
from scrapy_extract.serialize import digest, to_json, to_plain

#: Pages of further templates are left to the labeller.
MAX_TEMPLATES = 40

_STATES = {state.__name__: state for state in get_args(State)}
_EMPTY_PAGES = "empty-pages"


@dataclass
class KeptPage:
    """A labelled page, compressed until it is needed again."""

    body: str
    origin: Origin
    rows: list[dict[str, Any]]

    @classmethod
    def of(cls, labelled: LabelledPage) -> "KeptPage":
        body = zlib.compress(labelled.page.view("html").encode(errors="replace"))
        return cls(b64encode(body).decode(), labelled.page.origin, to_plain(labelled.rows))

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
    curiosity: Curiosity = field(default_factory=Curiosity)
    #: The checker, and the schema that it was compiled from.
    compiled: tuple[dict[str, Any], Checker] | None = None


@dataclass
class Template:
    name: str
    state: State = field(default_factory=Learning)
    schema: dict[str, Any] | None = None
    #: The template that this one mends or varies, which is never changed for it.
    parent: str = ""
    #: The fields that stay with the model.
    generated: list[str] = field(default_factory=list)
    #: The fields that a repair could not find.
    lost: list[str] = field(default_factory=list)
    has_drifted: bool = False
    # What follows is not stored beyond the run.
    mended: list[str] = field(default_factory=list)
    #: The packed markup of its labelled pages, and those pages until it is confirmed.
    structure: str = ""
    labelled: list[KeptPage] = field(default_factory=list)
    #: For a field's ``map``: texts with the value that one label gave them.
    unlisted: list[list[Any]] = field(default_factory=list)


_STORED = ("parent", "generated", "lost", "has_drifted")


class Site:
    """A site's templates, oldest first. With ``specs``, they are stored and shared by workers."""

    def __init__(self, context: Context, group: str, specs: Iterable[FieldSpec] | None) -> None:
        self.group, self._context, self.is_shared = group, context, specs is not None
        self.templates: dict[str, Template] = {}
        self.watches: dict[str, Watch] = {}
        self.empty = EmptyPages()
        #: The URLs of pages that gave no record, and are fetched again if more is learned.
        self.held: list[str] = []
        #: The pages that are being labelled, or are waiting for that.
        self.waiting = 0
        self.revision = ""
        self._unusable: set[str] = set()
        # What was learned for other fields, or for fields described otherwise, does not apply.
        self._fields = {
            spec.name: digest([spec.kind, spec.many, spec.description]).hex()[:6]
            for spec in specs or ()
        }

    def watch(self, template: Template) -> Watch:
        return self.watches.get(template.name) or self.watches.setdefault(template.name, Watch())

    def add(self, structure: str, parent: Template | None) -> Template | None:
        if len(self.templates) >= MAX_TEMPLATES:
            return None
        name = f"template-{digest([structure, self._fields]).hex()[:8]}"
        while name in self._unusable or name in self.templates:
            name += "x"
        self.templates[name] = Template(name, structure=structure)
        if parent:
            self.templates[name].parent = parent.name
        return self.templates[name]

    def load(self, seeds: Mapping[str, dict[str, Any]], *, only_seeds: bool) -> None:
        """Start from the schemas that examples taught, and from what earlier crawls stored."""
        found = {name: _restored(name, schema) for name, schema in seeds.items()}
        for template in found.values():
            taught = {entry["name"] for entry in (template.schema or {})["fields"]}
            template.generated = [name for name in self._fields if name not in taught]
        for name, saved in self._stored():
            try:
                if "baseSelector" in saved and not name.startswith("examples-"):
                    found[name] = _restored(name, saved)
                elif "baseSelector" not in saved:
                    self.empty.load(saved["template"])
            except (KeyError, TypeError, ValueError):
                stored.report_unusable(self.group, name, "its 'template' is damaged")
                self._unusable.add(name)
        # A repair comes after what it mends, and goes with the examples that taught that.
        while ready := [
            template
            for name, template in found.items()
            if name not in self.templates
            and (name in seeds or self._has_root(template, found, only_seeds))
        ]:
            self.templates |= {template.name: template for template in ready}

    def _has_root(
        self, template: Template, found: Mapping[str, Template], only_seeds: bool
    ) -> bool:
        is_own = not only_seeds and template.parent not in found
        return template.parent in self.templates or (
            is_own and not template.parent.startswith("examples-")
        )

    def _stored(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, saved in stored.load(self._context.store, self.group):
            if saved is None:
                self._unusable.add(name)
            elif (
                isinstance(about := saved.get("template"), dict)
                and about.get("fields") == self._fields
            ):
                yield name, saved

    def save(self, template: Template) -> str:
        about = {name: getattr(template, name) for name in _STORED}
        about |= {"is_retired": isinstance(template.state, Retired), "fields": self._fields}
        schema = (template.schema or {}) | {"template": about}
        return stored.save(self._context.store, self.group, template.name, schema)

    def save_empty_pages(self) -> None:
        about = self.empty.dump() | {"fields": self._fields}
        stored.save(self._context.store, self.group, _EMPTY_PAGES, {"template": about})

    def share(self) -> None:
        self.revision = uuid4().hex
        if self.is_shared:
            templates = [
                asdict(it) | {"state": [type(it.state).__name__, *astuple(it.state)]}
                for it in self.templates.values()
            ]
            self._context.run.remember(self.group, to_json([templates, self.empty.dump()]))
            self._context.run.remember(f"{self.group}/revision", self.revision)

    def refresh(self) -> None:
        """Take over what other workers have learned."""
        revision = self._context.run.recall(f"{self.group}/revision") if self.is_shared else None
        if revision not in (None, self.revision) and (text := self._context.run.recall(self.group)):
            templates, empty = json.loads(text)
            self.revision, self.templates = str(revision), {}
            self.empty.load(empty)
            for saved in templates:
                saved["state"] = _STATES[saved["state"][0]](*saved["state"][1:])
                saved["labelled"] = [KeptPage(**page) for page in saved["labelled"]]
                self.templates[saved["name"]] = Template(**saved)


def _restored(name: str, saved: dict[str, Any]) -> Template:
    about = saved.get("template", {})
    schema = {key: own for key, own in saved.items() if key not in ("template", "version")}
    # Format 1 kept the confirmed markup beside the profile, and had another word for "generated".
    structure = pack(unpack(schema["profile"]["structure"]) | unpack(about.get("familiar", "")))
    schema["profile"] = schema["profile"] | {"structure": structure}
    known = {"generated": about.get("written", [])} | {
        key: about[key] for key in _STORED if key in about
    }
    state = Retired() if about.get("is_retired") else Active()
    return Template(name, state, schema, structure=structure, **known)
