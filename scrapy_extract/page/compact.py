"""The ``compact`` view: what a model needs of a page, in as few tokens as will hold it."""

import re
from typing import Any

from lxml import etree

from scrapy_extract.page import views
from scrapy_extract.page.brief import Brief
from scrapy_extract.page.flags import is_named_former
from scrapy_extract.page.furniture import clutter_in
from scrapy_extract.page.icons import name_icons
from scrapy_extract.page.links import References
from scrapy_extract.page.parse import storable
from scrapy_extract.page.pictures import picture_of
from scrapy_extract.page.spacing import part_values
from scrapy_extract.record import Origin, Reject
from scrapy_extract.selectors.text import Element, one_line, text_of

METADATA_HEADING = "The page's metadata:"

_EMPHASIS = ("b", "strong", "i", "em", "u", "font", "mark", "abbr")
#: A fragment with a number leads to a post or a comment.
_NO_TARGET = re.compile(r"\s*(?:#\D*$|javascript:|data:|$)", re.IGNORECASE)
_ICON = re.compile(r"\.(?:gif|svg)(?:$|\?)", re.IGNORECASE)
_EMPTY_LINE = re.compile(r"^(?:[ \t\xa0>*+#]|-(?!-))*$", re.MULTILINE)
_ELLIPSES = ("...", "…")
_LONGEST_TITLE = 200


class CompactView:
    def __init__(self, root: Element, origin: Origin) -> None:
        self._root = root
        self.references = References(origin.base_url)

    @property
    def title(self) -> str:
        titles = (*self._root.iterfind("head/title"), *self._root.iter("h1"))
        return next(filter(None, map(text_of, titles)), "")[:_LONGEST_TITLE]

    def text(self, metadata: dict[str, Any] | None, rejects: list[Reject]) -> str:
        root = views.without_scripts(self._root)
        etree.strip_elements(root, "title", with_tail=False)
        views.remove(root, clutter_in(root))
        names = [self.title, *map(text_of, root.iter("h1"))]
        shown = text_of(root)
        body = self._markdown(root, rejects)
        facts = Brief(self._root, shown, self.references, rejects)
        lines = facts.lines(metadata, names) if metadata else []
        brief = "\n".join([METADATA_HEADING, *lines]) if lines else ""
        return f"{brief}\n\n---\n\n{body}" if brief else body

    def _markdown(self, root: Element, rejects: list[Reject]) -> str:
        seen: set[str] = set()
        views.remove(root, [it for it in root.iter("img") if not self._shorten_image(it, seen)])
        for link in root.iter("a"):
            self._shorten_link(link)
        for moment in root.iter("time"):
            stamp = moment.get("datetime", "")
            if stamp and not re.search(r"\d{4}", text_of(moment)):
                moment.tail = storable(f" ({stamp}){moment.tail or ''}")
        name_icons(root)
        part_values(root)
        for element in root.iter(*_EMPHASIS):
            element.tag = "span"
        for price in list(filter(is_named_former, root.iterfind(".//*[@class]"))):
            price.set("style", "text-decoration: line-through")
        text = views.to_markdown(root, "", rejects)
        return re.sub(
            r"\n{3,}", "\n\n", _EMPTY_LINE.sub("", re.sub("(?<! ) +\n", "\n", text))
        ).strip()

    def _shorten_image(self, image: Element, seen: set[str]) -> bool:
        """Tell whether it is worth showing. An icon's words, such as "4 stars", may be."""
        source, words = picture_of(image), storable(one_line(image.get("alt", "")))
        image.attrib.clear()
        if not source or (_ICON.search(source) and not words):
            image.tag, image.text = "span", f" {words} "
            return bool(words)
        # A gallery's pictures mostly share their words.
        image.attrib.update(
            {"src": self.references.to(source), "alt": "" if words in seen else words}
        )
        is_new = not seen.issuperset((words, source))
        seen.update((words, source))
        return is_new

    def _shorten_link(self, link: Element) -> None:
        target, words = link.get("href", ""), link.get("title") or link.get("aria-label") or ""
        is_empty = not text_of(link) and link.find(".//img") is None
        if words and (is_empty or (not len(link) and text_of(link).endswith(_ELLIPSES))):
            link.text = storable(words)
        link.attrib.clear()
        if _NO_TARGET.match(target):
            link.tag, link.tail = "span", storable(f" {link.tail or ''}")
        elif target.startswith(("mailto:", "tel:")):
            link.set("href", storable(target))
        else:
            link.set("href", self.references.to(target, with_id=True))
