"""A product's SKU, barcode and brand."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from urllib.parse import unquote, urlsplit

from lxml import etree
from stdnum import ean, isbn

from scrapy_extract.builtin import stated
from scrapy_extract.builtin.product.scene import PLACE_WEIGHTS, Scene
from scrapy_extract.builtin.product.statements import SOURCES, Statement
from scrapy_extract.builtin.ranking import FAIR, HINT, STRONG, Candidate, Ranker, Verdict
from scrapy_extract.builtin.titles import site_names
from scrapy_extract.page.classes import names_of
from scrapy_extract.values.lexicon import Concept, is_just, says
from scrapy_extract.values.matching import letters_and_digits

_WEIGHTS = {
    **PLACE_WEIGHTS,
    **dict.fromkeys(SOURCES, STRONG + HINT),
    "labelled": STRONG + HINT,
    "called_so": FAIR + HINT,
    "other_code": FAIR + HINT,
    "in_the_address": FAIR,
    "used_as_an_id": FAIR,
    "in_the_name": HINT,
    "site_name": -HINT,
}

_CONCEPTS = (Concept.SKU, Concept.GTIN, Concept.BRAND)
_LABELLED = re.compile(
    r"([^\W\d][^\d:：#]{1,30}?(?:-?1[03])?) ?(?:[:：#№]+|\.(?= )|(?= \d)) ?#?(.*)"
)
_LABEL_TAGS = frozenset("th td dt b strong label span div".split())
_CODE = re.compile(r"\w[\w./+#–-]*(?: [\w./+–-]+){0,3}")
_ID = re.compile(r"(?<![A-Za-z0-9])(?=[A-Z]*[0-9])[A-Z0-9]{6,}(?![A-Za-z0-9])")
_LONG_NUMBER = re.compile("[0-9]{6,}")
_ID_FIELD = re.compile(r"sku|asin|product|item|article|listing|(?:id|no|code)\b", re.IGNORECASE)
_HOLDING = etree.XPath("//@*[. = $code]")
_LONGEST_LINE, _LONGEST_LABEL, _LONGEST_VALUE, _IDS_TRIED = 90, 20, 50, 3
_MARKS = " \u200e\u200f:："


class Codes:
    def __init__(self, scene: Scene, price: Decimal | None) -> None:
        self._scene, self._layout, self._price = scene, scene.layout, price
        # A table of details may stand far below the name.
        positions = range(scene.start, len(scene.layout.nodes))
        self._pairs = {at: pair for at in positions if (pair := self._labelled(at))}

    def sku(self) -> Verdict[str]:
        others = filter(None, (it.other_code for it in self._scene.statements))
        candidates = [
            *(it for it in self._stated("sku") if len(it.value) <= _LONGEST_VALUE),
            *(it for it in self._shown(Concept.SKU) if _is_code(it.value)),
            *(Candidate(code, {"other_code": 1}) for code in others),
            *self._in_address(),
        ]
        return Ranker(_WEIGHTS, letters_and_digits).choose(candidates)

    def gtin(self) -> Verdict[str]:
        found = (*self._stated("gtin"), *self._shown(Concept.GTIN))
        valid = (replace(it, value=code) for it in found if (code := _barcode(it.value)))
        return Ranker[str](_WEIGHTS, lambda code: code.lstrip("0")).choose(valid)

    def brand(self) -> Verdict[str]:
        scene = self._scene
        said = [Candidate(it.brand, {it.source: 1}) for it in scene.statements if it.brand]
        # Themes name the shop where they know of no brand.
        shop = site_names(self._layout) if len(said) > 1 else set()

        def weighed(it: Candidate[str]) -> Candidate[str]:
            is_in_name = it.value.casefold() in (scene.name or "").casefold()
            more = {"in_the_name": is_in_name, "site_name": letters_and_digits(it.value) in shop}
            return replace(it, evidence={**it.evidence, **more})

        names = (it for it in (*said, *self._shown(Concept.BRAND)) if _is_name(it.value))
        return Ranker(_WEIGHTS, letters_and_digits, _is_part).choose(map(weighed, names))

    def _stated(self, field: str) -> Iterator[Candidate[str]]:
        for statement in self._scene.statements:
            own, offered = getattr(statement, field), self._of_offers(statement, field)
            # The product's own code is mostly that of its first variant.
            is_picked = len(statement.terms) < len(statement.offers)
            if code := offered if is_picked else own or offered:
                yield Candidate(code, {statement.source: 1})

    def _of_offers(self, statement: Statement, field: str) -> str | None:
        """A variant's code is the product's only if that variant is the one on show."""
        at_price = [offer for offer in statement.terms if offer.price == self._price]
        codes = {getattr(it, field) for it in (at_price if len(at_price) == 1 else statement.terms)}
        return codes.pop() if len(codes) == 1 else None

    def _shown(self, concept: Concept) -> Iterator[Candidate[str]]:
        scene, found = self._scene, []
        for position, (label, value) in self._pairs.items():
            if is_just(concept, label.rstrip("-013")):
                found.append((value, position, "labelled"))
        for position, node in scene.nodes(_LONGEST_VALUE):
            is_called = says(concept, names_of(node.parent))
            if is_called and ":" not in node.text and not says(concept, node.text):
                found.append((node.text, position, "called_so"))
        for value, position, sign in found:
            element = self._layout.nodes[position].parent
            if stated.text(value) and not scene.is_foreign(element):
                yield Candidate(value, scene.place(element, position) | {sign: 1}, element)

    def _labelled(self, position: int) -> tuple[str, str] | None:
        """Give the label of a code or a brand that stands at a position, with its value."""
        node = self._layout.nodes[position]
        if len(node.text) > _LONGEST_LINE or not any(says(it, node.text) for it in _CONCEPTS):
            return None
        if match := _LABELLED.fullmatch(node.text):
            label, value = match.groups()
        elif node.parent.tag in _LABEL_TAGS and not any(
            True for _ in node.parent.iterancestors("a")
        ):
            label, value = node.text, ""
        else:
            return None
        following = (it.text for it in self._layout.nodes[position + 1 : position + 3])
        value = next((it for it in (value, *following) if it.strip(_MARKS)), "")
        return None if value.endswith(":") else (label, value.strip(_MARKS))

    def _in_address(self) -> Iterator[Candidate[str]]:
        """A marketplace has no SKU but its own id, which stands in the page's address."""
        path = unquote(urlsplit(self._layout.page.url).path)
        for code in dict.fromkeys([*_ID.findall(path), *_LONG_NUMBER.findall(path)][-_IDS_TRIED:]):
            yield Candidate(code, {"in_the_address": 1, "used_as_an_id": self._is_an_id(code)})

    def _is_an_id(self, code: str) -> bool:
        names = (
            names_of(it.getparent()) if it.attrname == "value" else it.attrname
            for it in _HOLDING(self._layout.root, code=code)
        )
        lines = (it.text for it in self._layout.nodes if len(it.text) <= len(code) + _LONGEST_LABEL)
        return any(map(_ID_FIELD.search, names)) or any(line.endswith(code) for line in lines)


def _is_code(text: str) -> bool:
    is_one_word = " " not in text or text.isupper() or any(map(str.isdigit, text))
    return is_one_word and bool(_CODE.fullmatch(text))


def _barcode(text: str) -> str | None:
    code = re.sub(r"[\s-]", "", text)
    if isbn.is_valid(code):
        return str(isbn.to_isbn13(code)) if code.strip("0") else None
    return code if code.strip("0") and ean.is_valid(code) else None


def _is_name(text: str) -> bool:
    return len(text) <= _LONGEST_VALUE and not re.match(r"\w+://|\d+$", text)


def _is_part(one: str, other: str) -> bool:
    short, long = sorted(map(letters_and_digits, (one, other)), key=len)
    return short in long
