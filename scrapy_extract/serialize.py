"""Records as JSON, for feeds, rejects and keys."""

import json
from datetime import date
from enum import Enum
from hashlib import blake2b
from typing import Any

from scrapy.utils.serialize import ScrapyJSONEncoder


class Encoder(ScrapyJSONEncoder):
    """Scrapy's encoder, plus the types that an Item's annotations can bring."""

    def default(self, o: Any) -> Any:
        if isinstance(o, Enum):
            return o.value
        try:
            # Some Scrapy versions drop a datetime's time zone.
            return o.isoformat() if isinstance(o, date) else super().default(o)
        except TypeError:
            if str(o) == repr(o) or isinstance(o, bytes):
                raise
            return str(o)


class _Lenient(Encoder):
    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return repr(o)


to_json = _Lenient(ensure_ascii=False, skipkeys=True).encode


def to_plain(value: Any) -> Any:
    """Return a value as the lists, dicts, text and numbers that JSON would give back."""
    return json.loads(to_json(value))


def digest(value: Any) -> bytes:
    return blake2b(to_json(value).encode(errors="replace"), digest_size=16).digest()
