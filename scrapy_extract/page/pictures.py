"""The address of the picture that an ``<img>`` shows, or will once a script has loaded it."""

import re
from collections.abc import Iterator

from scrapy_extract.selectors.text import Element

LAZY_SOURCE = re.compile(r"data-(?:[\w-]*src|original)")
_SOURCE_SETS = ("srcset", "data-srcset", "data-lazy-srcset")
_STAND_IN = re.compile(
    r"^data:|\{\w+\}|(?:blank|empty|spacer|pixel|placeholder|loading|lazy)[\w-]{0,20}\.(?:gif|png|svg)"
)
_PICTURE = re.compile(r"[^\s{]+\.(?:jpe?g|png|webp|avif)(?:\?\S*)?", re.IGNORECASE)
_LOGO = re.compile(r"(?<![a-z])logo(?![a-z])", re.IGNORECASE)
#: A width or height of up to 32 pixels, which an icon has.
_ICON_SIDE = re.compile("[12]?[0-9]|3[0-2]")


def picture_of(image: Element) -> str:
    return next(sources_of(image), "")


def sources_of(image: Element) -> Iterator[str]:
    """Yield the addresses that a picture may have, the likeliest first."""
    if any(_ICON_SIDE.fullmatch(image.get(side, "")) for side in ("width", "height")):
        return
    data = [(name, value) for name, value in image.items() if name.startswith("data-")]
    lazy = [value for name, value in data if LAZY_SOURCE.fullmatch(name)]
    in_sets = [
        source.rstrip(",") for name in _SOURCE_SETS for source in image.get(name, "").split()[:1]
    ]
    others = [value for _, value in data if _PICTURE.fullmatch(value)]
    sources = map(str.strip, (*lazy, image.get("src", ""), *in_sets, *others))
    yield from (source for source in sources if source and not _STAND_IN.search(source))


def is_logo(url: str) -> bool:
    return bool(_LOGO.search(url.rpartition("/")[2]))
