"""What each shape of URL has brought, and so whether more of its pages are worth a request."""

import re
from collections import defaultdict

from scrapy_extract.page.structure import url_shape
from scrapy_extract.store.base import RunState
from scrapy_extract.values.addresses import PAGE_KEY, Address

#: Beyond these, a site's further shapes are told apart only by their depth.
_MOST_SHAPES = 200
#: Of a spent shape's pages, this one is still tried, and then every one that doubles the count.
_FIRST_SAMPLE = 8
#: Only so many links of a shape wait for the better ones, as each request takes kilobytes.
_MOST_WAITING = 200
#: From this share of this many pages on, a shape is one of records.
_NEARLY_ALL, _FEWEST_PAGES = 0.9, 5


class Shapes:
    """Names the shapes of URLs: a path's first folder and depth, with the query's keys."""

    def __init__(self) -> None:
        self._known: dict[str, set[str]] = defaultdict(set)

    def of(self, address: Address) -> str:
        """
        >>> Shapes().of(Address("shop.example", "/teas/green", (("sort", "price"),), ""))
        '/teas/*?sort'
        """
        names = dict.fromkeys(re.sub(r"\d+", "0", key) for key, _ in address.query)
        # The later pages of a sorted list are of one shape with its first.
        keys = "&".join([name for name in names if not PAGE_KEY.fullmatch(name.lower())] or names)
        shape = f"/{url_shape(f'//site{address.path}')}" + (keys and f"?{keys}")
        known = self._known[address.site]
        if len(known) < _MOST_SHAPES:
            known.add(shape)
        return shape if shape in known else "/*" * address.path.count("/") + (keys and "?*")


class Account:
    """The results of one group of pages, which all of a crawl's workers share.

    The group is spent after ``patience`` pages that bring nothing. Each page that brings something
    makes up for all before it, and for half that many to come.
    """

    def __init__(self, run: RunState, name: str, patience: int) -> None:
        self._run, self._name, self._patience = run, name, patience

    def gained(self) -> None:
        self._add("misses", -max(self._add("misses"), 0) - self._patience / 2)

    def missed(self) -> None:
        self._add("misses", 1)

    @property
    def is_spent(self) -> bool:
        return self._add("misses") >= self._patience

    def allows_another(self) -> bool:
        """Tell whether to try a page. A spent group is still sampled, ever more seldom."""
        if not self.is_spent:
            return True
        count = int(self._add("refused", 1))
        return count >= _FIRST_SAMPLE and count.bit_count() == 1

    def is_crowded(self) -> bool:
        """Count a link that is queued, and tell whether many were before it."""
        return self._add("queued", 1) > _MOST_WAITING

    def extracted(self, *, has_records: bool) -> None:
        self._add("pages", 1)
        self._add("with records", int(has_records))

    @property
    def usually_gives_records(self) -> bool:
        return self._add("with records") >= max(_FEWEST_PAGES, self._add("pages") * _NEARLY_ALL)

    def _add(self, counter: str, amount: float = 0) -> float:
        return self._run.add(f"site:{self._name}:{counter}", amount)
