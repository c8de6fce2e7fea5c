"""The link to a page's next page, in any language."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urldefrag, urlsplit

from w3lib.url import canonicalize_url

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.ranking import Candidate, Ranker, Verdict
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.page.structure import may_lead_to, site_of
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.convert import Conversion
from scrapy_extract.values.lexicon import Concept, says, without

_RANKER: Ranker[str] = Ranker(weights.NEXT_PAGE, overlap=lambda a, b: move_between(a, b).pages == 0)

_PAGER = re.compile(r"pag(?:e[rs]|i|e[-_]?[nlb])|nav-links")
_WIDGET = re.compile(
    "carousel|slide|swiper|slick|gallery|calendar|datepicker|lightbox|filter|facet|swatch"
)
_CURRENT = re.compile(r"current|active|selected|(?<![a-z])(?:curr?|on|this\w*)(?![a-z])")
_ARROW = re.compile("[>›→⟩❯▶►▸⇒➔➜〉]")
#: A double arrow may lead to the last page, and one after an unknown word anywhere.
_DOUBTFUL_ARROW = re.compile(rf"\D{{0,20}}(?:[»》≫]|{_ARROW.pattern})")
#: A page's number, or those of its rows, as in "21-40".
_NUMBER = re.compile(r"(?:\D{0,8} )?[\[(]?(\d{1,5})(?: ?[-–] ?\d{1,5})?[\]).,]?")
_LAST_NUMBER = re.compile(r"\D{0,15}(?:\d{1,5} ?[-–] ?)?(?<![.,])(\d{1,5})\W{0,4}")
_LABEL_KEYS = ("aria-label", "alt", "title")
_LONGEST_LABEL, _LEVELS = 40, 3

_PAGE_WORD = r"(?:[a-z_]{0,20}pag(?:e|ed|ina|ing)?(?:_?(?:n|no|num|number|index))?|p|pg|pn|seite)"
_PAGE_KEY = re.compile(rf"{_PAGE_WORD}(?:_\d)?")
_PAGE_IN_PATH = re.compile(rf"(?<![a-z]){_PAGE_WORD}[-_/=,]?([0-9]{{1,5}})(?![0-9])")
_OFFSET_KEY = re.compile(r"\w{0,20}(?:offset|start|skip)\w*|from|first")
_COUNT = re.compile("[0-9]{1,8}")
#: Letters that may come with an added number, as in "/list-pp2", and the least that is an id.
_ADDED_LETTERS, _SMALLEST_ID = 4, 1000


def next_page(page: PageSource) -> str | None:
    """Return the absolute URL of the next page of a list or a text, if it has one on its site.

    >>> next_page(Page('<b>1</b> <a href="?p=2">2</a>', "https://shop.example/teas"))
    'https://shop.example/teas?p=2'
    """
    return next_link(Page.of(page).whole).value


def next_link(page: Page) -> Verdict[str]:
    found = _in_markup(page.shared(Layout)) if page.kind == "html" else _in_data(page)
    own, site = urldefrag(page.url).url, site_of(page.url)
    others = (link for link in found if link.value != own and may_lead_to(own, link.value))
    return _RANKER.choose(link for link in others if site_of(link.value) == site)


def _in_markup(layout: Layout) -> Iterator[Candidate[str]]:
    for link in layout.root.iter("a", "link", "area"):
        is_short = link.tag != "link" and layout.index.size(link) <= _LONGEST_LABEL
        evidence = _of_link(layout, link) if is_short or _is_declared(link) else {}
        if evidence and (url := urldefrag(layout.absolute(link.get("href"))).url):
            yield Candidate(url, evidence | _of_address(layout.page.url, url, link, evidence))


def _is_declared(link: Element) -> bool:
    return "next" in link.get("rel", "").lower().split()


def _of_link(layout: Layout, link: Element) -> dict[str, float]:
    """Return what a link's words and markup say, or nothing if it is no link of a pager."""
    text, language = text_of(link), layout.language
    inner = list(islice(link.iter("*"), _LEVELS))
    label = " ".join([text, *(box.get(key, "") for box in inner for key in _LABEL_KEYS)])
    outer = list(islice(up_to(link, None), _LEVELS + 1))
    names = " ".join(map(names_of, [*inner, *(box for box in outer[1:2] if len(box) == 1)])).lower()
    number = _NUMBER.fullmatch(text)
    evidence: dict[str, float] = {
        "declared": _is_declared(link),
        "says_next": says(Concept.NEXT, label, language),
        "says_older": says(Concept.OLDER, label, language),
        "called_next": bool(re.search("next|older|forward", names)),
        "arrow": bool(_ARROW.fullmatch(text)) or bool(_DOUBTFUL_ARROW.fullmatch(text)) * 3 / 4,
        "follows_the_current_number": bool(number and _follows(layout, link, int(number[1]) - 1)),
    }
    # For a number, or a blog's "previous entries", the address alone may be enough.
    if not (any(evidence.values()) or number or says(Concept.PREVIOUS, label, language)):
        return {}
    # "Next day delivery" says more than "Next" or "Next 20 results".
    rest = without(Concept.PAGE, without(Concept.NEXT, text, language), language)
    around = " ".join(f"{names_of(box)} {box.get('aria-label', '')}" for box in outer).lower()
    is_last = says(Concept.LAST, f"{label} | {names}", language)
    return evidence | {
        "says_next": evidence["says_next"] / max(len(re.findall(r"[^\W\d_]+", rest)), 1),
        "says_last": is_last and not evidence["says_next"],
        "in_a_pager": bool(_PAGER.search(around)),
        "in_a_widget": bool(_WIDGET.search(around)),
    }


def _of_address(own: str, url: str, link: Element, said: dict[str, float]) -> dict[str, float]:
    move = move_between(own, url)
    pages = 1 if said["follows_the_current_number"] else move.pages or 0
    is_onward = move.is_onward and move.pages is None
    has_words = bool(text := text_of(link)) and not _NUMBER.fullmatch(text)
    # A thread in a forum's list has a pager of its own, and a count may follow a number.
    is_worded = said["declared"] or said["says_next"] or said["called_next"]
    return {
        "one_page_on": move.pages == 1,
        "further_on": is_onward and (has_words or said["called_next"]),
        "on_the_same_path": move.keeps_path,
        # The last page may be the next one.
        "says_last": said["says_last"] and move.pages != 1,
        "goes_back": pages < 0,
        "skips_pages": pages > 1,
        "another_document": not (move.keeps_path or is_onward or (is_worded and pages)),
        "of_comments": "comment" in url.lower() and "comment" not in own.lower(),
    }


def _follows(layout: Layout, link: Element, current: int) -> bool:
    """Tell whether the current page's number stands before a link, unlinked or marked."""
    position = layout.position(link)
    earlier = reversed(layout.nodes[max(position - _LEVELS, 0) : position])
    node = next((it for it in earlier if re.search(r"\d", it.text)), None)
    if not node or not (found := _LAST_NUMBER.fullmatch(node.text)) or int(found[1]) != current:
        return False
    # Sizes count on too, but a page past the first has something in its address to say so.
    is_numbered = re.search(r"[\d?]", layout.page.url.partition("//")[2].partition("/")[2])
    if current > 1 and not is_numbered and not re.search("[-–]", node.text):
        return False
    boxes = list(islice(up_to(node.parent, None), _LEVELS + 1))
    own = [it for it in boxes if not layout.holds(it, link)]
    marks = " ".join(f"{it.get('class', '')} {' '.join(it.keys())}" for it in own).lower()
    is_linked = any(it.tag == "a" and not it.get("href", "#").startswith("#") for it in own)
    return len(own) < len(boxes) and (bool(_CURRENT.search(marks)) or not is_linked)


def _in_data(page: Page) -> Iterator[Candidate[str]]:
    """Yield the address that an API gives under a key such as "next", or a feed in a link."""
    links: list[object]
    if page.kind == "xml":
        links = [it.get("href") for it in page.root.iter("{*}link") if _is_declared(it)]
    else:
        links = [
            value
            for path, value in leaves(page.view("json"))
            if all(isinstance(key, str) for key in path)
            and "next" in str(path).lower()
            and re.match(r"https?://|[/?]", str(value))
        ]
    for url in filter(None, Conversion("url").apply(links, page.origin, "next", [])):
        yield Candidate(url, {"declared": 1, "says_next": 1})


class Move(NamedTuple):
    #: The pages that it moves on by, if the addresses count pages.
    pages: int | None
    #: Whether it adds a number or raises one, as an offset would.
    is_onward: bool
    #: Whether the path is the same, but for a page's number.
    keeps_path: bool


class _Address:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url.lower())
        self.path = unquote(parts.path).rstrip("/")
        counts = {key: int(it) for key, it in parse_qsl(parts.query) if _COUNT.fullmatch(it)}
        pages = [count for key, count in counts.items() if _PAGE_KEY.fullmatch(key)]
        pages += map(int, reversed(_PAGE_IN_PATH.findall(self.path)))
        self.page = next(iter(pages), None)
        self.offset = sum(count for key, count in counts.items() if _OFFSET_KEY.fullmatch(key))
        self.list_path = re.sub(
            r"/?(?:index)?(?:\.\w+)?$", "", _PAGE_IN_PATH.sub("", self.path).rstrip("/-_")
        )
        self.numbers = list(map(int, _COUNT.findall(self.path)))
        self.stem = re.sub(r"[\d\W_]+|index|html?$", "", self.path)


_address = lru_cache(maxsize=16)(_Address)


def move_between(source: str, target: str) -> Move:
    """
    >>> move_between("https://shop.example/teas/page/2/", "https://shop.example/teas/page/3/").pages
    1
    """
    old, new = _address(source), _Address(target)
    keeps_path = old.list_path.rstrip("/-_") == new.list_path.rstrip("/-_")
    if new.page is not None and old.page is not None:
        return Move(new.page - old.page, False, keeps_path)
    if new.page is not None:
        # A first page has no number. Where pages count from 0, the second is 1.
        return Move(new.page - 1 or None, True, keeps_path)
    if (old.page or 0) > 1 or new.offset < old.offset:
        return Move(-1, False, keeps_path)
    return Move(None, new.offset > old.offset or _counts_on(old, new), keeps_path)


def plain_address(url: str) -> str:
    """Return one form for all the addresses of a page.

    >>> plain_address("https://shop.example/teas/page/1/?sort=new&page=1#top")
    'https://shop.example/teas?sort=new'
    """
    parts = urlsplit(canonicalize_url(url))
    pairs = (it.partition("=") for it in parts.query.split("&"))
    query = ["".join(it) for it in pairs if it[2] != "1" or not _PAGE_KEY.fullmatch(it[0])]
    path = parts.path.rstrip("/").removesuffix("/page/1")
    return parts._replace(path=path, query="&".join(query)).geturl()


def _counts_on(old: _Address, new: _Address) -> bool:
    """Tell whether a path gains numbers, or has one small number raised."""
    if len(new.numbers) > len(old.numbers):
        return new.stem.startswith(old.stem) and len(new.stem) <= len(old.stem) + _ADDED_LETTERS
    if new.stem != old.stem or len(new.numbers) != len(old.numbers):
        return False
    changes = [(a, b) for a, b in zip(old.numbers, new.numbers, strict=True) if a != b]
    return len(changes) == 1 and changes[0][0] < changes[0][1] < _SMALLEST_ID
