"""A whole postal address from the parts that schema.org gives."""

import re
from typing import Any

from scrapy_extract.record import as_list
from scrapy_extract.values.lexicon import Concept, is_just
from scrapy_extract.values.locales import UnreadableError

_PARTS = ("streetAddress", "addressLocality", "addressRegion", "postalCode", "addressCountry")


def read_address(value: Any) -> str:
    """Join a PostalAddress, or that of a Place, saying each part once. A text is only tidied.

    >>> read_address({"streetAddress": "1 York Rd, Leeds,", "addressLocality": "Leeds",
    ...               "addressRegion": "", "addressCountry": {"name": "GB"}})
    '1 York Rd, Leeds, GB'
    """
    if isinstance(value, dict) and value.get("address"):
        value = value["address"]
    parts = value if isinstance(value, dict) else {_PARTS[0]: value}
    pieces, *others = (_pieces(parts.get(name)) for name in _PARTS)
    # A street may be named after its town. One that has the postal code is a whole address.
    is_whole = any(_holds(" ".join(pieces), code) for code in _pieces(parts.get("postalCode")))
    said = ", ".join(pieces if is_whole else pieces[1:])
    for piece in (piece for own in others for piece in own):
        if not _holds(said, piece) and piece.casefold() not in map(str.casefold, pieces):
            pieces.append(piece)
    if not pieces:
        raise UnreadableError("it holds no address")
    return ", ".join(pieces)


def _pieces(part: Any) -> list[str]:
    names = (it.get("name") if isinstance(it, dict) else it for it in as_list(part))
    lines = (re.split(r",(?!\d)|\n", str(it)) for it in names if type(it) in (str, int))
    pieces = (" ".join(piece.split()) for line in lines for piece in line)
    return [it for it in pieces if re.search(r"\w", it) and not is_just(Concept.ABSENT, it, "en")]


def _holds(text: str, piece: str) -> bool:
    return bool(re.search(rf"(?i)(?<!\w){re.escape(piece)}(?!\w)", text))
