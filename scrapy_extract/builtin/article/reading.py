"""The record of a page's article."""

import re
from functools import partial
from itertools import chain

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.article.authors import authors_of
from scrapy_extract.builtin.article.dates import dates_of
from scrapy_extract.builtin.article.kind import is_article
from scrapy_extract.builtin.article.story import Story
from scrapy_extract.builtin.findings import Findings
from scrapy_extract.page.flags import Flags
from scrapy_extract.page.layout import Layout
from scrapy_extract.page.page import Page
from scrapy_extract.page.pictures import is_logo, picture_of
from scrapy_extract.values.matching import letters_and_digits

FIELDS = "url title authors published modified description body image language".split()

_LANGUAGE_TAG = re.compile("[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*")
_LONGEST_BYLINE = 100


def find_article(page: Page, *, as_markdown: bool = False) -> Findings:
    findings = Findings()
    if page.kind != "html" or not (story := Story(page.shared(Layout))).title:
        return findings
    (published, modified), authors = dates_of(story), authors_of(story)
    is_dated = bool(published.best or modified.best)
    if not is_article(story, is_dated=is_dated, is_signed=bool(authors.best)):
        return findings
    names = list(findings.settled("authors", authors) or ())
    write = page.main.markdown if as_markdown else page.main.text
    record = {
        "url": page.url or None,
        "title": story.title,
        "authors": names,
        "published": findings.settled("published", published),
        "modified": findings.settled("modified", modified),
        "description": _description(story),
        "body": write(partial(_is_title_or_byline, story.title, names)) or None,
        "image": _image(story),
        "language": _language(story),
    }
    findings.records.append(record)
    return findings


def _is_title_or_byline(title: str, authors: list[str], paragraph: str) -> bool:
    is_line = len(paragraph) < _LONGEST_BYLINE and not paragraph.endswith(".")
    is_byline = is_line and any(name in paragraph for name in authors)
    return is_byline or letters_and_digits(paragraph) == letters_and_digits(title)


def _description(story: Story) -> str | None:
    own = (entity.get("description") for entity in story.entities)
    return stated.prose([*own, *map(story.layout.meta, ("og:description", "description"))])


def _image(story: Story) -> str | None:
    layout = story.layout
    own = (url for entity in story.entities for url in stated.addresses(entity.get("image")))
    said = chain([layout.meta("og:image")], own, [layout.meta("twitter:image")])
    inside = (
        it for it in layout.root.iter("img") if story.start <= layout.position(it) <= story.end
    )
    shown = (
        picture_of(it) for it in inside if not layout.flags(it, story.heading) & Flags.NOT_CONTENT
    )
    urls = map(layout.absolute, chain(said, shown))
    return next((url for url in urls if url and not is_logo(url)), None)


def _language(story: Story) -> str | None:
    written = [story.layout.language, *(entity.get("inLanguage") for entity in story.entities)]
    for tag in filter(_LANGUAGE_TAG.fullmatch, stated.texts(written)):
        first, *rest = re.split("[-_]", tag)
        return "-".join(
            [first.lower(), *(it.upper() if len(it) == 2 else it.title() for it in rest)]
        )
    return None
