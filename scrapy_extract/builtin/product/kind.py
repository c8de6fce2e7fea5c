"""Whether a page presents one product."""

import re
from decimal import Decimal
from itertools import islice

from scrapy_extract.builtin.amounts import index_of
from scrapy_extract.builtin.product.platforms import is_product_template
from scrapy_extract.builtin.product.scene import Scene
from scrapy_extract.builtin.ranking import ENOUGH, FAIR, HINT, STRONG, SURE, Choice, Ranker
from scrapy_extract.builtin.subjects import ARTICLES, LISTINGS, OTHER_SUBJECTS
from scrapy_extract.page.layout import Layout
from scrapy_extract.selectors.text import Element
from scrapy_extract.values.lexicon import Concept, says

_WEIGHTS = {
    "own_entity": STRONG,
    "stated_price": FAIR,
    "product_template": STRONG,
    "shared_as_product": FAIR,
    "own_price": FAIR + HINT / 2,
    "plain_price": FAIR,
    "own_button": FAIR,
    "quantity_field": FAIR - HINT / 2,
    "own_code": FAIR,
    "stock_notice": FAIR,
    "shared_as_article": -FAIR,
    "called_a_listing": -STRONG,
    "other_subject": -STRONG,
    "address_of_another_kind": -2 * SURE,
    "told_as_a_story": -STRONG,
    "name_in_a_card": -SURE,
    "many_buttons": -STRONG,
    "cards_come_first": -STRONG,
}
_RANKER: Ranker[None] = Ranker(_WEIGHTS)

_QUANTITY = re.compile("qty|quantity", re.IGNORECASE)
#: A home page, a cart, a search or a list of plans.
_OTHER_ADDRESS = re.compile(
    r"https?://[^/?]+/?|[^?]*/(?:cart|basket|checkout|search|pricing)(?:\.\w+)?/?(?:\?.*)?"
)
_FEW = 3
#: The texts within which a price stands right under the name.
_RIGHT_UNDER = 6


def is_product(
    scene: Scene, price: Choice[Decimal] | None, *, has_code: bool, has_stock_notice: bool
) -> bool:
    evidence = _stated(scene) | _shown(scene, price)
    if evidence["own_entity"] == 1:
        # Such a page may also offer its variants and accessories, or be a shop's only one.
        evidence |= dict.fromkeys(
            ("many_buttons", "cards_come_first", "address_of_another_kind"), 0
        )
    evidence |= {"own_code": has_code, "stock_notice": has_stock_notice}
    return _RANKER.score(evidence) >= ENOUGH


def _stated(scene: Scene) -> dict[str, float]:
    layout, offers = scene.layout, [offer for it in scene.statements for offer in it.offers]
    # A category's own entity gives the range of its products' prices.
    is_ranged = any(offer.highest_price for offer in offers)
    is_offered = any(offer.price or offer.availability for offer in offers) and not is_ranged
    has_template = is_product_template(layout)
    is_sold = bool(scene.buttons) and (is_offered or has_template)
    shared_as = layout.opengraph.get("type", "").lower().removeprefix("og:")
    return {
        "own_entity": bool(scene.entities) * (1 if is_offered else 1 / 2),
        "stated_price": any(offer.price for offer in offers) and not is_ranged,
        "product_template": has_template,
        "shared_as_product": shared_as in ("product", "product.item"),
        "shared_as_article": shared_as == "article" and not scene.buttons,
        "address_of_another_kind": bool(_OTHER_ADDRESS.fullmatch(layout.page.url)),
        "called_a_listing": bool(layout.entities(*LISTINGS)) and not scene.entities,
        "other_subject": bool(layout.entities(*ARTICLES, *OTHER_SUBJECTS)) and not is_sold,
    }


def _shown(scene: Scene, price: Choice[Decimal] | None) -> dict[str, float]:
    layout, heading = scene.layout, scene.heading
    at = index_of(scene.amounts, price) if price else None
    earlier = (it.element for it in scene.amounts[:at] if scene.follows_name(it.position))
    cards = {layout.card(it) for it in earlier if layout.is_listed(it, heading)}
    fields = (it.get("name", "") for it in layout.root.iter("input", "select"))
    holders = list(
        dict.fromkeys(it for button in scene.buttons for it in islice(button.iterancestors(), 1))
    )
    opening = [] if heading is None else layout.nodes[layout.position(heading) :][:_RIGHT_UNDER]
    is_in_a_card = heading is not None and heading.tag != "h1" and layout.card(heading) is not None
    return {
        "own_price": at is not None,
        "plain_price": bool(price and at is not None and _is_plain(scene, price, at)),
        "own_button": bool(scene.buttons),
        "quantity_field": len(list(filter(_QUANTITY.fullmatch, fields))) == 1,
        "name_in_a_card": is_in_a_card,
        "many_buttons": len(holders) > _FEW or _are_twins(layout, holders),
        "told_as_a_story": not scene.buttons and any(it.parent.tag == "time" for it in opening),
        "cards_come_first": len(cards) >= _FEW,
    }


def _are_twins(layout: Layout, boxes: list[Element]) -> bool:
    """Plans stand side by side, each with a heading and a button of its own."""
    if len(boxes) < 2 or boxes[0].getparent() is not boxes[1].getparent():
        return False
    build = layout.build(boxes[0])
    return build == layout.build(boxes[1]) and any(name.startswith(("h2", "h3")) for name in build)


def _is_plain(scene: Scene, price: Choice[Decimal], at: int) -> bool:
    """Tell whether a sum that is called a price, or is reduced, stands right under the name."""
    amount = scene.amounts[at]
    if scene.heading is None or not amount.mark or price.against <= -FAIR:
        return False
    distance = amount.position - scene.layout.index.extents[scene.heading][1]
    is_called = price.evidence["called_price"] or price.evidence["beside_a_former_price"]
    is_called = is_called or (distance == 0 and price.evidence["stands_alone"])
    # A table of rates or plans has such sums too.
    is_a_rate = amount.element.tag == "td" and not says(Concept.PRICE, amount.before)
    return 0 <= distance <= _RIGHT_UNDER and bool(is_called) and not is_a_rate
