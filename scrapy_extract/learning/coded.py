"""Values that the page gives in other words: a stock flag, a currency's code, or a choice."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, product
from typing import Any

from scrapy_extract.learning.candidates.markup import Location, Markup
from scrapy_extract.learning.candidates.regexes import escape
from scrapy_extract.learning.examples import LONGEST_CHOICE
from scrapy_extract.learning.search import Rule, Search, cut
from scrapy_extract.learning.weights import propose
from scrapy_extract.page.classes import class_words, is_generated
from scrapy_extract.page.index import PageIndex, TextNode
from scrapy_extract.page.jsontext import leaves
from scrapy_extract.page.search import Occurrence
from scrapy_extract.page.surroundings import is_marked_label
from scrapy_extract.selectors.syntax import css_tag
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.convert import Lookup
from scrapy_extract.values.lexicon import ANY_LANGUAGE, Concept, is_named, says
from scrapy_extract.values.matching import ExampleValue, meaning
from scrapy_extract.values.money import mark_in, marks_of
from scrapy_extract.values.stock import mentions_stock, read_offer

_COUNT = re.compile(r"(?<![^\W_])\d")
#: Takes the words before or after a count. A count of none stays, and is an unlisted text.
_WITHOUT_COUNT = r"^(?:[1-9]\d*\s*)?(\D+(?=[1-9])|.+)"
_MARK_BEFORE, _MARK_AFTER = r"([^\d\s]{1,4})\s*\d", r"\d\s*([^\d\s.,][^\d\s]{0,3})"
_STOCK_CLASS = r"(?<![\w-])(in[-_]?stock|out[-_]?of[-_]?stock|sold[-_]?out)(?![\w-])"
_LONGEST_MARK = 4
_VALUES_TRIED, _SPOTS_TRIED = 4, 24
_LONGEST_TEXT = 3 * LONGEST_CHOICE
#: Examples from which texts that go with their values are a tie, with no name or meaning.
_ENOUGH_EXAMPLES = 5
#: Examples up to which no text need recur.
_FEW_EXAMPLES = 2


class CodedSearch(Search):
    """Learns a ``map`` from texts to values, or that an element's presence is the value."""

    def locations(self) -> Iterator[Location]:
        """Propose where the records say their values, from one example of each value."""
        training, name = self.training, self.field.name
        by_value = {wanted[0].key: place for place, wanted in self.given.items()}
        cheapest: list[list[Location]] = []
        for place in list(by_value.values())[:_VALUES_TRIED]:
            record, wanted = training.nodes[place], self.given[place][0]
            markup = Markup(training.indexes[place], name, self.avoid)
            if not training.is_json:
                own = sorted(self._in_markup(markup, place))
                cheapest.append([it for it in own if list(it.proposal) == ["selector"]][:2])
                yield from own
            for block in markup.blocks(record, wanted):
                paths = (
                    (path, 1)
                    for path, leaf in leaves(block.data)
                    if self._names_field(str(path[-1:]))
                    or (training.is_json and meaning(name, leaf, wanted.value))
                )
                yield from markup.in_block(block, paths, record, is_list=False)
        # Each value may have an element of its own, as a button to buy and "Sold out" do.
        if len(cheapest) > 1:
            for pair in product(*cheapest[:2]):
                yield max(pair).to({"selector": [it.proposal["selector"] for it in pair]}, detour=1)

    def _names_field(self, text: str) -> bool:
        return is_named(self.field.name, text, ANY_LANGUAGE)

    def _in_markup(self, markup: Markup, place: int) -> Iterator[Location]:
        """Propose what in one example's record says its value, or is named for the field."""
        index, record = self.training.indexes[place], self.training.nodes[place]
        for spot in islice(self._spots(index, record, place), _SPOTS_TRIED):
            text = spot.node.text if spot.node else spot.element.get(spot.attribute or "", "")
            doubts = markup.doubts(spot.element, record)
            for found in markup.locations(spot, record, ExampleValue(text)):
                is_foreign = found.has("marked_label") and not found.has("label_of_field")
                yield found.given(detour=3 * is_foreign, **doubts)
            if not spot.attribute and self._is_flag:
                yield from self._by_presence(markup, spot.element, record)

    def _spots(self, index: PageIndex, record: Element, place: int) -> Iterator[Occurrence]:
        name, value = self.field.name, self.given[place][0].value
        first, end = index.extents[record]
        ranked: list[tuple[int, Occurrence]] = []
        for at in range(first, end):
            node = index.nodes[at]
            if len(node.text) > _LONGEST_TEXT or is_marked_label(node.text, node.parent):
                continue
            before = index.nodes[at - 1].text[:LONGEST_CHOICE]
            around = " ".join([*class_words(node.parent, 1), before])
            if marks_of(str(value)):
                mark = mark_in(node.text)
                is_price = bool(mark) and says(Concept.PRICE, around, index.origin.language)
                signs = [(mark or node.text) in marks_of(value), is_price]
            else:
                signs = [self._says(place, node.text), self._names_field(around)]
            if any(signs) or self._goes_with(node, value):
                ranked.append((-sum(signs), Occurrence(node.parent, is_whole=True, node=node)))
        for element in record.iter("*") if isinstance(value, bool) else ():
            for attribute, text in element.items():
                about = f"{attribute} {element.get('itemprop')} {element.get('property')}"
                stock_class = re.search(_STOCK_CLASS, text) if attribute == "class" else None
                words = stock_class[0] if stock_class else text
                if (stock_class or self._names_field(about)) and meaning(name, words, value):
                    ranked.append((-2, Occurrence(element, is_whole=True, attribute=attribute)))
        return (spot for _, spot in sorted(ranked, key=lambda entry: entry[0]))

    def _says(self, place: int, text: Any) -> bool:
        wanted = self.given[place][0]
        return bool(meaning(self.field.name, text, wanted.value)) or wanted.is_worded_as(text)

    def _goes_with(self, node: TextNode, value: Any) -> bool:
        """Tell whether a text stands in just those of differing examples that have this value."""
        is_button = node.parent.tag == "button" or "button" in class_words(node.parent, 1)
        if not self._differ or not (is_button or len(self.given) >= _ENOUGH_EXAMPLES):
            return False
        return all(
            (node.text in self._texts[place]) == (wanted[0].value == value)
            for place, wanted in self.given.items()
        )

    @cached_property
    def _texts(self) -> dict[int, set[str]]:
        indexes, records = self.training.indexes, self.training.nodes
        return {
            at: {node.text for node in indexes[at].nodes[slice(*indexes[at].extents[records[at]])]}
            for at in self.given
        }

    @property
    def _differ(self) -> bool:
        return len({wanted[0].key for wanted in self.given.values()}) > 1

    @property
    def _is_flag(self) -> bool:
        return self._differ and next(iter(self.given.values()))[0].kind == "bool"

    def _by_presence(self, markup: Markup, element: Element, record: Element) -> Iterator[Location]:
        """Propose that a badge's presence is the value. Only here may a class of state serve."""
        selectors = [it for it in markup.to_element(element, record) if it.has("named_for_field")]
        for token in element.get("class", "").split():
            is_telling = self._names_field(token) or mentions_stock(token, ANY_LANGUAGE)
            if is_telling and re.fullmatch(r"[a-z][\w-]*", token) and not is_generated(token):
                css = f"{css_tag(element)}.{token}"
                selectors.append(propose(css, named_for_field=1, part_of_name=1))
        for found in sorted(selectors)[:3]:
            yield found.to({"selector": found.proposal, "type": "exists"}, presence=1)

    def refinements(self, location: Location, texts: list[Any]) -> Iterator[Location]:
        keys = location.proposal
        value = next(iter(self.given.values()))[0].value
        own = [str(texts[place]) for place in self.given if texts[place] is not None]
        if keys.get("type") == "exists":
            yield location
            yield location.to(keys | {"map": {"true": False}, "default": True}, map=1)
            return
        is_worded = "attribute" not in keys and not self.training.is_data(keys)
        patterns = [_STOCK_CLASS] if keys.get("attribute") == "class" else [""]
        if marks_of(str(value)):
            patterns += [_MARK_BEFORE, _MARK_AFTER]
        elif patterns == [""] and is_worded and says(Concept.STOCK, self.field.name, ANY_LANGUAGE):
            # Shops add the count, as in "97 in stock", only for some of their goods.
            is_understood = all(read_offer(text) is not None for text in own)
            patterns = [""] if is_understood else [_WITHOUT_COUNT]
        elif any(re.search(r"\d", text) for text in own):
            patterns.append(_WITHOUT_COUNT)
        if isinstance(value, str) and any(len(text.split()) > 1 for text in own):
            words = sorted({escape(str(wanted[0].value)) for wanted in self.given.values()})
            patterns.append(rf"(?i)^.*\b({'|'.join(words)})\b")
        for pattern in patterns:
            cost = propose(pattern, cut=-(pattern == _WITHOUT_COUNT or pattern.startswith("(?i)")))
            found = cut(location, cost) if pattern else location
            if isinstance(value, bool):
                # A map can be taught the page's other words for it.
                yield found.to(found.proposal | {"as": "bool"}, map=2 * is_worded)
            yield from self._mapped(found)

    def _mapped(self, location: Location) -> Iterator[Location]:
        texts = self.training.read(location.proposal)
        votes: dict[str, Counter[Any]] = defaultdict(Counter)
        written: dict[str, str] = {}
        for place, (wanted, *_) in self.given.items():
            text = texts[place]
            is_usable = isinstance(text, str | bool) and len(str(text)) <= LONGEST_CHOICE
            if is_usable and meaning(self.field.name, text, wanted.value) is not False:
                votes[Lookup.key(text)][wanted.value] += 1
                written.setdefault(Lookup.key(text), str(text).strip())
        entries = {written[key]: own.most_common(1)[0][0] for key, own in votes.items()}
        synonyms = len(entries) - len(set(entries.values()))
        is_flag = all(isinstance(value, bool) for value in entries.values())
        notices = [text for text in entries if is_flag and read_offer(text) is not None]
        if not entries or any(_COUNT.search(text) for text in entries if text not in notices):
            return
        # With "as", the stock notices that no example has are read too.
        keys = location.proposal | {"map": entries} | ({"as": "bool"} if notices else {})
        yield location.to(keys, map=1, step=0 if notices else synonyms)

    def is_tied(self, rule: Rule) -> bool:
        keys = rule.keys
        values = [self.given[place][0].value for place in rule.right]
        differ = len(set(values)) > 1
        if keys.get("type") == "exists":
            return differ and len(values) == len(self.given)
        read = self.training.read({key: keys[key] for key in keys if key not in ("map", "as")})
        texts = [str(read[place]) for place in rule.right]
        understood = [str(read[place]) for place in rule.right if self._says(place, read[place])]
        recur = len(set(map(Lookup.key, texts))) < len(texts)
        if marks_of(str(values[0])):
            return bool(understood) or (recur and max(map(len, texts)) <= _LONGEST_MARK)
        # An element that is named for the field says its value, unless it just says that name.
        says_more = differ or not any(self._names_field(text) for text in texts)
        if says_more and (recur or len(texts) <= _FEW_EXAMPLES) and self._is_fields_own(rule):
            return True
        is_named_so = rule.found.has("named_for_field", "label_of_field")
        if differ:
            return recur or bool(understood and (is_named_so or "map" in keys))
        if not understood or rule.found.has("script", "other_record"):
            return False
        is_class = keys.get("attribute") == "class"
        return is_named_so or is_class or self._is_said_alone(rule, understood[0], values[0])

    def _is_fields_own(self, rule: Rule) -> bool:
        keys = rule.keys
        is_part = re.search(r"text\b", str(keys.get("selector"))) or "attribute" in keys
        if is_part or "map" not in keys or self.field.absence:
            return False
        names = (" ".join(class_words(own[0], 0)) for own in self.training.elements(keys) if own)
        return rule.found.has("label_of_field") or self._names_field(" ".join(names))

    def _is_said_alone(self, rule: Rule, text: str, value: Any) -> bool:
        """Tell whether the pages say the one value of all examples, and never its opposite."""
        if self.training.is_data(rule.keys):
            return False
        is_button = says(Concept.BUY, text, ANY_LANGUAGE) and not self.noisy_labels
        is_plain_yes = isinstance(value, bool) and not _is_about_stock(text)
        others = (it for at in rule.right for it in self._texts[at] if _is_about_stock(it))
        is_denied = any(meaning(self.field.name, other, value) is False for other in others)
        return not (is_button or is_plain_yes or is_denied)


def _is_about_stock(text: str) -> bool:
    return mentions_stock(text, ANY_LANGUAGE) or says(Concept.BUY, text, ANY_LANGUAGE)
