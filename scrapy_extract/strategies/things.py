"""The strategies that read a page by the names and types of their fields."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from scrapy_extract.builtin.things.tables import BUILT_IN_FIELDS, kind_for
from scrapy_extract.errors import ConfigError
from scrapy_extract.items import FieldSpec, describe
from scrapy_extract.llm.fields import from_names
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.settings import as_class, as_names, blaming
from scrapy_extract.strategies.builtin import BuiltInStrategy
from scrapy_extract.strategies.options import as_labels

logger = get_logger(__name__)


class ItemStrategy(BuiltInStrategy):
    """Fills an Item class, or some ``fields``, with no model and no examples.

    >>> page = "<h1>Dune</h1><dl><dt>Published by<dd>Chilton<dt>Print length<dd>412 pages</dl>"
    >>> ItemStrategy(["title", "publisher", "pages"]).run(page)
    [{'title': 'Dune', 'publisher': 'Chilton', 'pages': '412 pages'}]
    """

    has_own_fields = False
    #: More words that may stand for each field.
    labels: Mapping[str, Iterable[str]] = {}
    #: The schema.org types of the pages' subject. By default the Item class's name decides.
    types: Iterable[str] = ()

    def __init__(
        self,
        fields: Iterable[str | FieldSpec] | Mapping[str, str] = (),
        *,
        labels: Mapping[str, Any] | None = None,
        every_page: bool = False,
        **options: Any,
    ) -> None:
        """With ``every_page``, each page is taken to hold the thing, whatever its signs."""
        with blaming("item"):
            item = as_class(options["item"]) if options.get("item") else self.item
        is_typed = isinstance(fields, tuple) and all(isinstance(it, FieldSpec) for it in fields)
        with blaming("fields"):
            specs: Any = (fields if is_typed else from_names(fields)) or (item and describe(item))
        if not specs:
            raise ConfigError("say what to extract, with 'item' or 'fields'")
        specs = [spec for spec in specs if spec.name != options.get("url_field")]
        self._nested = [spec.name for spec in specs if spec.kind == "object"]
        words = as_labels(labels or self.labels, [spec.name for spec in specs])
        self.table = kind_for(item.__name__ if item else "", specs, words, as_names(self.types))
        if every_page:
            self.table = replace(self.table, signs=lambda _: {"own_entity": 1})
        super().__init__(**options)

    def open(self) -> None:
        super().open()
        if self._nested:
            message = "Strategy %r leaves %s empty: a nested Item needs a model or a schema"
            logger.warning(message, self.name, ", ".join(self._nested))

    def optional_names(self) -> list[str]:
        return []


class _ThingStrategy(BuiltInStrategy):
    def __init__(
        self,
        fields: Iterable[str] | Mapping[str, str] = (),
        *,
        labels: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if labels:
            specs = BUILT_IN_FIELDS[self.kind]
            words = as_labels(labels, [spec.name for spec in specs])
            self.table = kind_for(self.kind, specs, words)
        super().__init__(fields, **options)


class JobStrategy(_ThingStrategy):
    """Gives the job that a page offers, or nothing on a page of another kind.

    >>> page = "<h1>Baker</h1><p>Employer: Crust Ltd</p><p>Pay: £13 - £15 an hour</p>"
    >>> JobStrategy(["company", "salary_max", "salary_period"]).run(page)
    [{'company': 'Crust Ltd', 'salary_max': Decimal('15'), 'salary_period': 'hour'}]
    """

    kind = "job"


class EventStrategy(_ThingStrategy):
    """Gives the event that a page announces, or nothing on a page of another kind."""

    kind = "event"


class PropertyStrategy(_ThingStrategy):
    """Gives the home that a page offers, or nothing on a page of another kind."""

    kind = "property"


class RecipeStrategy(_ThingStrategy):
    """Gives a page's recipe, or nothing on a page of another kind."""

    kind = "recipe"


class BusinessStrategy(_ThingStrategy):
    """Gives the firm that a page presents, or nothing on a page of another kind."""

    kind = "business"
