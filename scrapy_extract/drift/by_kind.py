"""What a site's templates add to the reading of a page: of one subject, or of a list."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, islice

from scrapy_extract.builtin.kind import Kind
from scrapy_extract.builtin.kinds import findings_of
from scrapy_extract.builtin.listing.choice import CONVINCING, main_list
from scrapy_extract.builtin.listing.reading import read_rows
from scrapy_extract.builtin.ranking import Findings
from scrapy_extract.builtin.region import Usual
from scrapy_extract.drift.by_builtin import BuiltInLabeller
from scrapy_extract.drift.health import CONTESTED, Health
from scrapy_extract.drift.labellers import Pages, Reading, Rows
from scrapy_extract.drift.lifecycle import State
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.sampling import is_rebuilt
from scrapy_extract.items import FieldSpec
from scrapy_extract.learning.agreement import corroborates
from scrapy_extract.page.families import Families
from scrapy_extract.page.layout import SAME_CARD, Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.rows import RowFinder
from scrapy_extract.page.structure import hashed, similarity, structure_under, unpack, widened
from scrapy_extract.page.surroundings import box_of, name_of
from scrapy_extract.record import Record
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to

#: The pages of a site whose cards are noted, and the builds of card that are kept.
_PAGES_SEARCHED, _CARDS_KEPT = 300, 24
#: The rows from which a list may teach, and from which it needs no template.
_SEVERAL_ROWS, _MANY_ROWS = 3, 8
_BOXES_OF_A_PLACE = 3
_WORD = re.compile(r"[^\W\d_]+")
_EMPTY_LIST = "it is taken for an empty list, as it has no rows where the site's other lists do"
_LIKE_A_LIST = "it is taken for a list, as its {} is in a card like those of the site's lists"


class KindLabeller(BuiltInLabeller):
    """Serves a kind of page with one subject."""

    def __init__(self, kind: Kind) -> None:
        self.table, self.kind = kind, kind.name
        self.specs = tuple(FieldSpec(*field) for field in kind.in_one_place.items())
        self.needed = [name for name in kind.required if name in kind.in_one_place]

    def alone(self, page: Page) -> Findings:
        return page.shared(self.table.find)

    def wants(self, site: Site, reading: Reading) -> bool:
        is_searched = site.pages <= _PAGES_SEARCHED and not self.is_frozen
        if is_searched and not self.alone(reading.page).records:
            _note_cards(site, reading.page)
        # However long a sale lasts, its pages must not teach that the old price is the one to pay.
        is_doubted = any(map(self._new_sums, _confirmed(reading)))
        return not is_doubted and super().wants(site, reading)

    def settle(self, template: Template, pages: Pages, weak: list[str]) -> bool:
        if not super().settle(template, pages, weak):
            return False
        verdicts = (self.alone(page).verdicts.values() for page, _ in pages)
        lower = (chain(*(verdict.lower for verdict in own)) for own in verdicts)
        places = Counter(place for own in lower for place in set(map(_place_of_sum, own)))
        # What most pages have is no sale, but a fee or the like in words that are not known.
        usual = frozenset(place for place in places if places[place] * 2 > len(pages))
        template.profile["confirmed"] = widened(template.profile["confirmed"], usual)
        return True

    def sure_rows(self, site: Site, page: Page) -> Rows:
        return [] if self._in_a_card(site, page, self.alone(page)) else page.shared(self._shown)

    def _shown(self, page: Page) -> Rows:
        found = self.alone(page)
        for name in self.needed:
            if not (own := found.shown.get(name)) or own.element is None:
                return []
            # A price with a lower one just beside it may be the former one.
            if not set(box_of(own.element, page.root).iter()).isdisjoint(
                found.verdicts[name].lower
            ):
                return []
        return [{spec.name: value for spec in self.specs if (value := found.records[0][spec.name])}]

    def elements(self, page: Page) -> list[Element]:
        shown = self.alone(page).shown
        return [own for name in self.needed if (own := shown[name].element) is not None]

    def agrees(self, reading: Reading) -> bool | None:
        assert reading.health
        own, record = self.alone(reading.page).records[0], (reading.health.records or [Record()])[0]
        joined = self._joined(reading.page, [reading.health, *reading.others]).records[0]
        if any(joined[name] != own[name] for name in self.needed):
            return False
        return all(corroborates(record.get(name), own[name]) for name in self.needed) or None

    def is_open(self, site: Site, reading: Reading) -> bool:
        if self._in_a_card(site, reading.page, self.alone(reading.page)):
            return False
        found = self.findings(site, reading)
        own = next(iter(found.for_fields().records), {})
        if not all(map(own.get, self.needed)):
            return True
        # A whole record waits only to be checked. No template checks what the page does not show.
        is_learnable = reading.state is not State.UNLEARNABLE
        return not reading.is_confirmed and is_learnable and found.shown.keys() >= set(self.needed)

    def findings(self, site: Site, reading: Reading) -> Findings:
        found = self._joined(reading.page, _confirmed(reading))
        name = self._in_a_card(site, reading.page, found)
        return Findings(why_none=_LIKE_A_LIST.format(name)) if name else found

    def _joined(self, page: Page, healths: list[Health]) -> Findings:
        return page.shared(self._joiner)(*healths)

    def _joiner(self, page: Page) -> Callable[..., Findings]:
        return cache(partial(self._join, page))

    def _join(self, page: Page, *healths: Health) -> Findings:
        """Read a page anew with what these templates find, where that is not what it gave."""
        found = self.alone(page)
        own = next(iter(found.records), {})
        usual = {}
        for health in reversed(healths):
            values = _usual_values(health)
            if own or _is_built_alike(health, values):
                for name, known in values.items():
                    if not corroborates(known.value, own.get(name)):
                        usual[name] = known
            for name, element in self._new_sums(health).items():
                usual[name] = values.get(name) or Usual(None, element, False, _sum_test(health))
        joined = self.table.find(page, usual) if usual else found
        return joined if joined.records else found

    def _new_sums(self, health: Health) -> dict[str, Element]:
        """Map each price to a lower sum that stands where the template's pages have none."""
        return {
            name: element
            for name, verdict in self.alone(health.page).verdicts.items()
            for element in filter(_sum_test(health), verdict.lower)
            if name in health.result.fields and (name not in health.gaps or not is_rebuilt(health))
        }

    def _in_a_card(self, site: Site, page: Page, found: Findings) -> str | None:
        """Name a needed field whose value stands in a card like those of the site's lists."""
        if not site.empty.cards:
            return None
        layout, shown = page.shared(Layout), found.shown
        title = next((shown[n].element for n in shown if self.table.fields[n].is_title), None)
        for name in filter(shown.__contains__, self.needed):
            element = shown[name].element
            # The page's own entity outranks how its box is built.
            if element is None or shown[name].evidence.get("stated"):
                continue
            if layout.is_in_card_like(element, site.empty.cards, title):
                return name
        return None


def _is_built_alike(health: Health, values: dict[str, Usual]) -> bool:
    """Tell whether a page has values just where the template's pages do."""
    sure = sum(own.is_sure for own in values.values())
    return sure > 1 or (sure == 1 and not is_rebuilt(health))


def _confirmed(reading: Reading) -> list[Health]:
    """List what the confirmed templates make of a page, the one that fits best first."""
    return [*([reading.health] if reading.health and reading.is_confirmed else ()), *reading.others]


def _place_of_sum(element: Element) -> str:
    boxes = islice(up_to(element, None), _BOXES_OF_A_PLACE)
    return hashed(" ".join(["sum", *(name_of(box) or str(box.tag) for box in boxes)]))


def _sum_test(health: Health) -> Callable[[Element], bool]:
    """Return the ``is_new`` of a template's values."""
    return lambda element: _place_of_sum(element) not in unpack(health.profile.confirmed)


def _usual_values(health: Health) -> dict[str, Usual]:
    """Return a template's values, but for those that its checks show to be something else."""
    found = {}
    for name in health.result.fields if health.records else ():
        doubt, around = health.doubts.get((0, name)), health.result.around(name, [0]).get(0)
        if around and doubt in (None, CONTESTED):
            known, element = health.profile.fields[name], health.result.elements(name, [0])[0]
            # A new word in or beside a figure, in whichever language, may make it another thing.
            is_reworded = known.main_type == "money" and not (
                set(_WORD.findall(text_of(element))) <= set(_WORD.findall(" ".join(known.values)))
                and health.result.near(name, [0]) <= unpack(health.profile.confirmed)
            )
            is_sure = " ".join(around.path) in known.paths and not (doubt or is_reworded)
            found[name] = Usual(health.records[0][name], element, is_sure, _sum_test(health))
    return found


def _note_cards(site: Site, page: Page) -> None:
    """Remember how the cards are built on a page that has several, and no record."""
    layout, build = page.shared(Layout), page.shared(Families).build
    cards = {layout.card(link) for link in page.root.iter("a") if not layout.flags(link)}
    builds, known = {build(card) for card in cards if card is not None}, site.empty.cards
    new = {own for own in builds if all(similarity(own, other) < SAME_CARD for other in known)}
    if new and len(cards - {None}) > 1 and len(known) < _CARDS_KEPT:
        known |= new
        if any(template.schema for template in site.templates.values()):
            site.save_empty_pages()


class ListLabeller(BuiltInLabeller):
    """Serves ``list``. A template says which rows are the list, and the page alone reads them."""

    kind = "list"
    specs = (FieldSpec("title", "text"), FieldSpec("url", "url"), FieldSpec("price", "decimal"))
    needed = ["title"]
    many = True

    def alone(self, page: Page) -> Findings:
        return findings_of(page, self.kind)

    def sure_rows(self, site: Site, page: Page) -> Rows:
        records, choice = self.alone(page).records, page.shared(main_list)
        if not choice or choice.score < CONVINCING or len(records) < _SEVERAL_ROWS:
            return []
        rows = [
            {spec.name: own for spec in self.specs if (own := record.get(spec.name))}
            for record in records[:_MANY_ROWS]
        ]
        return rows if all("title" in row for row in rows) else []

    def elements(self, page: Page) -> list[Element]:
        return self.alone(page).elements[:1]

    def agrees(self, reading: Reading) -> bool | None:
        assert reading.health
        own, usual = self.alone(reading.page).elements, _usual_rows(reading.health)
        if _overlap(own, usual):
            return True
        return False if usual else None

    def is_open(self, site: Site, reading: Reading) -> bool:
        is_short = len(self.alone(reading.page).records) < _MANY_ROWS
        return is_short and not (reading.is_confirmed and self.agrees(reading))

    def findings(self, site: Site, reading: Reading) -> Findings:
        page, health, found = reading.page, reading.health, self.alone(reading.page)
        if not health or not reading.is_confirmed or is_rebuilt(health) or self.agrees(reading):
            return found
        usual, profile = _usual_rows(health), health.profile
        # A list that the template's pages had too, beside their main one, is no main list.
        known = unpack(profile.structure)
        was_there = all(structure_under(row) <= known for row in found.elements[:1])
        if self.sure_rows(site, page):
            is_short = len(found.records) * profile.pages <= profile.records
            if not (usual and was_there and is_short):
                return found
        if usual:
            return read_rows(page, page.shared(RowFinder).group_of(usual).rows)
        return Findings(why_none=_EMPTY_LIST) if was_there and found.records else found


def _usual_rows(health: Health) -> list[Element]:
    nodes = health.result.found.nodes
    return [node for row, node in enumerate(nodes) if row not in health.false_rows]


def _overlap(rows: list[Element], others: list[Element]) -> bool:
    """Tell whether two lists have a row in common, though one may take a wider box for it."""

    def with_ancestors(elements: list[Element]) -> Iterator[Element]:
        return (box for own in elements[:_MANY_ROWS] for box in (own, *own.iterancestors()))

    return not (
        set(rows).isdisjoint(with_ancestors(others))
        and set(others).isdisjoint(with_ancestors(rows))
    )
