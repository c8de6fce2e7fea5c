"""Where a page's running text begins."""

from collections import defaultdict

from scrapy_extract.selectors.text import Element, text_of
from scrapy_extract.selectors.tree import signature

#: Characters from which a text counts as a paragraph, and as a lead.
_PARAGRAPH, _LEAD = 50, 70


def opening_paragraph(root: Element) -> Element | None:
    """The first paragraph of the page's longest run of them."""
    runs: dict[object, dict[Element, int]] = defaultdict(dict)
    for paragraph in root.iter("p"):
        if (length := len(text_of(paragraph))) > _PARAGRAPH:
            # Some sites wrap each paragraph, so a run is known by its look and not by its parent.
            runs[signature(paragraph)[1:]][paragraph] = length
    longest = max(runs.values(), key=lambda run: sum(run.values()), default={})
    return next(iter(longest)) if len(longest) > 1 else None


def lead_of(root: Element) -> Element | None:
    """The first long text between the heading and the opening paragraph."""
    opening, is_after_heading = opening_paragraph(root), False
    for element in (
        root.iter("h1", "h2", "p", "div", "span", "strong") if opening is not None else ()
    ):
        if element is opening:
            break
        is_caption = next(element.iterancestors("figure", "h1"), None) is not None
        if is_after_heading and len((element.text or "").strip()) > _LEAD and not is_caption:
            return element
        is_after_heading |= element.tag == "h1"
    return None
