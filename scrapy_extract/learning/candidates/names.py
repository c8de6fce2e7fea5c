"""Ways to name one element, each with a cost: how likely it is not to last."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from tinycss2.serializer import serialize_identifier, serialize_string_value

from scrapy_extract.selectors.text import Element
from scrapy_extract.selectors.xpath import xpath_literal
from scrapy_extract.values.matching import letters_and_digits

_STATE = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|active|selected|current|open|visible|hover|lazy\w*|loaded|alt\w*|new|featured|clearfix|hidden)(?:$|[-_])"
    r"|^(?:is|has|js|ng)-|alt(?:ernat\w+)?row",
    re.IGNORECASE,
)
_UTILITY = re.compile(
    r"[:\[/]|^(?:[mp][trblxyse]?|[wh]|d|col|row|text|font|bg|border|flex|grid|gap|items|justify|align|self|order|float|pull|rounded|shadow|leading"
    r"|tracking|space|max|min|overflow|position|z|u|fs|fw|fc|ta|ai|jc|fd)-|^(?:row|col|flex|grid|block|inline|relative|absolute|left|right|center"
    r"|bold|small|large|muted|container|wrapper|inner|clear|italic|underline|uppercase|truncate|group|[a-z]{1,2}\d*)$"
)
_MODULE = re.compile(r"^([A-Za-z][\w-]*?[a-z](?:__|--|___))[\w-]{5,8}$")
_MEANINGFUL = {
    "itemprop": 0.8,
    "property": 1.0,
    "data-testid": 1.2,
    "data-test": 1.2,
    "data-qa": 1.2,
    "data-cy": 1.2,
    "data-label": 1.0,
    "data-title": 1.6,
    "data-th": 1.0,
    "headers": 1.2,
    "itemtype": 1.5,
    "name": 1.6,
    "rel": 1.8,
    "role": 2.4,
}
_TELLING_TAGS = {
    "h1": 0.8,
    "title": 1.8,
    "article": 2.0,
    "ins": 2.0,
    "main": 2.0,
    "time": 2.0,
    "address": 2.0,
    "h2": 2.4,
    "h3": 2.4,
    "h4": 2.4,
}
_LAYOUT_ATTRIBUTES = (
    "align",
    "valign",
    "width",
    "colspan",
    "size",
    "target",
    "border",
    "cellpadding",
)

LABEL_TAGS = frozenset({"th", "dt", "label", "b", "strong", "h2", "h3", "h4", "h5", "h6", "legend"})


class Name(NamedTuple):
    cost: float
    css: str
    #: The same test as an XPath step.
    xpath: str


def words_of(text: str) -> set[str]:
    return {
        word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)
    }


@lru_cache(maxsize=8192)
def is_generated(token: str) -> bool:
    """Tell whether a class or id was made by a build tool or a database, and will change."""
    if re.match(r"(?:css|sc|jsx|svelte|emotion|astro|ember|yui)[-_\d]|_", token) or re.search(
        r"\d{3}|[-_]\d\d$|[a-z]{4}_\d$", token
    ):
        return True
    for part in re.split(r"[-_]+", token):
        switches = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", part))
        capitals = len(re.findall(r"[a-z][A-Z](?![a-z]{2})|[A-Z]{2}[a-z](?![a-z])", part))
        if len(part) >= 5 and (
            switches >= 2
            or capitals >= 2
            or (capitals and (switches or (len(part) <= 7 and not re.search("[a-z]{4}", part))))
        ):
            return True
    return False


def is_stable(token: str) -> bool:
    return not is_generated(token) and not _STATE.search(token)


def tag_of(element: Element) -> str:
    name = str(element.tag).rpartition("}")[2]
    return f"{element.prefix}:{name}" if element.prefix else name


def css_tag(element: Element) -> str:
    return str(serialize_identifier(tag_of(element)))


def names(element: Element, field: str = "", avoid: Iterable[str] = ()) -> list[Name]:
    """List an element's names, cheapest first. None holds one of the values in ``avoid``."""
    step = tag_of(element)
    tag = css_tag(element)
    wanted = words_of(field)
    found = [Name(_TELLING_TAGS.get(step, 2.0 if step.lower() in wanted else 3.0), tag, step)]

    def add(cost: float, token: str, css: str, test: str) -> None:
        plain = letters_and_digits(token)
        if not any(value in plain for value in avoid):
            found.append(Name(cost - 0.4 * bool(wanted & words_of(token)), css, f"{step}[{test}]"))

    if (ident := element.get("id", "").strip()) and " " not in ident:
        if not is_generated(ident):
            add(
                1.0 + bool(re.search(r"\d", ident)),
                ident,
                f"#{serialize_identifier(ident)}",
                f"@id={xpath_literal(ident)}",
            )
        elif (ending := re.search(r"[_-][A-Za-z]{4,}(?=(?:_\d+)?$)", ident)) and not is_generated(
            ending[0][1:]
        ):
            add(
                1.9,
                ending[0],
                f'{tag}[id*="{ending[0]}"]',
                f"contains(@id, {xpath_literal(ending[0])})",
            )
        elif opening := re.match(r"[A-Za-z_-]{4,}(?=\d+$)", ident):
            add(
                2.2,
                opening[0],
                f'{tag}[id^="{opening[0]}"]',
                f"starts-with(@id, {xpath_literal(opening[0])})",
            )
    for token in element.get("class", "").split()[:12]:
        if is_stable(token):
            cost = (
                2.9
                if _UTILITY.search(token)
                else 1.4 + 0.5 * bool(re.search(r"\d", token)) + len(token) / 500
            )
            add(
                cost,
                token,
                f"{tag}.{serialize_identifier(token)}",
                f"has-class({xpath_literal(token)})",
            )
        elif (module := _MODULE.match(token)) and not _STATE.search(token):
            add(
                1.9,
                module[1],
                f'{tag}[class*="{module[1]}"]',
                f"contains(@class, {xpath_literal(module[1])})",
            )
    for attribute, value in element.items():
        cost = _MEANINGFUL.get(attribute) or (3.4 if attribute in _LAYOUT_ATTRIBUTES else 0)
        if cost and 0 < len(value) < 60 and (cost > 3 or not re.search(r"\d{2}", value)):
            add(
                cost,
                value,
                f'{tag}[{attribute}="{serialize_string_value(value)}"]',
                f"@{attribute}={xpath_literal(value)}",
            )
        elif re.fullmatch(
            r"data-[a-z-]+|datetime|itemscope", attribute
        ) and not attribute.startswith("data-v-"):
            add(2.6, attribute, f"{tag}[{attribute}]", f"@{attribute}")
    for operator, part in _link_marks(element.get("href", "")):
        test = "starts-with" if operator == "^" else "contains"
        add(2.3, part, f'{tag}[href{operator}="{part}"]', f"{test}(@href, {xpath_literal(part)})")
    return sorted(found)


def _link_marks(href: str) -> list[tuple[str, str]]:
    """What links of one kind share: a scheme, a file type, a folder or a script's name."""
    if scheme := re.match("mailto:|tel:", href):
        return [("^", scheme[0])]
    path = re.sub(r"^(?:\w+:)?//[^/]*", "", href).partition("?")[0]
    marks = (
        re.findall(r"\.(?:pdf|docx?|zip|mp3|csv|xlsx?)$", path, re.IGNORECASE)
        + re.findall(r"(?=(/[A-Za-z_-]{1,20}/))", path)[:2]
    )
    if "?" in href:
        marks += re.findall(r"[A-Za-z_]{4,}(?:\.[a-z]+)?$", path)
    return [("*", mark) for mark in marks]


def position(element: Element) -> str:
    """Name an element by its place among siblings of its tag: the last resort."""
    place = 1 + sum(1 for _ in element.itersiblings(str(element.tag), preceding=True))
    tag = css_tag(element)
    return (
        tag
        if place == 1 and next(element.itersiblings(str(element.tag)), None) is None
        else f"{tag}:nth-of-type({place})"
    )
