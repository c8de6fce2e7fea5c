"""What ``auto`` knows of each of a site's page templates, and how it is shared."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any
from uuid import uuid4

from scrapy_extract.adaptive import stored
from scrapy_extract.context import Context
from scrapy_extract.fields import FieldSpec
from scrapy_extract.learning.structure import SAME_TEMPLATE, Structure, pack, similarity, unpack
from scrapy_extract.record import Origin
from scrapy_extract.serialize import digest, to_json

#: Pages of further templates are left to the model.
MAX_TEMPLATES = 40
_MAX_FEATURES = 3000


@dataclass
class LabelledPage:
    """A page, and the rows that the model read from it."""

    html: str
    url: str
    rows: list[dict[str, Any]]
    origin: Origin


@dataclass
class Template:
    name: str
    #: The structure of its first page, by which others are matched to it.
    structure: Structure
    #: "learning", "active", "doubted", or "model" once learning has been given up.
    status: str = "learning"
    schema: dict[str, Any] | None = None
    #: All the markup seen on pages that the model has confirmed, with records and without.
    familiar: Structure = frozenset()
    barren: Structure = frozenset()
    barren_pages: int = 0
    #: Fields that stay with the model.
    written: list[str] = field(default_factory=list)
    # What follows is not stored beyond the run.
    lessons: list[LabelledPage] = field(default_factory=list)
    disputed: list[str] = field(default_factory=list)
    #: The schema that worked before the present round of learning.
    previous: dict[str, Any] | None = None
    #: Whether the model has contradicted the schema on markup that is still not familiar.
    is_contested: bool = False
    agreements: int = 0
    calls: int = 0
    revision: str = ""

    def familiarise(self, structure: Structure) -> None:
        if len(self.familiar) < _MAX_FEATURES:
            self.familiar |= structure

    def is_barren(self, structure: Structure) -> bool:
        """Tell whether the model has found nothing on pages with this very markup."""
        allowed = len(structure) // 10 if self.barren_pages >= 5 else 0
        return self.barren_pages >= 2 and len(structure - self.barren) <= allowed


_STRUCTURES = ("structure", "familiar", "barren")
_STORED = (*_STRUCTURES, "barren_pages", "written")


def _dump(template: Template) -> dict[str, Any]:
    return asdict(template) | {name: pack(getattr(template, name)) for name in _STRUCTURES}


def _restore(saved: dict[str, Any]) -> Template:
    values: dict[str, Any] = saved | {name: unpack(saved[name]) for name in _STRUCTURES}
    values["lessons"] = [LabelledPage(**lesson) for lesson in saved.get("lessons", ())]
    return Template(**values)


class Site:
    """A site's templates: from the store at first, then through the run, which workers share."""

    def __init__(self, context: Context, group: str, specs: Iterable[FieldSpec]) -> None:
        self.group = group
        self.templates: dict[str, Template] = {}
        self._context = context
        self._unusable: set[str] = set()
        # What was learned for other fields, or for fields described otherwise, does not apply.
        self._fields = {
            spec.name: digest([spec.kind, spec.many, spec.description]).hex()[:6] for spec in specs
        }
        for name, saved in stored.load(context.store, group):
            if saved is None:
                self._unusable.add(name)
            elif (
                isinstance(about := saved.pop("template", None), dict)
                and about.pop("fields", None) == self._fields
            ):
                del saved["version"]
                try:
                    self.templates[name] = _restore(
                        {
                            **about,
                            "name": name,
                            "schema": saved or None,
                            "status": "active" if saved else "learning",
                        }
                    )
                except (KeyError, TypeError):
                    stored.report_unusable(group, name, "its 'template' is damaged")
                    self._unusable.add(name)

    def match(self, structure: Structure) -> Template | None:
        best = max(
            self.templates.values(),
            key=lambda template: similarity(template.structure, structure),
            default=None,
        )
        return best if best and similarity(best.structure, structure) >= SAME_TEMPLATE else None

    async def match_or_add(self, structure: Structure) -> Template | None:
        async with self._context.run.lock(self.group):
            for name in json.loads(self._context.run.recall(self.group) or "[]"):
                if name not in self.templates:
                    self._load(name)
            template = self.match(structure)
            if not template and len(self.templates) < MAX_TEMPLATES:
                name = f"template-{digest([pack(structure), self._fields]).hex()[:8]}"
                while name in self._unusable:
                    name += "x"
                template = Template(name, structure)
                self.share(template)
                self._context.run.remember(self.group, json.dumps(list(self.templates)))
            return template

    def seed(self, schemas: dict[str, dict[str, Any]]) -> None:
        """Start from schemas that examples taught, where no template is known."""
        for name, schema in schemas.items():
            structure = unpack(schema["profile"]["structure"])
            if not self.match(structure):
                taught = {entry["name"] for entry in schema["fields"]}
                name = name.replace("examples", "template")
                self.templates[name] = Template(
                    name,
                    structure,
                    "active",
                    schema,
                    structure,
                    written=[own for own in self._fields if own not in taught],
                )

    def refresh(self, name: str) -> Template:
        """Take over what another worker has learned of a template."""
        if self._context.run.recall(f"{self.group}/{name}/revision") not in (
            None,
            self.templates[name].revision,
        ):
            self._load(name)
        return self.templates[name]

    def share(self, template: Template) -> None:
        self.templates[template.name] = template
        template.revision = uuid4().hex
        self._context.run.remember(f"{self.group}/{template.name}", to_json(_dump(template)))
        self._context.run.remember(f"{self.group}/{template.name}/revision", template.revision)

    def _load(self, name: str) -> None:
        if text := self._context.run.recall(f"{self.group}/{name}"):
            self.templates[name] = _restore(json.loads(text))

    def save(self, template: Template) -> str:
        about = {name: value for name, value in _dump(template).items() if name in _STORED}
        schema = template.schema if template.status == "active" else None
        return stored.save(
            self._context.store,
            self.group,
            template.name,
            (schema or {}) | {"template": about | {"fields": self._fields}},
        )
