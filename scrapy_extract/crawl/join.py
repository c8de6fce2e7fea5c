"""What keeps a row of ``list`` and a built-in record of its page from making a false whole."""

import re
from urllib.parse import urlsplit

from scrapy import Request

from scrapy_extract.crawl.follow import asked_url
from scrapy_extract.record import Record

#: These say something only of the price that they were read with.
_OF_A_PRICE = ("regular_price", "currency")
_LAST_WORD_CUT = re.compile(r"\w*\W?(?:…|\.\.\.)$")
_LONGEST_NAME = 300


def joined(row: Record, detail: Record) -> Record:
    whole = row | detail
    if row.is_filled("price") and "price" in detail and row["price"] != detail["price"]:
        priced = detail if detail.is_filled("price") else row
        whole.update({name: priced.get(name) for name in _OF_A_PRICE if name in whole})
    return whole


def is_replacement(request: Request, row: Record, detail: Record) -> bool:
    """Tell whether a link was redirected to a thing of another name, as for goods that are gone."""
    if _last_part(asked_url(request)) == _last_part(request.url):
        return False
    names = (row.get("title"), detail.get("name") or detail.get("title"))
    own, other = (_words(str(name or "")[:_LONGEST_NAME]) for name in names)
    return not (own <= other or other <= own)


def _last_part(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[2]


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", _LAST_WORD_CUT.sub("", name).casefold()))
