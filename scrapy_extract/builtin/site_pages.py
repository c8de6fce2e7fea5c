"""Telling the pages that any site has beside its content: to sign in, to register, to write in."""

from scrapy_extract.builtin.names import is_among
from scrapy_extract.builtin.region import Region
from scrapy_extract.page.classes import names_of
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.index import between, size_of
from scrapy_extract.page.layout import Layout
from scrapy_extract.selectors.text import Element

_LONGEST_MENU_ENTRY = 30
#: The bytes of prose that may introduce a form, and the texts between two of its fields.
_INTRODUCTION, _BETWEEN_FIELDS = 400, 6


def signs_of_a_site_page(region: Region, content: int | None) -> dict[str, float]:
    """Gather the signs, by the names in ``weights.SITE_PAGE``.

    ``content`` is the position of the first value that the page gives. A form after it is no sign.
    """
    form = opening_form(region.layout, region.heading)
    if form and content is not None and content < region.layout.position(form[0]):
        form = []
    return {
        "page_about_the_site": is_among("site_page", region.title, region.language),
        "linked_from_the_footer": _is_in_the_footer(region.layout),
        "opens_with_a_form": bool(form),
        "asks_for_a_password": asks_for_a_password(form),
    }


def opening_form(layout: Layout, heading: Element | None) -> list[Element]:
    """List the fields of a form that follows the heading, with at most a few lines between.

    A field by itself is a search, a quantity or a newsletter's, and makes no form.
    """
    start = 0 if heading is None else layout.index.extents[heading][1]
    runs: list[list[Element]] = []
    for field in layout.text_fields:
        position = layout.position(field)
        if position < start or layout.flags(field, heading) & Flags.NOT_CONTENT:
            continue
        if not runs or position - layout.position(runs[-1][-1]) > _BETWEEN_FIELDS:
            runs.append([])
        runs[-1].append(field)
    if not (form := next((run for run in runs if run[1:]), None)):
        return []
    before = between(layout.index.paragraphs, start, layout.position(form[0]))
    return form if size_of(own for own in before if own.is_prose) < _INTRODUCTION else []


def asks_for_a_password(form: list[Element]) -> bool:
    return any(field.get("type", "").lower() == "password" for field in form)


def _is_in_the_footer(layout: Layout) -> bool:
    """Tell whether the footer links to this page, as it does to the terms and the contacts."""
    ending = layout.page.url.rstrip("/").rpartition("/")[2]
    links = layout.root.iter("a") if ending else ()
    alike = {link for link in links if link.get("href", "").rstrip("/").endswith(ending)}
    for link in (own for own in alike if layout.is_own(own.get("href"))):
        around = (other for box in link.iterancestors() for other in box.iter("a"))
        neighbour = next((other for other in around if other is not link), link)
        # A choice of languages links to whichever page it is on, and to its translations.
        is_translated = neighbour in alike and bool(layout.target(neighbour))
        is_choice = is_translated or link.get("hreflang")
        is_entry = layout.index.size(link) <= _LONGEST_MENU_ENTRY and not is_choice
        if is_entry and layout.flags(link) & Flags.NOT_CONTENT:
            names = (f"{box.tag!s} {names_of(box)}".lower() for box in link.iterancestors())
            if any("footer" in own for own in names):
                return True
    return False
