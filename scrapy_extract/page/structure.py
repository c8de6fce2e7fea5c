"""What a page is built of, whatever it says: its markup and the shape of its URL.

Profiles store these hashes, so how they are made must not change.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from urllib.parse import parse_qs, urlsplit
from zlib import crc32

from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.page import Page
from scrapy_extract.selectors.text import UNSEEN, Element, text_of
from scrapy_extract.selectors.tree import forward, signature
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, says
from scrapy_extract.values.types import TYPED_SORTS, value_type

#: Short hashes of tags, classes and labels.
Structure = frozenset[str]

#: The similarity from which two pages count as one template.
SAME_TEMPLATE = 0.55
#: The shape of URLs whose first folder varies, as a brand or a date does.
ANY_FOLDER = "*/"

_NOT_CONTENT = UNSEEN | {"head", "nav", "footer", "svg", "select"}
_HASH_LENGTH, _MOST_HASHES = 5, 3000
_SHORT_TEXT = 40
#: Characters from which a text counts as a paragraph.
_PARAGRAPH = 50
#: Characters below which a page's text may be no more than a heading and a notice.
_SHELL_TEXT = 200
_FRAME_ELEMENTS = 40
_MANY_FOLDERS = 3

BLOCK_PAGE = "it looks like a block page"
SCRIPT_PAGE = "it seems to be drawn by JavaScript"

_CHALLENGE = re.compile(r"captcha|challenge|turnstile|datadome|incapsula|perimeterx", re.IGNORECASE)
_MOST_CHARACTERS, _MOST_ELEMENTS, _FEW_LINES = 800, 400, 4
_ENOUGH_SIGNS = 2
#: The tags of elements whose end tag HTML does not let a page leave out.
_BOX_TAG = re.compile(
    r"<(/?)(?:div|[uo]l|table|main|section|article|script|style|title)[\s>]", re.IGNORECASE
)
_END_OF_PAGE = re.compile("</(?:body|html)", re.IGNORECASE)
#: A call for JavaScript, an empty box that a framework draws in, or a script that writes markup.
_AWAITS_SCRIPT = """
    //noscript[contains(translate(., 'JAVSCRIPT', 'javscript'), 'javascript')]
    | //*[self::main or self::app-root or @id='root' or @id='app' or starts-with(@id, '__')]
        [string-length(normalize-space()) < 20][not(.//h1 or .//h2)]
    | //body//script[contains(., 'document.write(') or contains(., '.innerHTML')]
"""


def structure_of(page: Page) -> Structure:
    """Hash a page's markup, leaving out the navigation that all of a site's templates share."""
    return page.shared(_structure)


def _structure(page: Page) -> Structure:
    if page.kind == "json":
        paths = (path for path, _ in leaves(page.view("json")))
        return frozenset(hashed(".".join(k for k in path if isinstance(k, str))) for path in paths)
    return frozenset().union(*set(page.shared(_content).values()))


def structure_under(top: Element) -> Structure:
    return frozenset().union(*_features_under(top).values())


def new_texts(page: Page, known: Structure, *, at_any_depth: bool = False) -> list[str]:
    """List the texts that stand in, or just under, markup that is not known."""
    new = {element for element, own in page.shared(_content).items() if not own <= known}
    boxes = [box for box in new if at_any_depth and box.tag not in ("html", "body", "main")]
    return [
        text.strip()
        for element in new.union(*new, forward(boxes, " "))
        if isinstance(element.tag, str) and element.tag not in UNSEEN
        for text in (element.text, *(child.tail for child in element))
        if text and not text.isspace()
    ]


def typed_structure(page: Page) -> Structure:
    """Hash where a page shows amounts, dates and codes. A notice in the usual markup has none."""
    return frozenset(
        hashed(f"{element.tag!s}.{element.get('class')}:{sort}")
        for element in page.shared(_content)
        if (text := element.text or "") and len(text) < _SHORT_TEXT and re.search(r"\d", text)
        if (sort := value_type(text)) in TYPED_SORTS
    )


def frame_of(page: Page) -> Structure:
    """Hash the header, navigation and footer, which a site has on all its own pages."""
    parts = page.root.iter("header", "nav", "footer", "aside") if page.kind == "html" else ()
    elements = (
        inner for part in parts for inner in part.iter("a", "img", "header", "nav", "footer")
    )
    return frozenset(
        hashed(f"{element.tag!s} {element.get('href')}")
        for element in islice(elements, _FRAME_ELEMENTS)
    )


def _content(page: Page) -> dict[Element, Structure]:
    return {} if page.kind == "json" else _features_under(page.root)


def _features_under(top: Element) -> dict[Element, Structure]:
    """Map the elements that may hold content to their features. This is the one walk of a page."""
    if top.tag in _NOT_CONTENT:
        return {}
    found, boxes = {top: features_of(top)}, [top]
    for box in boxes:
        box_tag = str(box.tag)
        for element in box:
            if isinstance(tag := element.tag, str) and tag not in _NOT_CONTENT:
                label = _label(tag, text) if (text := element.text) else ""
                found[element] = _features(
                    box_tag, tag, element.get("class"), element.get("id"), label
                )
                if len(element):
                    boxes.append(element)
    return found


def features_of(element: Element) -> Structure:
    """Hash an element's tag under its parent's, its classes, its id, and the label that it is."""
    parent, tag = element.getparent(), str(element.tag)
    parent_tag, label = None if parent is None else str(parent.tag), _label(tag, element.text or "")
    return _features(parent_tag, tag, element.get("class"), element.get("id"), label)


def _label(tag: str, text: str) -> str:
    is_label = len(text) < _SHORT_TEXT and (tag in ("th", "dt") or text.rstrip().endswith(":"))
    return text.strip() if is_label else ""


@lru_cache(maxsize=8192)
def _features(
    parent: str | None, tag: str, classes: str | None, ident: str | None, label: str
) -> Structure:
    # Generated classes count too: when they change, so has the site.
    names = [f"{parent}>{tag}", *(f"{tag}.{token}" for token in (classes or "").split())]
    names += [f"{tag}#{ident}"] if ident else []
    names += [f"label#{label}"] if label else []
    return frozenset(map(hashed, names))


@lru_cache(maxsize=1024)
def hashed(feature: str) -> str:
    """Hash a feature without its digits, which number records and do not name markup."""
    return short_hash(re.sub(r"\d+", "", feature))


def short_hash(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')) % 16**_HASH_LENGTH:0{_HASH_LENGTH}x}"


def pack(structure: Iterable[str]) -> str:
    return "".join(sorted(structure))


@lru_cache(maxsize=64)
def unpack(text: str) -> Structure:
    return frozenset(text[at : at + _HASH_LENGTH] for at in range(0, len(text), _HASH_LENGTH))


def similarity(one: Structure, other: Structure) -> float:
    return len(one & other) / (len(one | other) or 1)


def url_shape(url: str) -> str:
    """Reduce a URL to what pages of one kind share: its first folder, its depth, its script.

    >>> url_shape("https://shop.example/p/7/tea"), url_shape("https://shop.example/x.php?id=7")
    ('p/*/*', 'x.php?id')
    """
    parts = urlsplit(url)
    first, *rest = parts.path.strip("/").split("/")
    if rest:
        return "/".join([re.sub(r"\d+", "0", first), *("*" for _ in rest)])
    if keys := sorted(parse_qs(parts.query)) if "." in first or not first else ():
        return f"{first}?{'&'.join(keys)}"
    return "*" * bool(first)


def shape_among(url: str, known: Iterable[str]) -> str:
    """Return a URL's shape, or ANY_FOLDER once several like it differ in their first folder.

    >>> shape_among("https://shop.example/hay/7", ["muji/*", "ikea/*", "vitra/*"]) == ANY_FOLDER
    True
    """
    shape, known = url_shape(url), set(known)
    if shape in known:
        return shape
    alike = sum(other.count("/") == shape.count("/") > 0 for other in known)
    return ANY_FOLDER if alike >= _MANY_FOLDERS else shape


def site_of(url: str) -> str:
    return (urlsplit(url).hostname or "local").removeprefix("www.")


def may_lead_to(source: str, target: str) -> bool:
    """Tell whether a link may be followed. One to a file may be only from another file."""
    return urlsplit(target).scheme in ("http", "https", urlsplit(source).scheme)


def widened(packed: str, structure: Structure) -> str:
    """Add hashes to packed ones, unless those are too many already."""
    known = unpack(packed)
    return pack(known | structure) if len(known) < _MOST_HASHES else packed


def breaks_off(page: Page) -> bool:
    """Tell whether a page's markup ends with boxes still open, and without its own end."""
    if page.kind != "html" or _END_OF_PAGE.search(text := page.view("html")):
        return False
    slashes = _BOX_TAG.findall(text)
    return slashes.count("") > slashes.count("/")


def is_block_page(page: Page, usual_frame: str = "") -> bool:
    """Tell whether a page is nearly bare, shows no price, and has two further signs of a block.

    ``usual_frame`` is given for a page that lacks its records. Losing it is then sign enough.
    """
    page = page.whole
    if page.kind != "html" or page.root.xpath("count(//body//*)") > _MOST_ELEMENTS:
        return False
    lines = page.view("text").splitlines() if len(text_of(page.root)) < _MOST_CHARACTERS else None
    if lines is None or any(value_type(line) == "money" for line in lines):
        return False
    frame = frame_of(page)
    names = " ".join(
        page.root.xpath("//@class | //@id | //iframe/@src | //form/@action | //script/@src")
    )
    signs = [
        # The service that blocks may speak another language than the page declares.
        any(says(Concept.BLOCKED, line, ANY_LANGUAGE) for line in lines),
        bool(_CHALLENGE.search(names)),
        not frame and len(lines) <= _FEW_LINES,
    ]
    has_lost_frame = bool(usual_frame) and frame.isdisjoint(unpack(usual_frame))
    return has_lost_frame or sum(signs) >= _ENOUGH_SIGNS


def is_drawn_by_script(page: Page) -> bool:
    """Tell whether a page has scripts, hardly any text of its own, and a sign that more is due."""
    page = page.whole
    if page.kind != "html" or not page.root.xpath("//script[not(contains(@type, 'json'))]"):
        return False
    texts = (text for box in page.shared(_content) for text in (box.text, box.tail) if text)
    length = sum(len(text.strip()) for text in texts)
    return not length or (length < _SHELL_TEXT and bool(page.root.xpath(_AWAITS_SCRIPT)))


def opening_paragraph(root: Element) -> Element | None:
    """Return the first paragraph of the page's longest run of them."""
    runs: dict[object, dict[Element, int]] = defaultdict(dict)
    for paragraph in root.iter("p"):
        if (length := len(text_of(paragraph))) > _PARAGRAPH:
            # Some sites wrap each paragraph, so a run is known by its markup, not its parent.
            runs[signature(paragraph)[1:]][paragraph] = length
    longest = max(runs.values(), key=lambda run: sum(run.values()), default={})
    return next(iter(longest)) if len(longest) > 1 else None
