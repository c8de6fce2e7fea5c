"""The names of a list's columns. The row's markup gives them, so they hold on every page."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from scrapy_extract.builtin.names import Name
from scrapy_extract.page.classes import is_layout_class, is_stable, is_state, is_utility
from scrapy_extract.page.structure import short_hash
from scrapy_extract.selectors.text import Element

_TITLE_NAME = re.compile("title|headline|subject|heading|topic", re.IGNORECASE)
#: CSS Modules write "File_name__hash", and BEM "block__element--modifier".
_DECORATED = re.compile(r"^[A-Za-z]+_([A-Za-z]+)__[\w-]{5}$|--.*")
_RECORD_NUMBER = re.compile(r"\d{3}")
UNNAMED = "text"
_BODY, _FIELDS_OF_A_POST = Name("body"), ("author", "date", "published")
_PARTIES = ("author", "brand", "hiringOrganization", "location", "organizer", "seller")
_HASH_LENGTH, _CLASSES_OF_A_STEP, _LEVELS = 3, 2, 4


class Place(NamedTuple):
    """Where a value stands in its row: the nearest named box, and the path from there."""

    name: str = ""
    path: str = ""

    @property
    def column(self) -> str:
        """Its name. A place with none of its own gets a few characters for its path."""
        name = self.name or UNNAMED
        if self.path in ("", "/p", "/li"):
            return name
        return f"{name}_{short_hash(self.path)[:_HASH_LENGTH]}"

    def of_child(self, child: Element, step: str) -> "Place":
        """Return a child's place. One that fills its parent, or does with its like, has no step."""
        # The class of a link that fills a named box tends to be about its style.
        is_outer = not step and self.name and not self.path and child.tag == "a"
        if not is_outer and (name := name_given_by(child)):
            return Place(name)
        return Place(self.name, f"{self.path}/{step}") if step else self


def says_title(name: str) -> bool:
    return bool(_TITLE_NAME.search(name))


def name_given_by(element: Element) -> str:
    declared = element.get("data-label") or element.get("itemprop")
    if declared == "name":
        # That of an author or a brand is not the row's own.
        owners = (box.get("itemprop") for box in islice(element.iterancestors(), _LEVELS))
        declared = next((own for own in owners if own in _PARTIES), declared)
    return _name_in(declared, element.get("class")) or _name_in(None, element.get("data-testid"))


@lru_cache(maxsize=4096)
def _name_in(declared: str | None, classes: str | None) -> str:
    """
    >>> _name_in(None, "col-6 product-card__unitPrice is-new")
    'unit_price'
    """
    tokens = (_DECORATED.sub(r"\1", token) for token in (classes or "").split())
    names = (it.rpartition("__")[2] for it in tokens if is_stable(it) and not is_utility(it))
    own = [it for it in names if not is_layout_class(it)]
    # In "size-base review-date", the second tells this text from the others of its size.
    return snake_case(declared or next((it for it in own if _is_a_field(it)), "".join(own[:1])))


@lru_cache(maxsize=4096)
def is_body(name: str) -> bool:
    """Tell whether a class is that of a post's text."""
    return name != UNNAMED and bool(_BODY.fit(name, "en"))


def _is_a_field(name: str) -> bool:
    return Name(name).like in _FIELDS_OF_A_POST or name.endswith(("-text", "-body", "-content"))


def step_of(element: Element) -> str:
    return _step(str(element.tag), element.get("class", ""))


@lru_cache(maxsize=4096)
def _step(tag: str, classes: str) -> str:
    # A generated class tells places apart, unless it is a record's number.
    lasting = [it for it in classes.split() if not _RECORD_NUMBER.search(it) and not is_state(it)]
    return ".".join([tag, *lasting[:_CLASSES_OF_A_STEP]])


@lru_cache(maxsize=4096)
def snake_case(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))
