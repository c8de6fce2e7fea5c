"""Over many days of a messy, flaky shop, no change is false and none is missed."""

import os
from collections import Counter
from decimal import Decimal

import pytest

from tests.support.days import BY_DETAILS, BY_ROWS, RECEIVER, SHELVES, Days, number_of, signalled

#: The share of the pages that fail on each day.
FLAKINESS = [0.2, 0, 0.15, 0.3, 0.1, 0, 0.2, 0.2, 0]
FIRST_CALM_DAY, CUT_DAY = 1, 4
WAYS = {
    "site": (["/"], {"type": "product", "site": True, "track": True}),
    "lists": ([f"/{shelf}" for shelf in SHELVES], BY_ROWS | {"next": True, "detail": BY_DETAILS}),
}


def value(it):
    return Decimal(it) if isinstance(it, str) and it[0].isdigit() else it


def expected_of(items, teas, known, gone):
    """Yield the changes that the delivered records must bring, by the shop's own truth."""
    for item in items:
        n = number_of(item)
        if n in gone:
            gone.remove(n)
            yield n, "back", None, None, None
        values = known.setdefault(n, {})
        for field in ("price", "in_stock"):
            if item.get(field) is not None:
                new = getattr(teas[n], field)
                if values.setdefault(field, new) != new:
                    yield n, "changed", field, values[field], new
                values[field] = new


@pytest.mark.parametrize("seed", os.environ.get("EXTRACT_TESTS_SEEDS", "2").split())
@pytest.mark.parametrize("way", WAYS)
def test_no_false_and_no_missed_change(project, site, way, seed):
    days, (starts, strategy) = Days(f"{way} {seed}"), WAYS[way]
    project.spider([site.url + path for path in starts], RECEIVER)
    known, added, gone, were_away, kinds = {}, {}, set(), set(), set()
    for day, flakiness in enumerate(FLAKINESS):
        added = dict.fromkeys(days.teas, day) | added
        site.pages = days.pages(flakiness)
        limit = {"CLOSESPIDER_PAGECOUNT": 6, "CONCURRENT_REQUESTS": 2} if day == CUT_DAY else {}
        items = project.crawl(None, strategy, RETRY_ENABLED=False, **limit).items
        rows = signalled(project)
        by_kind = {
            kind: {number_of(row) for row in rows if row["change"] == kind}
            for kind in ("new", "gone")
        }
        unknown = set(map(number_of, items)) - known.keys()
        assert {n for n in unknown if added[n] > FIRST_CALM_DAY} <= by_kind["new"], day
        # A tea may move to a list that was read, from one that never was. Only a doubt can say so.
        doubted = {number_of(row) for row in rows if row["doubt"] and day <= FIRST_CALM_DAY}
        assert by_kind["new"] - doubted <= {n for n in unknown if added[n] or n in were_away}, day
        assert by_kind["gone"] <= (days.removed.keys() & known.keys()) - gone, day
        gone |= by_kind["gone"]
        assert flakiness or days.removed.keys() & known.keys() <= gone, day
        assert flakiness or set(map(number_of, items)) == days.teas.keys(), day

        found = [
            (number_of(row), row["change"], row["field"], value(row["old"]), value(row["new"]))
            for row in rows
            if row["change"] in ("changed", "back") and row["field"] != "availability"
        ]
        assert Counter(found) == Counter(expected_of(items, days.teas, known, gone)), day
        kinds.update(row["change"] for row in rows)
        days.next_day()
        were_away.update(days.removed)
    assert kinds >= {"new", "changed", "gone"}
