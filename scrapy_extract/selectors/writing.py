"""Writing an element's tag and place as a selector."""

from tinycss2.serializer import serialize_identifier

from scrapy_extract.selectors.text import Element


def tag_of(element: Element) -> str:
    name = str(element.tag).rpartition("}")[2]
    return f"{element.prefix}:{name}" if element.prefix else name


def css_tag(element: Element) -> str:
    return str(serialize_identifier(tag_of(element)))


def place_of(element: Element) -> int | None:
    """Count an element's place among siblings of its tag, if it has any."""
    tag = str(element.tag)
    place = 1 + sum(1 for _ in element.itersiblings(tag, preceding=True))
    return place if place > 1 or next(element.itersiblings(tag), None) is not None else None


def position(element: Element) -> str:
    """Name an element by its place: the last resort."""
    place = place_of(element)
    return f"{css_tag(element)}:nth-of-type({place})" if place else css_tag(element)
