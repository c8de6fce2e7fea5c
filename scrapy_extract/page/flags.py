"""The one classification of a page's text: hidden, struck out, recommended or navigation.

Ask ``page.index.flags(element)``, which adds what the element inherits and what the style sheet
says. The functions here judge one element by its own markup.
"""

import re
from enum import Flag, auto
from functools import lru_cache
from itertools import islice

from lxml import etree

from scrapy_extract.page.classes import names_of
from scrapy_extract.selectors.text import Element, Skip, text_of
from scrapy_extract.selectors.tree import previous_of, up_to
from scrapy_extract.values.lexicon import Concept, says


class Flags(Flag):
    """What an element says of all the text in it. Each caller picks the flags that matter to it."""

    NONE = 0
    HIDDEN = auto()
    #: Hidden until a click opens it, as a tab is, or shown only where scripts are off.
    COLLAPSED = auto()
    #: Only for screen readers, which are told a struck-out price too.
    SPOKEN = auto()
    STRUCK = auto()
    #: A price whose class calls it the old one, next to the price to pay.
    FORMER = auto()
    RECOMMENDED = auto()
    #: Called recommendations, yet most of the page: its own list, or all that an empty page has.
    MOSTLY_RECOMMENDED = auto()
    COMMENTS = auto()
    #: A menu, footer, sidebar or dialog, by its tag or role.
    NAVIGATION = auto()
    #: The same by its class alone, which is less sure.
    NAMED_NAVIGATION = auto()

    UNSEEN = HIDDEN | COLLAPSED
    SURELY_ASIDE = NAVIGATION | RECOMMENDED | MOSTLY_RECOMMENDED
    ASIDE = NAVIGATION | NAMED_NAVIGATION | RECOMMENDED | COMMENTS
    NOT_CONTENT = ASIDE | UNSEEN | STRUCK


def _whole_words(pattern: str) -> re.Pattern[str]:
    """Match whole words of a class name, which may be parted by marks or by capitals."""
    edge = r"(?:(?<![A-Za-z])|(?![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    return re.compile(rf"{edge}(?i:{pattern}){edge}")


STRUCK_TAGS = frozenset({"s", "del", "strike"})
_STRIKING_CLASS = _whole_words(
    "(?:price|text)?(?:line-?through|strike(?:d|out|thr(?:ough|u))?|struck)(?:price|text)?"
)
_SPOKEN_CLASS = _whole_words(r"screen-?reader(?:s|text|only)?|sr-only|visually-?hidden|offscreen")
_PANEL_NAME = _whole_words(
    r"tabs?|tab(?:pane|panel|content)s?|accordions?|(?:collaps|expand|toggl)\w*"
)
_FOLLOWS_ITS_BUTTON = etree.XPath(
    "@hidden = 'until-found' or boolean("
    "preceding-sibling::*[1]/descendant-or-self::*[@aria-expanded or @aria-controls])"
)
_NAVIGATION_NAME = re.compile(
    r"(?:^|[\s_-])(?:(?:main|top|sub|site|global|left|side|mega)?(?:nav|navbar|navigation|menu|footer)s?"
    r"|cookies?|consent|gdpr|advert\w*|newsletter|social|sharing|skip|modal|popup|sidebar|masthead|dropdown|flyout)(?:$|[\s_\d-])",
    re.IGNORECASE,
)
#: "no-footer" and "has-sidebar" say what a box has, and "hover:line-through" what it may become.
_NOT_OF_THIS_BOX = re.compile(
    r"(?<![a-z])(?:no|has|with|without)[-_]\S+|(?<!\S)[\w-]+:\S+", re.IGNORECASE
)
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden", "u-hidden", "sortkey"})
#: A class that shows a hidden element on wider screens.
_SHOWING_CLASS = re.compile(r"(?:\S+:!?|d-\w+-)(?:block|flex|grid|inline|table)")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
#: Unlike "is-disabled", the class "disabled:opacity-50" only says how it would look.
_DISABLED_CLASS = re.compile(r"(?<![^\s_-])(?<!not-)disabled(?!\S)")
_NAVIGATION_TAGS = frozenset({"nav", "footer", "aside", "dialog"})
_NAVIGATION_ROLES = frozenset({"navigation", "contentinfo", "search", "menu", "menubar", "dialog"})
_HEADINGS = ("h2", "h3", "h4")
_LONGEST_NAME, _LONGEST_PRICE = 200, 40
#: The ancestors that may strike a text out.
_STRIKE_REACH = 4
#: The levels, and the neighbours on each, where the price beside a former one is looked for.
_PRICE_REACH = 2


def own_flags(element: Element, language: str | None, *, is_hidden: bool) -> Flags:
    """Classify an element, leaving out what it inherits."""
    if (tag := str(element.tag)) in ("html", "body"):
        return Flags.NONE
    names, role = names_of(element)[:_LONGEST_NAME], element.get("role")
    flags = _flags_by_name(tag, role, names, language)
    if flags is not Flags.NONE:
        if Flags.FORMER in flags and not is_named_former(element, language):
            flags &= ~Flags.FORMER
        if _is_footer_of_a_record(element):
            flags &= ~Flags.NAVIGATION
    if is_hidden:
        is_panel = _PANEL_NAME.search(f"{names} {role}") or _FOLLOWS_ITS_BUTTON(element)
        flags |= Flags.COLLAPSED if is_panel else Flags.HIDDEN
    if strikes_out(element):
        flags |= Flags.STRUCK
    if _follows_recommending_heading(element, language):
        flags |= Flags.RECOMMENDED
    return flags


@lru_cache(maxsize=8192)
def _flags_by_name(tag: str, role: str | None, names: str, language: str | None) -> Flags:
    is_named = role in ("complementary", "banner") or is_named_navigation(names)
    tests = {
        Flags.HIDDEN: tag == "template",
        Flags.COLLAPSED: tag == "noscript",
        Flags.SPOKEN: _is_spoken_class(names),
        Flags.FORMER: _is_called_former(names, language),
        Flags.RECOMMENDED: says(Concept.RELATED, names, language),
        Flags.COMMENTS: says(Concept.COMMENTS, names, language),
        Flags.NAVIGATION: tag in _NAVIGATION_TAGS or role in _NAVIGATION_ROLES,
        Flags.NAMED_NAVIGATION: is_named,
    }
    return Flags(sum(flag.value for flag, holds in tests.items() if holds))


def is_hidden_by_markup(element: Element) -> bool:
    """Tell whether an element's own attribute, style or class hides it."""
    if not element.keys():
        return False
    return element.get("hidden") is not None or _is_hiding(
        element.get("class", ""), element.get("style", "")
    )


@lru_cache(maxsize=8192)
def _is_hiding(classes: str, style: str) -> bool:
    names = classes.split()
    if _HIDING_STYLE.search(style):
        return True
    return not _HIDING_CLASSES.isdisjoint(names) and not any(map(_SHOWING_CLASS.match, names))


def strikes_out(element: Element) -> bool:
    """Tell whether an element draws a line through its text."""
    if element.tag in STRUCK_TAGS or "line-through" in element.get("style", "").lower():
        return True
    # On a box with a heading or a picture, the word is rather a product's tag or category.
    return (
        _is_striking_class(element.get("class"))
        and next(element.iterdescendants("h1", *_HEADINGS, "img"), None) is None
    )


@lru_cache(maxsize=8192)
def _is_striking_class(classes: str | None) -> bool:
    return bool(classes and _STRIKING_CLASS.search(_NOT_OF_THIS_BOX.sub("", classes)))


def is_struck(element: Element) -> bool:
    """Tell whether an element, or one near above it, strikes its text out."""
    return any(map(strikes_out, islice(up_to(element, None), _STRIKE_REACH + 1)))


def not_live(element: Element) -> Skip:
    """Return the test for what to skip in an element that holds struck-out text, if it does."""
    if not any(map(strikes_out, element.iterdescendants(etree.Element))):
        return None
    # A screen reader does not see the line, so pages tell it the old price in words.
    return lambda node: strikes_out(node) or is_for_screen_readers(node)


def is_for_screen_readers(element: Element) -> bool:
    return _is_spoken_class(element.get("class", ""))


@lru_cache(maxsize=8192)
def _is_spoken_class(classes: str) -> bool:
    return bool(_SPOKEN_CLASS.search(classes))


def is_disabled(control: Element) -> bool:
    """Tell whether a button or a link is marked as one that does nothing."""
    # The attribute does nothing on a link or a box, where frameworks write disabled="false".
    is_idle = control.tag not in ("button", "input") and control.get("disabled") == "false"
    boxes = () if is_idle else (control, *control.iterancestors("fieldset"))
    return (
        any(box.get("disabled") is not None for box in boxes)
        or control.get("aria-disabled") == "true"
        or bool(_DISABLED_CLASS.search(control.get("class", "")))
    )


def is_named_former(element: Element, language: str | None) -> bool:
    """Tell whether an element is called the old price, and the price to pay stands next to it."""
    if not _is_called_former(names_of(element), language) or not _is_price(element, language):
        return False
    return any(
        _is_price(other, language) and not _is_called_former(names_of(other), language)
        for box in islice(up_to(element, None), _PRICE_REACH)
        for preceding in (True, False)
        for other in islice(box.itersiblings("*", preceding=preceding), _PRICE_REACH)
    )


def _is_price(element: Element, language: str | None) -> bool:
    names = names_of(element)
    if not says(Concept.PRICE, names, language) or says(Concept.EXTRA, names, language):
        return False
    return len(text := text_of(element)) <= _LONGEST_PRICE and any(map(str.isdigit, text))


def _is_called_former(names: str, language: str | None) -> bool:
    # A "regular" price is as often the one to pay.
    return says(Concept.FORMER, names.replace("regular", ""), language)


def is_navigation(element: Element) -> bool:
    """Tell whether an element's tag or role says that it is no content."""
    return element.tag in _NAVIGATION_TAGS or element.get("role") in _NAVIGATION_ROLES


@lru_cache(maxsize=8192)
def is_named_navigation(names: str) -> bool:
    return bool(_NAVIGATION_NAME.search(_NOT_OF_THIS_BOX.sub("", names)))


def _is_footer_of_a_record(element: Element) -> bool:
    """Tell whether an element is the footer of an article or a row, with its author and tags."""
    return element.tag == "footer" and any(True for _ in element.iterancestors("article", "li"))


def _follows_recommending_heading(element: Element, language: str | None) -> bool:
    before = previous_of(element)
    if before is None or before.tag not in _HEADINGS:
        return False
    if not says(Concept.RELATED, words := text_of(before)[:_LONGEST_NAME], language):
        return False
    # A heading that the window's title begins with names the page's own subject.
    title = element.getroottree().findtext("head/title") or ""
    return not title.strip().casefold().startswith(words.casefold())
