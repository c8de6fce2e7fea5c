"""The keys that a field may have."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from scrapy_extract.errors import ConfigError, near_miss

#: The keys of a field that say where its text is, and how it is cut out.
LOCATION_KEYS: dict[str, type | tuple[type, ...]] = {
    "input": str,
    "from": object,
    "source": str,
    "column": str,
    "selector": (str, list),
    "struck": bool,
    "type": (str, list),
    "attribute": str,
    "jmespath": str,
    "pattern": object,
    "group": (str, int),
    "split": str,
    "multiple": bool,
    "fields": list,
    "value": object,
}
#: The keys that make a value of that text.
VALUE_KEYS: dict[str, type | tuple[type, ...]] = {
    "replace": (list, tuple, Mapping),
    "transform": object,
    "join": str,
    "map": Mapping,
    "as": str,
    "locale": str,
    "format": str,
    "timezone": str,
    "default": object,
}
FIELD_KEYS = {
    "name": str,
    **LOCATION_KEYS,
    "exclude": (str, list),
    **VALUE_KEYS,
    "expression": str,
    "function": object,
    "required": bool,
    "output": bool,
}
#: Keys that are meant for the schema's readers, as are those that begin with "_" or "$".
_REMARKS = ("comment", "description")
# What users also call these keys. Ignoring one would give a wrong value.
_OTHER_WORDS = dict.fromkeys(("css", "xpath", "sel", "path"), "selector") | {
    "attr": "attribute",
    "regex": "pattern",
    "many": "multiple",
    "all": "multiple",
}
#: The shapes of field, or the types of a plain value, under which a key does something.
_USED_BY = {
    "attribute": ("attribute", "nested", "list"),
    "exclude": ("text", "html", "markdown", "regex", "json", "lowercase", "uppercase", "strip"),
    "jmespath": ("json", "nested", "list"),
    "fields": ("nested", "list"),
    **dict.fromkeys(("pattern", "group"), ("regex",)),
    **dict.fromkeys(("expression", "function"), ("computed",)),
    **dict.fromkeys(("split", "transform"), ("value",)),
    **dict.fromkeys(("replace", "join"), ("value", "computed")),
}
_CONVERTING = ("locale", "format")


def check_keys(mapping: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    """Refuse values of the wrong type, and misspelt keys. As in Crawl4AI, other keys pass."""
    for key, value in mapping.items():
        if key not in types:
            match = _OTHER_WORDS.get(key) or near_miss(key, types, cutoff=0.8)
            if match and match in types and match not in mapping:
                raise ConfigError(f"unknown key {key!r}; did you mean {match!r}?")
        elif value is not None and not isinstance(value, types[key]):
            raise ConfigError(f"{key!r} cannot be {value!r}")


def idle_keys(
    source: Mapping[str, Any], types: Collection[str], shape: str, kind: str | None
) -> Iterator[str]:
    """Say which of a field's keys do nothing. ``kind`` is its conversion."""
    roles = {shape, *types} if shape == "value" else {shape}
    for key in (key for key, value in source.items() if value not in (None, "", [])):
        has_time = kind == "datetime" or source.get("format") == "%s"
        fits_kind = has_time if key == "timezone" else kind or key not in _CONVERTING
        if key not in FIELD_KEYS and key not in _REMARKS and not str(key).startswith(("_", "$")):
            yield f"the key {key!r} is unknown, and is ignored"
        elif key == "value" and shape != "constant":
            yield "'value' is ignored, as the field also says where to look"
        elif key == "from" and source[key] != "page":
            yield "'from' is ignored, as it can only be 'page'"
        elif key in _USED_BY and roles.isdisjoint(_USED_BY[key]):
            yield f"{key!r} does nothing in a field of this type"
        elif not fits_kind:
            yield f"{key!r} does nothing without an 'as' that uses it"
