"""A strategy's option ``expect``: the least that a whole crawl must give."""

from dataclasses import dataclass, field
from typing import Any

from scrapy_extract.errors import ConfigError, unknown
from scrapy_extract.settings import as_dict, as_number, blaming

_KEYS = ("records", "filled")


@dataclass(frozen=True)
class Expectation:
    records: int = 0
    #: Fields, with the share of records that must have a value there.
    filled: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, option: Any) -> "Expectation":
        given = as_dict(option)
        for key in given.keys() - set(_KEYS):
            raise ConfigError(unknown("key", key, _KEYS))
        with blaming("records"):
            records = as_number(given.get("records", 0), int)
        with blaming("filled"):
            filled = {
                str(key): as_number(it) for key, it in as_dict(given.get("filled", {})).items()
            }
            for name in (name for name, share in filled.items() if share > 1):
                raise ConfigError(f"{name} must be a share from 0 to 1, such as 0.95")
        return cls(records, filled)
