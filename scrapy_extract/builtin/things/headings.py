"""The readers of a thing's title and of its description."""

import re

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.beside import LABEL_MARKS
from scrapy_extract.builtin.fields import Description, Title
from scrapy_extract.builtin.names import LOOSE, Name, is_among
from scrapy_extract.builtin.ranking import Doubt, Verdict
from scrapy_extract.builtin.region import Region
from scrapy_extract.builtin.site_pages import signs_of_a_site_page
from scrapy_extract.builtin.things.facts import Facts
from scrapy_extract.builtin.things.named import matches_in
from scrapy_extract.builtin.things.subjects import first_value, is_a_firm, is_about_the_site
from scrapy_extract.builtin.titles import site_names, window_title
from scrapy_extract.page.flags import Flags
from scrapy_extract.selectors.text import text_of
from scrapy_extract.values.lexicon import Concept, is_just
from scrapy_extract.values.matching import letters_and_digits

#: What a heading adds to the title in a tag of its own: a year, or an edition.
_ANNOTATION = re.compile(r"(?<=.) (?:\( ?\d{4} ?\)|\[[^\[\]]+\])$")
_HOST = re.compile(r"[\w.-]+\.[a-z]+")
_SHORTEST_SUMMARY = 30
_A_FACT = re.compile(r"(?m)^[^:\n]{1,30}: .{1,30}$")


class Heading(Title):
    """The page's title, or else the one that it labels so, if the window's title has that."""

    def __init__(self, name: Name) -> None:
        self._name = name

    def read(self, region: Region) -> Verdict[str]:
        layout, heading, name = region.layout, region.heading, self._name
        window = window_title(layout)
        is_doubtful = heading is None or region.title not in window
        may_be_labelled = is_doubtful or name.labels or name.meaning == "model"
        for fact in region.shared(Facts).named(name) if may_be_labelled else ():
            text, element = fact.value.lines[0], fact.value.element
            is_told = name.is_told(fact.label, region.language)
            # A "model" takes the heading only where no label names it.
            is_own = name.meaning == "model" and fact.tie == "labelled"
            is_better = is_own or (
                is_doubtful and text in window and not _is_the_site(region, text)
            )
            if is_told or (is_better and name.fit(fact.label, region.language) > LOOSE):
                return Verdict.of(text, element)
        if is_a_firm(region) and (verdict := _name_of_the_firm(region)):
            return verdict
        if is_about_the_site(region):
            return Verdict(doubt=Doubt("the heading names only a part of the site", region.title))
        if heading is None:
            # A window's title has words for search engines, which no rule can cut off.
            is_unsure = not region.entities and re.search(" [-–|:] ", region.title)
            doubt = Doubt("only the window's title has it, among other words", region.title)
            return Verdict(doubt=doubt) if is_unsure else super().read(region)
        if others := _headings_below_a_banner(region):
            reason = "the heading may be the site's name, as another stands above the values"
            return Verdict(doubt=Doubt(reason, [region.title, *others]))
        # A post may have another title than the recipe in it, whose own heading the metadata names.
        names = set(stated.texts(stated.values(region.entities, "name"))) - {region.title}
        own = (it for it in layout.root.iter("h2", "h3") if names and text_of(it) in names)
        if (card := next(own, None)) is not None and not layout.flags(card):
            return Verdict.of(text_of(card), card)
        # A heading may go on with another field, as in "Emma by Jane Austen".
        first, end = layout.index.extents[heading]
        owners = region.shared(matches_in).owners
        cut = next((at for at in range(first + 1, end) if at in owners), None)
        if cut and (start := region.title.find(layout.nodes[cut].text)) > 0:
            words = region.title[:start].rstrip(LABEL_MARKS + "(").split()
            has_by = any(is_just(Concept.AUTHOR, it, region.language) for it in words[-1:])
            return Verdict.of(" ".join(words[:-1] if has_by else words) or region.title, heading)
        if end - first > 1:
            return Verdict.of(_ANNOTATION.sub("", region.title), heading)
        return super().read(region)


def _is_the_site(region: Region, text: str) -> bool:
    return letters_and_digits(text) in region.page.shared(site_names)


def _headings_below_a_banner(region: Region) -> list[str]:
    """List the headings that may be the title, where the first is all of the window's title."""
    layout, heading = region.layout, region.heading
    if region.entities or layout.is_home or region.title != window_title(layout):
        return []
    if heading is None or (end := first_value(region)) is None:
        return []
    links = (*heading.iter("a"), *heading.iterancestors("a"))
    leads_home = any(layout.address(link) == layout.absolute("/") for link in links)
    below = layout.root.iter(*(("h1", "h2", "h3") if leads_home else ("h1",)))
    texts = (text_of(it) for it in below if layout.position(heading) < layout.position(it) < end)
    # A heading such as "Description" is a section's.
    return [text for text in texts if text != region.title and not Name(text).meaning]


def _name_of_the_firm(region: Region) -> Verdict[str] | None:
    """Name a firm whose heading may be a slogan or a "Write to us", as on its own site."""
    layout, title = region.layout, region.title
    if name := stated.text(stated.values(region.entities, "name")):
        return None if letters_and_digits(title) == letters_and_digits(name) else Verdict.of(name)
    signs = signs_of_a_site_page(region, first_value(region))
    is_its_own = layout.is_home or signs["page_about_the_site"] or signs["linked_from_the_footer"]
    if _is_the_site(region, title) or not (is_its_own or signs["opens_with_a_form"]):
        return None
    # A directory's entry may open with a form too, and its site has another name.
    if is_its_own and (name := layout.meta("og:site_name")) and not _HOST.fullmatch(name):
        return Verdict.of(name)
    return Verdict(doubt=Doubt("nothing shows that the heading is the firm's name", title))


class Summary(Description):
    """A description, from no box but one that is called the subject's own."""

    def __init__(self, name: Name) -> None:
        self._name = name

    def _is_about_the_subject(self, region: Region, text: str) -> bool:
        """A text for search engines may be a "description", but is no "plot" or "abstract"."""
        word = self._name.stem.rpartition(" ")[2]
        if word != "description" and is_among("description", word, "en"):
            return self._is_shown(region, text) and len(text.encode()) > _SHORTEST_SUMMARY
        return super()._is_about_the_subject(region, text)

    def _shown(self, region: Region) -> str | None:
        for fact in region.shared(Facts).named(self._name):
            is_own = fact.tie == "called_so" and self._name.fit(fact.label, "en") > LOOSE
            has_heading = self._name.fit(fact.value.lines[0], region.language) > LOOSE
            text = "\n".join(fact.value.lines[has_heading:])
            # A box that is called "summary" may hold only labels and short values.
            is_prose = len(_A_FACT.sub("", text).strip()) > _SHORTEST_SUMMARY
            if is_own and is_prose and region.follows_title(fact.value.position):
                return None if region.flags(fact.value.boxes[0]) & Flags.NOT_CONTENT else text
        return None
