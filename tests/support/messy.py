"""A seeded generator of messy shops, and the account of a crawl of one."""

import json
import re
from dataclasses import dataclass, field, replace
from decimal import Decimal
from random import Random

from scrapy_extract import Page, learn_schema
from tests.support.servers import Site, StandInModel

WORDS = "sku brand now was yes no related blocked nothing shipping".split()
# Finnish is in no word list of the product.
LANGUAGES = {
    "en": ("USD", "${}", ",.", "SKU|Brand|Now|List price|In stock|Sold out|You may also like|Access denied|No results found|Shipping"),
    "de": ("EUR", "{} €", ".,", "Art.-Nr.|Marke|Jetzt|UVP|Auf Lager|Ausverkauft|Ähnliche Artikel|Zugriff verweigert|Keine Treffer|Versand"),
    "fr": ("EUR", "{} €", " ,", "Réf.|Marque|Prix|Prix conseillé|En stock|Épuisé|Produits similaires|Accès refusé|Aucun résultat|Livraison"),
    "ru": ("RUB", "{} ₽", " ,", "Артикул|Бренд|Цена|Старая цена|В наличии|Нет в наличии|Похожие товары|Доступ запрещён|Ничего не найдено|Доставка"),
    "fi": ("EUR", "{} €", " ,", "Tuotenumero|Merkki|Hinta|Ovh|Varastossa|Loppuunmyyty|Katso myös|Pääsy estetty|Ei tuloksia|Toimitus"),
}  # fmt: skip
EVENTS = ["sales", "sold out", "a/b", "hashed", "blocked", "swap", "redesign", "info", "calm"]
MODES = ["warn", "repair", "examples", "model"]
ITEM = """
from dataclasses import dataclass
from decimal import Decimal

@dataclass
class Product:
    title: str | None = None
    price: Decimal | None = None
    old_price: Decimal | None = None
    sku: str | None = None
    in_stock: bool | None = None
    currency: str | None = None
    page: str | None = None
"""
_ADJECTIVES = "Amber Brisk Calm Dusty Early Grand Hardy Jolly Misty Noble Oaken Quiet Solid".split()
_NOUNS = "Kettle Lamp Chair Basket Mirror Clock Teapot Ladder Shelf Vase Bench".split()
_CLASSES = {
    "record": ["product", "pdp", "item-view", "goods"],
    "title": ["name", "product-title", "heading", "headline"],
    "box": ["buy", "offer", "purchase", "deal"],
    "price": ["price", "amount", "cost", "product-price"],
    "stock": ["stock", "availability", "inventory", "stock-level"],
    "card": ["card", "tile", "teaser", "entry"],
}
EXAMPLE_PAGES = 3


@dataclass(frozen=True)
class Design:
    classes: dict
    facts: str
    sale: str
    has_metadata: bool
    #: Whether a higher price, which is not struck out, stands beside each price.
    has_list_price: bool
    has_shipping: bool
    is_swapped: bool = False

    @classmethod
    def drawn(cls, rng, unlike=None):
        taken = unlike.classes if unlike else {}
        return cls(
            {
                part: rng.choice([n for n in names if n != taken.get(part)])
                for part, names in _CLASSES.items()
            },
            rng.choice(["table", "list", "lines"]),
            rng.choice(["del", "style", "class"]),
            rng.random() < 0.5,
            rng.random() < 0.4,
            rng.random() < 0.5,
        )

    def hashed(self, rng):
        names = {part: f"css-{rng.randrange(36**5, 36**6):x}q" for part in ("price", "card", "box")}
        return replace(self, classes=self.classes | names)


@dataclass
class MessyShop:
    """``pages`` maps paths to HTML in the order of the crawl, and ``truth`` to their records."""

    seed: int
    run_length: int = 8
    pages: dict = field(default_factory=dict)
    truth: dict = field(default_factory=dict)

    def __post_init__(self):
        self.rng = rng = Random(self.seed)
        self.language = list(LANGUAGES)[self.seed % len(LANGUAGES)]
        self.currency, self._money, self._marks, words = LANGUAGES[self.language]
        self.words = dict(zip(WORDS, words.split("|"), strict=True))
        self.is_list = self.seed % 3 == 2
        self._numbers = iter(range(100, 10**6))
        self.events = rng.sample(EVENTS, len(EVENTS))
        design = Design.drawn(rng)
        # The examples show a product on sale and one that is sold out.
        for number in range(EXAMPLE_PAGES + 3):
            self._add(design, "start", on_sale=number == 1, sold_out=number == 2)
        for event in self.events:
            other = Design.drawn(rng, design)
            changed = {
                "hashed": design.hashed(rng),
                "swap": replace(design, is_swapped=True),
                "redesign": other,
            }
            design = changed.get(event, design)
            for _ in range(self.run_length):
                if event in ("blocked", "info") and rng.random() < 0.7:
                    self._add_other(event, design)
                    continue
                self._add(
                    other if event == "a/b" and rng.random() < 0.5 else design,
                    event,
                    on_sale=rng.random() < (0.7 if event == "sales" else 0.1),
                    sold_out=event == "sold out" or rng.random() < 0.1,
                )

    def _product(self, on_sale=False, sold_out=False):
        number, rng = next(self._numbers), self.rng
        price = Decimal(rng.randrange(300, 250_000)) / 100
        return {
            "title": f"{rng.choice(_ADJECTIVES)} {rng.choice(_NOUNS)} {chr(65 + number % 26)}",
            "price": price,
            "old_price": price + rng.randrange(5, 90) if on_sale else None,
            "sku": f"SK-{number * 7919 % 90000 + 10000}",
            "in_stock": not sold_out,
            "currency": self.currency,
        }

    def _add(self, design, event, **state):
        path = f"/{'c' if self.is_list else 'p'}/{len(self.pages)}-{re.sub('[ /]', '-', event)}"
        records = [self._product(**state)]
        if self.is_list:
            records += [
                self._product(self.rng.random() < 0.1, self.rng.random() < 0.1)
                for _ in range(self.rng.randrange(2, 8))
            ]
            cards = "".join(self._card(design, record) for record in records)
            main = f'<h1>Shop</h1><div class="grid">{cards}</div>'
        else:
            main = self._detail(design, records[0])
        self.pages[path], self.truth[path] = self._framed(main + self._related(design)), records

    def _add_other(self, event, design):
        words, number = self.words, len(self.pages)
        if event == "blocked":
            path = f"/{'c' if self.is_list else 'p'}/{number}-blocked"
            html = f'<html lang="{self.language}"><body><h1>{words["blocked"]}</h1><p>ID {number}f3a</p>'
        elif number % 2:
            path = f"/{'c' if self.is_list else 'p'}/{number}-nothing"
            html = self._framed(f'<p class="notice">{words["nothing"]}</p>{self._related(design)}')
        else:
            path = f"/info-{number}"
            html = self._framed(
                f'<div class="page"><h1>{words["shipping"]}</h1><p>Lorem ipsum.</p></div>'
            )
        self.pages[path], self.truth[path] = html, []

    def _amount(self, value):
        return self._money.format(f"{value:,.2f}".translate(str.maketrans(",.", self._marks)))

    def _prices(self, design, record):
        own = design.classes["price"]
        now = f'<span class="{own}">{self._amount(record["price"])}</span>'
        if record["old_price"]:
            old = self._amount(record["old_price"])
            return {
                "del": f'<del><span class="{own}">{old}</span></del> <ins>{now}</ins>',
                "style": f'<span class="{own}" style="text-decoration: line-through">{old}</span> {now}',
                "class": f'<span class="old-price"><span class="{own}">{old}</span></span> {now}',
            }[design.sale]
        if not design.has_list_price:
            return now
        pair = [now, f'<span class="{own}">{self._amount(record["price"] + 100)}</span>']
        return " ".join(pair[::-1] if design.is_swapped else pair)

    def _stock(self, design, record):
        text = self.words["yes" if record["in_stock"] else "no"]
        return f'<p class="{design.classes["stock"]}">{text}</p>'

    def _detail(self, design, record):
        names, words = design.classes, self.words
        facts = [
            (words["sku"], record["sku"]),
            (words["brand"], f"{self.rng.choice(_ADJECTIVES)} Ltd"),
        ]
        whole, one = {
            "table": ("<table>{}</table>", "<tr><th>{}</th><td>{}</td></tr>"),
            "list": ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
            "lines": ("<ul>{}</ul>", "<li>{}: <b>{}</b></li>"),
        }[design.facts]
        sheet = whole.format(
            "".join(one.format(*fact) for fact in facts[:: -1 if design.is_swapped else 1])
        )
        offer = {"@type": "Offer", "price": str(record["price"]), "priceCurrency": self.currency}
        data = json.dumps({"@type": "Product", "name": record["title"], "offers": offer})
        metadata = f'<script type="application/ld+json">{data}</script>' * design.has_metadata
        shipping = f'<p class="shipping">{words["shipping"]}: <span>{self._amount(Decimal("4.90"))}</span></p>'
        return (
            f'{metadata}<div class="{names["record"]}"><h1 class="{names["title"]}">{record["title"]}</h1>'
            f'<div class="{names["box"]}">{self._prices(design, record)}</div>'
            f"{self._stock(design, record)}{shipping * design.has_shipping}{sheet}"
            '<div role="dialog" aria-modal="true" aria-hidden="false">…</div></div>'
        )

    def _card(self, design, record):
        names = design.classes
        state = "instock" if record["in_stock"] else "outofstock"
        return (
            f'<div class="{names["card"]} {state}"><h3 class="{names["title"]}">{record["title"]}</h3>'
            f'<div class="{names["box"]}">{self._prices(design, record)}</div>'
            f"<small>{record['sku']}</small>{self._stock(design, record)}</div>"
        )

    def _related(self, design):
        others = (self._product(on_sale=self.rng.random() < 0.4) for _ in range(3))
        cards = "".join(self._card(design, other) for other in others)
        return f'<section class="related"><h2>{self.words["related"]}</h2>{cards}</section>'

    def _framed(self, main):
        return (
            f'<!doctype html><html lang="{self.language}"><title>Shop</title><body>'
            '<header><a href="/">Homeware</a></header><nav><a href="/c">All</a></nav>'
            f"<main>{main}</main><footer>Can't find it? Captcha help</footer></html>"
        )

    def answer(self, call):
        """Read a page as a model that is always right would."""
        skus = set(re.findall(r"SK-\d+", call.text))
        records = (record for own in self.truth.values() for record in own if record["sku"] in skus)
        return json.loads(json.dumps(list(records), default=float))


def crawl(project, shop, mode):
    """Crawl a shop in order, and give the result and the number of the model's calls."""
    project.write("shop/product.py", ITEM)
    options = {"item": "shop.product.Product", "url_field": "page"}
    with Site(shop.pages) as site, StandInModel(shop.answer) as model:
        examples = [
            {"url": site.url + path, "records": shop.truth[path]}
            for path in list(shop.pages)[:EXAMPLE_PAGES]
        ]
        settings = model.settings | {"EXTRACT_LLM_CACHE": False} if mode == "model" else {}
        if mode == "examples":
            project.write(
                "examples.jsonl", "\n".join(json.dumps(it, default=float) for it in examples)
            )
            strategy = {"type": "auto", "examples": "examples.jsonl"}
        elif mode == "model":
            strategy = {"type": "auto"}
        else:
            pages = list(shop.pages.values())
            schema = learn_schema(
                (Page(html, it["url"]), it["records"])
                for html, it in zip(pages, examples, strict=False)
            )
            project.write("schema.json", schema)
            strategy = {"type": "schema", "schema": "schema.json", "on_drift": mode}
        result = project.crawl(site.urls(), strategy | options, CONCURRENT_REQUESTS=1, **settings)
    return result, len(model.calls)


@dataclass
class Account:
    right: int = 0
    #: True values that are not in the feed, and have a line in the rejects.
    listed: int = 0
    wrong: list = field(default_factory=list)
    silent: list = field(default_factory=list)


def account(shop, result):
    total = Account()
    for path, records in shop.truth.items():
        items = [item for item in result.items if item["page"].endswith(path)]
        rejects = [line for line in result.rejects if line["url"].endswith(path)]
        for record in records:
            item = next(
                (
                    it
                    for it in items
                    if len(records) == 1
                    or record["sku"] == it["sku"]
                    or record["title"] == it["title"]
                ),
                None,
            )
            if item:
                items.remove(item)
            for name, true in record.items():
                got = (item or {}).get(name)
                got = Decimal(str(got)) if got is not None and "price" in name else got
                if got is not None and got != true:
                    total.wrong.append((path, name, got, true))
                elif got is not None:
                    total.right += 1
                elif true is not None and any(line["field"] in (None, name) for line in rejects):
                    total.listed += 1
                elif true is not None:
                    total.silent.append((path, name, true))
        total.wrong += [(path, "a record that is none", item) for item in items]
    return total
