"""Schemas in the store: readable JSON that also works as a plain ``schema``."""

import json
import logging
from collections.abc import Iterator, Mapping
from typing import Any

from scrapy_extract.errors import ConfigError
from scrapy_extract.record import to_plain
from scrapy_extract.runtime.files import safe_name
from scrapy_extract.schema.profile import Profile
from scrapy_extract.schema.schema import Schema
from scrapy_extract.store.base import Store

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2


def schema_text(schema: Mapping[str, Any]) -> str:
    """Write a schema with a field a line, and its long profile last and compact."""

    def entry(key: str, value: Any) -> str:
        if key in ("fields", "baseFields") and value:
            lines = ",\n".join(f"    {json.dumps(field, ensure_ascii=False)}" for field in value)
            return f'  "{key}": [\n{lines}\n  ]'
        return f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"

    plain = to_plain(schema)
    return (
        "{\n"
        + ",\n".join(
            entry(key, plain[key])
            for key in sorted(plain, key=lambda key: key in ("profile", "template"))
        )
        + "\n}\n"
    )


def group_of(strategy: str, site: str) -> str:
    return f"{safe_name(strategy)}/{safe_name(site)}"


def save(store: Store, group: str, name: str, schema: Mapping[str, Any]) -> str:
    return store.write_schema(group, name, schema_text({"version": FORMAT_VERSION, **schema}))


def load(store: Store, group: str) -> Iterator[tuple[str, dict[str, Any] | None]]:
    """Yield a group's schemas by name. One that cannot be used is reported, and is None."""
    for name, text in store.read_schemas(group).items():
        try:
            yield name, _checked(json.loads(text))
        except (ValueError, RecursionError) as error:
            report_unusable(group, name, error)
            yield name, None


def report_unusable(group: str, name: str, cause: object) -> None:
    logger.error(
        "The stored schema %s/%s.json cannot be used, and is left in place: %s", group, name, cause
    )


def _checked(saved: Any) -> dict[str, Any]:
    version = saved.get("version") if isinstance(saved, dict) else None
    if not isinstance(version, int):
        raise ConfigError("it has no format version")
    if version > FORMAT_VERSION:
        raise ConfigError(f"it has format {version}, from a newer scrapy-extract")
    if "baseSelector" in saved:
        Schema(saved)
        Profile.load(saved.get("profile") or {})
    return dict(saved)
