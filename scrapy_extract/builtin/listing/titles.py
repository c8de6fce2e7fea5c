"""Which of a list's columns holds the rows' titles."""

from itertools import islice
from statistics import fmean
from urllib.parse import unquote, urlsplit

from scrapy_extract.builtin.listing.cells import HEADINGS, Cell, Column, says_title
from scrapy_extract.builtin.listing.links import is_profile, link_of
from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, SURE, Candidate, Ranker, any_will_do
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.flags import is_for_screen_readers
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.rows import Row
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.lexicon import words_of
from scrapy_extract.values.types import TYPED_SORTS, value_type

_WEIGHTS = {
    "in_every_row": FAIR + HINT,
    "varied": FAIR,
    "heading": STRONG,
    "called_a_title": FAIR + HINT,
    "called_a_name": FAIR - HINT,
    "own_link": FAIR + HINT,
    "link_of_the_picture": FAIR + HINT,
    "spelt_in_its_link": FAIR + HINT,
    "long_enough": FAIR,
    "comes_early": HINT,
    "figures": -SURE,
    "recurring": -SURE,
    "sentences": -STRONG,
    "prose": -2 * SURE,
    "called_otherwise": -STRONG,
    "of_a_person": -SURE,
    "other_label": -STRONG,
    "has_parts": -FAIR,
    "only_spoken": -STRONG,
}
_RANKER: Ranker[str] = Ranker(_WEIGHTS, overlap=any_will_do)

_OTHER_WORDS = words_of(
    "author user username brand vendor category tag badge date company location"
)
_USUAL_LENGTH, _LONGEST = 25, 160
_ROWS_READ, _LEVELS = 30, 3


def titles_of(layout: Layout, cells: dict[Row, list[Cell]], columns: dict[str, Column]) -> Column:
    if not (name := _best(layout, columns, len(cells))):
        return {}
    titles = dict(usual := columns[name])
    tag = next(iter(usual.values())).element.tag
    # A title may have another class in some rows, such as those of pinned threads.
    others = {it for it, column in columns.items() if column.keys().isdisjoint(usual)}
    for row in cells.keys() - usual.keys():
        own = {it.name: {row: it} for it in cells[row] if it.name in others}
        if (other := _best(layout, own, 1)) and own[other][row].element.tag == tag:
            titles[row] = own[other][row]
    for row, cell in titles.items():
        titles[row] = next((it for it in cells[row] if _is_deeper(layout, it, cell)), cell)
    return titles


def _best(layout: Layout, columns: dict[str, Column], rows: int) -> str | None:
    def candidate(place: int, name: str) -> Candidate[str]:
        read = dict(islice(columns[name].items(), _ROWS_READ))
        cells = list(read.values())
        evidence = {"in_every_row": len(columns[name]) / rows, "comes_early": 2 / (2 + place)}
        return Candidate(
            name, evidence | _of_texts(cells) | _of_markup(layout, cells) | _of_links(layout, read)
        )

    return _RANKER.choose(candidate(place, name) for place, name in enumerate(columns)).value


def _of_texts(cells: list[Cell]) -> dict[str, float]:
    texts = [cell.text for cell in cells]
    variety, length = len(set(texts)) / len(texts), fmean(map(len, texts))
    return {
        "varied": variety,
        "long_enough": min(length / _USUAL_LENGTH, 1),
        "figures": fmean(value_type(text) in (*TYPED_SORTS, "url") for text in texts),
        "recurring": len(set(texts)) == 1 < len(texts) or max(1 - 2 * variety, 0),
        "prose": "\n" in "".join(texts) or min(max(length - _LONGEST, 0) / (2 * _LONGEST), 1),
    }


def _of_links(layout: Layout, column: Column) -> dict[str, float]:
    pictured, spelt = [], []
    for row, cell in column.items():
        link, words = link_of(layout, cell), words_of(cell.text)
        # A writer's picture and name lead to the same page too.
        link = "" if is_profile(link) else link
        around = (it for image in islice(row.iter("img"), 1) for it in image.iterancestors("a"))
        pictured.append(
            bool(link) and any(layout.absolute(it.get("href")) == link for it in around)
        )
        slug = words_of(unquote(urlsplit(link).path.rstrip("/").rpartition("/")[2]))
        spelt.append(len(words & slug) / (len(words | slug) or 1))
    return {"link_of_the_picture": fmean(pictured), "spelt_in_its_link": fmean(spelt)}


def _of_markup(layout: Layout, cells: list[Cell]) -> dict[str, float]:
    first = cells[0]
    outer = islice(up_to(first.element, None), 1, _LEVELS)
    boxes = [first.element, *(it for it in outer if layout.index.size(it) < 2 * len(first.text))]
    names = first.name if first.label else " ".join([first.name, *map(names_of, boxes)])
    is_named = "name" in words_of(names)
    is_called = says_title(names) or (is_named and bool(first.label))
    links = {link_of(layout, cell) for cell in cells} - {""}
    # The first folder of a link says what it leads to, as in "/company/".
    folders = {it for link in links for it in urlsplit(link).path.split("/")[1:2]} - {"category"}
    is_person = bool(links) and all(map(is_profile, links))
    has_blocks = any(True for _ in first.element.iter("div", "p", "br"))
    headings = (*boxes, *first.element.iter(*HEADINGS))
    return {
        "heading": any(it.tag in HEADINGS or it.get("role") == "heading" for it in headings),
        "called_a_title": is_called and _OTHER_WORDS.isdisjoint(words_of(names)),
        "called_a_name": is_named,
        "own_link": len(links) / len(cells),
        "of_a_person": is_person,
        "called_otherwise": any(
            not _OTHER_WORDS.isdisjoint(it) for it in (words_of(names), folders)
        ),
        "other_label": bool(first.label) and not (first.is_column or first.is_part or is_called),
        "sentences": not links and all(cell.text.endswith((".", "!", "。")) for cell in cells),
        "has_parts": first.is_column and first.end - first.start > 1 and has_blocks,
        "only_spoken": any(map(is_for_screen_readers, boxes)),
    }


def _is_deeper(layout: Layout, cell: Cell, other: Cell) -> bool:
    """In "owner / project" and "section / story", the title is the deeper link."""
    if cell is other or cell.element.getparent() is not other.element.getparent():
        return False
    outer = link_of(layout, other).rstrip("/")
    is_heading = any(True for _ in cell.element.iterancestors(*HEADINGS))
    return is_heading and bool(outer) and link_of(layout, cell).startswith(f"{outer}/")
