"""What a schema remembers of its values, to check new ones and to find them again."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.page.flags import STRUCK_TAGS
from scrapy_extract.page.structure import hashed, url_shape
from scrapy_extract.page.surroundings import (
    ALONE,
    FORMER,
    NO_RIVAL,
    STRUCK,
    Surroundings,
    qualifiers_in,
)
from scrapy_extract.record import digest
from scrapy_extract.schema.keys import LOCATION_KEYS
from scrapy_extract.schema.schema import declared_fields, is_computed
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says
from scrapy_extract.values.types import TYPED_SORTS, Likeness, is_foreign, value_type

PROFILE_VERSION = 3
#: Remembered values are cut to this many characters.
VALUE_LENGTH = 120
#: The share of records from which a field counts as usual.
USUAL_FILL = 0.5
#: The variety from which a field tells records apart.
VARIED = 0.5
#: Among the confirmed hashes, these say that the values' surroundings have been recorded, and
#: that the records stand in a side box by right.
RECORDED, IN_ASIDE = hashed(""), hashed("aside")

_URL_SHAPES_KEPT = 24
#: What a profile records of the values that one selector found.
_SURROUNDINGS = (
    "paths",
    "own_labels",
    "matches",
    "peers",
    "ranks",
    "qualifiers",
    "units",
    "routes",
    "found_as",
)


@dataclass
class FieldProfile:
    """One field's texts, as they stand on the page before any conversion."""

    #: The share of records that have it.
    fill: float = 0
    #: The types of its texts, commonest first, as ``value_type`` names them.
    sorts: list[str] = field(default_factory=list)
    outlines: list[str] = field(default_factory=list)
    length: list[int] = field(default_factory=list)
    #: The share of its values that differ from each other.
    variety: float = 1
    values: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    #: The words in the classes around it.
    marks: list[str] = field(default_factory=list)
    #: Its tag, "@attribute", "part" if it is cut from a longer text, or "opening" paragraph.
    places: list[str] = field(default_factory=list)
    #: Where the page's metadata gave the same value.
    metadata: list[str] = field(default_factory=list)
    # What stood around the values, as page/surroundings.py describes it.
    #: A digest of the keys that found the values, as they describe no other selector.
    located: str = ""
    paths: list[str] = field(default_factory=list)
    own_labels: list[str] = field(default_factory=list)
    matches: list[int] = field(default_factory=list)
    peers: list[int] = field(default_factory=list)
    ranks: list[str] = field(default_factory=list)
    qualifiers: list[str] = field(default_factory=list)
    #: What its numbers count, as "$" or "kg".
    units: list[str] = field(default_factory=list)
    #: Those of ``metadata`` that have never given another value.
    routes: list[str] = field(default_factory=list)
    #: The ``product`` strategy's price, where it has been this field's value on every page.
    found_as: list[str] = field(default_factory=list)

    @property
    def main_type(self) -> str:
        return self.sorts[0] if self.sorts else ""

    @property
    def is_typed(self) -> bool:
        """Whether its values are amounts, dates, codes or numbers."""
        return self.main_type in TYPED_SORTS

    @property
    def steady_labels(self) -> set[str]:
        """The keys of its labels if it always had one: marked ones, or a single other."""
        labels = self.own_labels
        is_steady = "" not in labels and (len(labels) == 1 or all(key[-1] == ":" for key in labels))
        return {key.rstrip(":") for key in labels if is_steady}

    def likeness(self) -> Likeness:
        return Likeness((), self.sorts, self.outlines, self.length)

    def is_odd(self, value: Any) -> bool:
        """Tell whether a text is of a type that the field has never held."""
        text = value[0] if isinstance(value, list) and value else value
        if not self.sorts or not isinstance(text, str):
            return bool(self.sorts) and isinstance(text, dict)
        return value_type(text) not in self.sorts and is_foreign(text, self.sorts)


@dataclass
class Profile:
    """What a schema's pages were like. The names of all attributes here are stored."""

    version: int = PROFILE_VERSION
    pages: int = 0
    records: int = 0
    urls: list[str] = field(default_factory=list)
    #: Packed hashes of the pages' content markup, and of their header, navigation and footer.
    structure: str = ""
    frame: str = ""
    #: Packed hashes of the markup close to the values, and of rows that are left out on purpose.
    confirmed: str = ""
    fields: dict[str, FieldProfile] = field(default_factory=dict)

    @property
    def is_list(self) -> bool:
        return self.records > self.pages

    @property
    def usual(self) -> list[str]:
        return [name for name, known in self.fields.items() if known.fill >= USUAL_FILL]

    @property
    def has_surroundings(self) -> bool:
        """Whether what stands around each field's values has been recorded."""
        return bool(self.confirmed)

    def add_url(self, url: str) -> None:
        self.urls = list(dict.fromkeys([*self.urls, url_shape(url)]))[:_URL_SHAPES_KEPT]

    @classmethod
    def load(cls, saved: Mapping[str, Any]) -> "Profile":
        """Read what :meth:`dump` gave, in this version or an earlier one."""
        version = saved.get("version")
        if not isinstance(version, int) or version > PROFILE_VERSION:
            raise ConfigError(
                f"its profile has version {version!r}, and this scrapy-extract reads "
                f"{PROFILE_VERSION}"
            )
        try:
            fields = {name: FieldProfile(**entry) for name, entry in saved["fields"].items()}
            if version == 1:
                for known in fields.values():
                    _upgrade(known)
            return cls(**{**saved, "version": PROFILE_VERSION, "fields": fields})
        except (TypeError, KeyError, AttributeError) as error:
            raise ConfigError(
                f"its profile is damaged ({error}); delete the key 'profile', or learn it again"
            ) from None

    @classmethod
    def of(cls, schema: Mapping[str, Any]) -> "Profile":
        """Load a schema's profile, less what no longer holds because its fields were edited."""
        profile = cls.load(schema["profile"] or {})
        entries = {it["name"]: it for it in declared_fields(schema) if not is_computed(it)}
        profile.fields = {name: own for name, own in profile.fields.items() if name in entries}
        for name, entry in entries.items():
            own = profile.fields.get(name)
            if own and own.located in ("", location_of(entry)):
                continue
            profile.confirmed = ""
            if own:
                vars(own).update({key: [] for key in _SURROUNDINGS})
        return profile

    def dump(self) -> dict[str, Any]:
        fields = {
            name: {key: value for key, value in asdict(known).items() if value not in ([], "")}
            for name, known in self.fields.items()
        }
        return asdict(self) | {"fields": fields}


def _upgrade(known: FieldProfile) -> None:
    """Fill in from a field's tag and classes that it was struck out, which version 1 left out."""
    # A "regular" price is as often the one to pay.
    classes = " ".join(mark for mark in known.marks if mark != "regular")
    is_former_amount = known.main_type == "money" and FORMER in qualifiers_in(classes, ANY_LANGUAGE)
    if is_former_amount or not STRUCK_TAGS.isdisjoint(known.places):
        known.qualifiers = [STRUCK]


def location_of(entry: Mapping[str, Any]) -> str:
    """Return a digest of the keys that say where a field looks."""
    keys = (key for key in LOCATION_KEYS if key != "fields" and entry.get(key) is not None)
    return digest([[key, entry[key]] for key in keys]).hex()[:6]


def is_former(name: str, known: FieldProfile) -> bool:
    """Tell whether a field holds a price that no longer applies."""
    is_called_so = FORMER in qualifiers_in(name, ANY_LANGUAGE) and (
        FORMER in known.qualifiers or says(Concept.PRICE, name, ANY_LANGUAGE)
    )
    return is_called_so or (STRUCK in known.qualifiers and known.is_typed)


def is_contested(name: str, known: FieldProfile, around: Surroundings) -> bool:
    """Tell whether an amount has a new rival beside it, or is a former one with no present one."""
    if not known.is_typed or not known.ranks or around.rank in known.ranks:
        return False
    is_lone_former = around.rank == ALONE and is_former(name, known)
    return around.rank not in NO_RIVAL or (is_lone_former and STRUCK not in around.qualifiers)
