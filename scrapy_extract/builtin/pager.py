"""The link to a page's next page, in any language."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import urldefrag

from scrapy_extract.builtin import weights
from scrapy_extract.builtin.ranking import Candidate, Ranker, Verdict
from scrapy_extract.page.classes import names_around, names_of
from scrapy_extract.page.flags import Flags, is_disabled
from scrapy_extract.page.jsontext import Path, leaves
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page, PageSource
from scrapy_extract.page.structure import site_of
from scrapy_extract.record import as_list
from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import up_to
from scrapy_extract.values.addresses import PAGE_NUMBER, address_of, move_between, page_address
from scrapy_extract.values.lexicon import Concept, says, without

_RANKER: Ranker[str] = Ranker(weights.NEXT_PAGE, overlap=lambda a, b: move_between(a, b).pages == 0)

_PAGER = re.compile(r"pag(?:e[rs]|i|e[-_]?[nlb])|nav-links")
_WIDGET = re.compile(
    "carousel|slide|swiper|slick|gallery|calendar|datepicker|lightbox|filter|facet|swatch"
)
_CURRENT = re.compile(r"current|active|selected|(?<![a-z])(?:curr?|on|this\w*)(?![a-z])")
_DIGITS = re.compile(r"\d+")
_ARROW = re.compile("[>›→⟩❯▶►▸⇒➔➜〉]")
#: A double arrow may lead to the last page, and one after an unknown word anywhere.
_DOUBTFUL_ARROW = re.compile(rf"\D{{0,20}}(?:[»》≫]|{_ARROW.pattern})")
#: A page's number, or those of its rows, as in "21-40".
_NUMBER = re.compile(r"(?:\D{0,8} )?[\[(]?(\d{1,5})(?: ?[-–] ?\d{1,5})?[\]).,]?")
_LAST_NUMBER = re.compile(r"\D{0,15}(?:\d{1,5} ?[-–] ?)?(?<![.,])(\d{1,5})\W{0,4}")
_LABEL_KEYS = ("aria-label", "alt", "title")
_LONGEST_LABEL, _LEVELS = 40, 3
#: The attributes in which a script finds the address of more rows.
_SCRIPT_ADDRESS = re.compile(r"(?:data-)?hx-get|data-(?:[\w-]*(?:url|href|link)|next[\w-]*)")
_LOAD_MORE = re.compile(r"load[-_ ]?more|next[-_]?(?:page|url)", re.IGNORECASE)
#: A link in the header of that name, and its relations.
_HEADER_LINK = re.compile(
    r'<([^<>]*)>(?:[^<"]|"[^"]*")*?;\s*rel\s*=\s*("[^"]*"|[^\s;,]*)', re.IGNORECASE
)

#: A link's relation, by its name or by the address under which IANA registers it.
_NEXT_RELATION = re.compile(r"(?:^|\s|/relation/)next(?:\s|$)", re.IGNORECASE)
_ADDRESS_KEY = re.compile(r"(?:href|link|ur[il]|__next)$", re.IGNORECASE)
#: The optional parameters of a URI template, and a part that it cannot do without.
_OPTIONAL, _REQUIRED = re.compile(r"\{[?&][^{}]*\}"), re.compile(r"\{[+/]?\w+\}")


def next_page(page: PageSource) -> str | None:
    """Return the absolute URL of the next page of a list or a text, if it has one on its site.

    >>> next_page(Page('<b>1</b> <a href="?p=2">2</a>', "https://shop.example/teas"))
    'https://shop.example/teas?p=2'
    """
    page = Page.of(page).whole
    url = next_link(page).value
    return url if url and site_of(url) == site_of(page.url) else None


def next_link(page: Page) -> Verdict[str]:
    """Choose the next page's link. One that data or a header states may be on another site."""
    layout = page.shared(Layout)
    in_body = {"html": _in_markup, "xml": _in_feed, "json": _in_json}[page.kind]
    found = list(_in_header(layout)) or in_body(layout)
    return _RANKER.choose(it for it in found if it.value != urldefrag(page.url).url)


def is_loaded_by_script(page: Page, url: str) -> bool:
    """Tell whether an address is that of a control such as "Load more"."""
    return page.kind == "html" and any(url == own for own, _, _ in _controls(page.shared(Layout)))


def unfollowed_control(page: Page, rows: int) -> str | None:
    """Name the "Load more" that a visitor sees after a page's rows, if it is no link."""
    layout = page.shared(Layout)
    for control in layout.root.iter("a", "button") if page.kind == "html" and rows > 1 else ():
        if layout.index.size(control) > _LONGEST_LABEL or layout.target(control):
            continue
        text, names = text_of(control), names_around(control, _LEVELS).lower()
        is_more = says(Concept.LOAD_MORE, f"{text} | {names_of(control)}", layout.language)
        if not is_more or _WIDGET.search(names) or is_disabled(control):
            continue
        is_seen = not layout.flags(control) & (Flags.UNSEEN | Flags.NAVIGATION | Flags.COMMENTS)
        # Texts and filters have a "Show more" too, so as many boxes as rows must stand before it.
        runs = (Counter(box.tag for box in run) for run in _runs_before(layout, control))
        if is_seen and any(rows in run.values() for run in runs):
            return f"the control {text!r} has no address"
    return None


def _runs_before(layout: Layout, control: Element) -> Iterator[Iterable[Element]]:
    """Yield each run of sibling boxes that may end just before a control."""
    for box in islice(up_to(control, None), _LEVELS):
        yield (before := list(box.itersiblings("*", preceding=True)))
        for sibling in before:
            yield from sibling.iter("*")
            if layout.index.size(sibling) > _LONGEST_LABEL:
                return


def _in_header(layout: Layout) -> Iterator[Candidate[str]]:
    for link, relations in _HEADER_LINK.findall(layout.page.headers.get("Link", "")):
        if _is_next(relations.strip('"')):
            yield from _stated(layout, link, layout.page.url)


def _controls(layout: Layout) -> Iterator[tuple[str, Element, bool]]:
    """Yield each address that is kept for a script, its element, and whether it is called next."""
    for box in layout.root.iter("a", "button", "div", "span", "li", "ul", "nav", "section", "tr"):
        for name, link in box.items():
            is_address = _SCRIPT_ADDRESS.fullmatch(name) and re.search("[/?]", link)
            if is_address and (url := urldefrag(layout.absolute(link)).url):
                yield url, box, bool(_LOAD_MORE.search(f"{name} {names_of(box)}"))


def _in_markup(layout: Layout) -> Iterator[Candidate[str]]:
    links = []
    for link in layout.root.iter("a", "link", "area"):
        is_short = link.tag != "link" and layout.index.size(link) <= _LONGEST_LABEL
        said = _of_link(layout, link) if is_short or _is_next(link.get("rel")) else {}
        if said and (url := urldefrag(layout.absolute(link.get("href"))).url):
            links.append((url, link, said | _of_address(layout.page.url, url, link, said)))
    for url, box, is_named in _controls(layout):
        if is_named or layout.index.size(box) <= _LONGEST_LABEL:
            said = _of_link(layout, box, is_named=is_named)
            if said and (is_named or said["says_next"]):
                # A script often asks another path than the page's own.
                moves = _of_address(layout.page.url, url, box, said) | {"another_document": 0}
                links.append((url, box, said | moves))
    links = [link for link in links if site_of(link[0]) == site_of(layout.page.url)]
    numbers = ((url, it) for url, link, it in links if _NUMBER.fullmatch(text_of(link)))
    pager = {_form(url) for url, evidence in numbers if evidence["in_a_pager"]}
    # Where links that say nothing skip pages too, they count posts, as "?p=17" may.
    are_ids = any(it["number_is_an_id"] and it["skips_pages"] for _, _, it in links)
    for url, _, evidence in links:
        is_apart = not (evidence["in_a_pager"] or evidence["one_page_on"] or evidence["further_on"])
        evidence["unlike_the_pager"] = is_apart and bool(pager) and _form(url) not in pager
        evidence["number_is_an_id"] *= are_ids
        yield Candidate(url, evidence)


def _form(url: str) -> str:
    return _DIGITS.sub("", url)


def _is_next(relation: Any) -> bool:
    return any(_NEXT_RELATION.search(str(it)) for it in as_list(relation))


def _of_link(layout: Layout, link: Element, *, is_named: bool = False) -> dict[str, float]:
    """Return what a link's words and markup say, or nothing if it is no link of a pager."""
    text, language = text_of(link), layout.language
    inner = list(islice(link.iter("*"), _LEVELS))
    label = " ".join([text, *(box.get(key, "") for box in inner for key in _LABEL_KEYS)])
    outer = list(islice(up_to(link, None), _LEVELS + 1))
    names = " ".join(map(names_of, [*inner, *(box for box in outer[1:2] if len(box) == 1)])).lower()
    number = _NUMBER.fullmatch(text)
    evidence: dict[str, float] = {
        "declared": is_named or _is_next(link.get("rel")),
        "says_next": says((Concept.NEXT, Concept.LOAD_MORE), label, language),
        "says_older": says(Concept.OLDER, label, language),
        "called_next": is_named or bool(re.search("next|older|forward", names)),
        "arrow": bool(_ARROW.fullmatch(text)) or bool(_DOUBTFUL_ARROW.fullmatch(text)) * 3 / 4,
        "follows_the_current_number": bool(number and _follows(layout, link, int(number[1]) - 1)),
    }
    # For a number, or a blog's "previous entries", the address alone may be enough.
    is_worded = any(evidence.values()) or number or says(Concept.PREVIOUS, label, language)
    if not (is_worded or _only_counts(layout, link)) or any(map(is_disabled, outer[:2])):
        return {}
    # "Next day delivery" says more than "Next" or "Next 20 results".
    rest = text
    for concept in (Concept.LOAD_MORE, Concept.NEXT, Concept.PAGE):
        rest = without(concept, rest, language)
    around = " ".join(f"{names_of(box)} {box.get('aria-label', '')}" for box in outer).lower()
    is_last = says(Concept.LAST, f"{label} | {names}", language)
    return evidence | {
        "says_next": evidence["says_next"] / max(len(re.findall(r"[^\W\d_]+", rest)), 1),
        "says_last": is_last and not evidence["says_next"],
        "number_is_an_id": not is_worded,
        "in_a_pager": bool(_PAGER.search(around)),
        "in_a_widget": bool(_WIDGET.search(around)),
    }


def _only_counts(layout: Layout, link: Element) -> bool:
    """Tell whether a link is this page's address with another page's number, and no more."""
    if not PAGE_NUMBER.search(href := link.get("href", "").lower()):
        return False
    own, other = (
        address_of(PAGE_NUMBER.sub("", it.lower()))
        for it in (layout.page.url, layout.absolute(href))
    )
    return (own.path, own.query) == (other.path, other.query)


def _of_address(own: str, url: str, link: Element, said: dict[str, float]) -> dict[str, float]:
    move = move_between(own, url)
    pages = 1 if said["follows_the_current_number"] else move.pages or 0
    is_onward = move.is_onward and move.pages is None
    has_words = bool(text := text_of(link)) and not _NUMBER.fullmatch(text)
    # A thread in a forum's list has a pager of its own, and a count may follow a number.
    is_worded = said["declared"] or said["says_next"] or said["called_next"]
    is_sure = said["declared"] or said["says_older"] or (said["says_next"] and said["in_a_pager"])
    return {
        "one_page_on": move.pages == 1,
        "further_on": is_onward and (has_words or said["called_next"]),
        "on_the_same_path": move.keeps_path,
        # The last page may be the next one.
        "says_last": said["says_last"] and move.pages != 1,
        "goes_back": pages < 0 and not (move.counts_down and is_sure),
        "skips_pages": pages > 1,
        "another_document": not (move.keeps_path or is_onward or (is_worded and pages)),
        "of_comments": _names_comments(url) and not _names_comments(own),
    }


def _names_comments(url: str) -> bool:
    _, path, query, _ = address_of(url.lower())
    return any("comment" in name for name in (path, *dict(query)))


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
    is_linked = any(it.tag == "a" and _leads_away(layout, it) for it in own)
    return len(own) < len(boxes) and (bool(_CURRENT.search(marks)) or not is_linked)


def _leads_away(layout: Layout, link: Element) -> bool:
    if (href := link.get("href", "#")).startswith("#"):
        return False
    own, other = page_address(layout.page.url), page_address(layout.absolute(href))
    return own not in (other, other._replace(path=other.path.removesuffix("/1")))


def _in_feed(layout: Layout) -> Iterator[Candidate[str]]:
    """Yield the next link of a feed itself, and none of its entries'."""
    for link in layout.root.iter("{*}link"):
        if _is_next(link.get("rel")) and not list(link.iterancestors("{*}entry", "{*}item")):
            yield from _stated(layout, link.get("href"), link.base)


def _in_json(layout: Layout) -> Iterator[Candidate[str]]:
    """Yield the address under a key such as "next", or in a link whose relation is that."""
    values = dict(leaves(layout.page.view("json")))
    base = values.get(("@odata.context",))
    for path, value in values.items():
        if isinstance(value, str) and path and _is_next_link(path, values):
            # A bare word is a cursor, unless its key calls it an address.
            is_relative = _ADDRESS_KEY.search(str(path[-1])) and re.search(r"[/?]", value)
            if is_relative or re.match(r"https?://|[/?]", value):
                yield from _stated(layout, _OPTIONAL.sub("", value), base)


def _is_next_link(path: Path, values: dict[Path, Any]) -> bool:
    link = path[:-1]
    method = str(values.get((*link, "method"), "GET"))
    # A link may be one of a list, while what stands in any other list belongs to a record.
    keys = link[:-1] if link and isinstance(link[-1], int) else link
    if not all(isinstance(key, str) for key in keys) or method.upper() != "GET":
        return False
    relations = [values.get((*link, *key)) for key in (("rel",), ("rel", 0), ("relation",))]
    return _is_next(relations) or "next" in str(path if keys == link else keys).lower()


def _stated(layout: Layout, link: str | None, base: Any) -> Iterator[Candidate[str]]:
    """Yield a link that the data calls the next, resolved against the base that it states."""
    if link and not _REQUIRED.search(link) and (url := layout.absolute(link, base)):
        yield Candidate(url, {"declared": 1, "says_next": 1})
