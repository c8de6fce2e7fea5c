"""How a page presents its product: its description, pictures and breadcrumbs."""

import re

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.scene import Scene
from scrapy_extract.builtin.product.statements import OPENGRAPH
from scrapy_extract.builtin.titles import is_alike
from scrapy_extract.page.classes import class_words, names_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.furniture import is_trail
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.pictures import is_logo, picture_of
from scrapy_extract.page.views import to_text
from scrapy_extract.selectors.text import Element

_GALLERY_WORDS = frozenset({"gallery", "zoom", "photo", "image", "media", "picture"})
_GALLERY_LEVELS = 3
_SIZE = re.compile(r"[?&](?:width|height|w|h)=\d+|[_-]\d+x\d*(?=\.\w+(?:\?|$))")
_SHORTEST_DESCRIPTION, _LONGEST_CRUMB = 30, 150


def description(scene: Scene) -> str | None:
    """The head's description comes last, as many sites have one for all their pages."""
    own = [it.description or "" for it in scene.statements if it.source != OPENGRAPH]
    heads = (it.description for it in scene.statements if it.source == OPENGRAPH)
    fitting = (text for text in heads if text and _is_about_the_product(scene, text))
    return max(own, key=len, default="") or _shown_description(scene) or next(fitting, None)


def _shown_description(scene: Scene) -> str | None:
    layout = scene.layout
    for box in layout.root.iter("div", "section", "p"):
        if "descri" in names_of(box).lower() and layout.index.size(box) >= _SHORTEST_DESCRIPTION:
            holds_more = scene.heading is not None and layout.holds(box, scene.heading)
            if layout.position(box) >= scene.start and not holds_more and _is_own(scene, box):
                return to_text(box)
    return None


def _is_about_the_product(scene: Scene, text: str) -> bool:
    opening, near = text[:_SHORTEST_DESCRIPTION], scene.layout.nodes[scene.start : scene.end]
    names_it = (scene.name or "").casefold() in text.casefold()
    return names_it or any(opening in node.text for node in near)


def _is_own(scene: Scene, element: Element) -> bool:
    is_aside = scene.layout.flags(element, scene.heading) & Flags.ASIDE
    return not is_aside and not scene.is_foreign(element)


def images(scene: Scene) -> list[str]:
    layout = scene.layout
    own = [statement.images for statement in scene.statements]
    links = max(own, key=len, default=[]) or _shared_or_shown(scene)
    # One picture often comes in several sizes, the largest last.
    urls = filter(None, map(layout.absolute, links))
    return list({_SIZE.sub("", url): url for url in urls}.values())


def _shared_or_shown(scene: Scene) -> list[str]:
    """A picture for sharing that the page does not show is likely the site's own."""
    images = [it for it in scene.layout.root.iter("img") if _shows(scene, it)]
    named = [it for it in images if _is_named(scene, it)]
    shared = [url for url in scene.layout.metas.get("og:image", ()) if not is_logo(url)]
    shown = list(filter(None, map(picture_of, dict.fromkeys([*named, *images]))))
    stem = shared[0].rpartition("/")[2].partition(".")[0] if shared else ""
    return shared if shared and (not named or any(stem in url for url in shown)) else shown


def _is_named(scene: Scene, image: Element) -> bool:
    return bool(scene.name and (alt := image.get("alt")) and is_alike(alt, scene.name))


def _shows(scene: Scene, image: Element) -> bool:
    if not scene.start <= scene.layout.position(image) <= scene.end:
        return False
    words = class_words(image, _GALLERY_LEVELS)
    is_placed = "product" in words and not _GALLERY_WORDS.isdisjoint(words)
    return (is_placed or _is_named(scene, image)) and _is_own(scene, image)


def breadcrumbs(layout: Layout) -> list[str]:
    for trail in layout.entities("BreadcrumbList"):
        steps = stated.objects(trail.get("itemListElement"))
        steps.sort(key=lambda step: stated.number(step.get("position"), None) or 0)
        names = (stated.text([step.get("name"), *stated.nested(step, "item")]) for step in steps)
        found = list(filter(None, names))
        if found and len(set(found)) * 2 > len(found):
            return found
    box = next(filter(is_trail, layout.root.iter("nav", "ol", "ul", "div", "p")), None)
    nodes = [] if box is None else layout.nodes[slice(*layout.index.extents[box])]
    texts = (
        node.text.strip(" /›»>|\\→") for node in nodes if not layout.index.is_unseen(node.parent)
    )
    return list(filter(_is_crumb, texts))


def _is_crumb(text: str) -> bool:
    return (
        any(map(str.isalnum, text))
        and len(text) <= _LONGEST_CRUMB
        and not text.endswith(":")
        and "breadcrumb" not in text.lower()
    )
