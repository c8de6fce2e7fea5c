"""Words that hint at what a text is, by language.

A word is evidence to be weighed with the page's structure. A page in another language is judged
by its structure alone, and its class names, which are mostly English anyway.
"""

import re
import unicodedata
from enum import Enum, auto
from functools import cache, lru_cache


class Concept(Enum):
    PRICE = auto()
    #: A price that no longer holds.
    FORMER = auto()
    #: An amount beside the price, or a date beside the one of publication.
    EXTRA = auto()
    #: A box of other records than the page's own.
    RELATED = auto()
    STOCK = auto()
    IN_STOCK = auto()
    #: A button's words, which a page may also show for goods that are sold out.
    BUY = auto()
    SOLD_OUT = auto()
    BLOCKED = auto()
    #: A class that says how a record is today.
    STATE = auto()
    PLACEHOLDER = auto()


# A star stands for the rest of a word, as in German compounds.
_WORDS = {
    "en": {
        "PRICE": "price*, pricing, amount, cost, money, currency",
        "FORMER": "was, old, original, regular, before, compare, list price, rrp, msrp, previous*",
        "EXTRA": "shipping, delivery, postage, fee, tax, vat, deposit, saving*, save, discount, "
        "monthly, per month, instalment*, installment*, unit price, updated, modified",
        "RELATED": "related, recommend*, similar, upsell*, up sells, cross sell*, also like, "
        "also bought, also viewed, recently viewed, suggest*, popular, trending, sponsored",
        "STOCK": "stock, availab*, inventory",
        "IN_STOCK": "in stock, available",
        "BUY": "add to cart, add to basket, add to bag, buy now",
        "SOLD_OUT": "out of stock, sold out, unavailable, not available, not in stock, "
        "no longer available, discontinued",
        "BLOCKED": "captcha, access denied, 403 forbidden, just a moment, are you a robot, "
        "not a robot, you are human, are you human, unusual traffic, too many requests, "
        "rate limit*, checking your browser, been blocked, request blocked, under maintenance",
        "STATE": "odd, even, first, last, active, selected, current, open, visible, hover, lazy*, "
        "loaded, alt, alternat*, alt row, new, featured, clearfix, hidden, sticky, stickies, "
        "pinned, hot, locked, unread, on sale, purchasable, taxable, on backorder, disabled",
        "PLACEHOLDER": "placeholder, skeleton, shimmer, template, loading",
    },
    "de": {
        "PRICE": "preis*, betrag, währung",
        "FORMER": "statt, vorher, bisher*, alter preis, uvp, streichpreis, ursprünglich*",
        "EXTRA": "versand*, liefer*, porto, mwst, pfand, ersparnis, sparen, rabatt, grundpreis",
        "RELATED": "ähnliche*, empfehl*, empfohlen*, auch gefallen, kauften auch",
        "STOCK": "verfügbar*, lager*, bestand, vorrätig, lieferbar*",
        "IN_STOCK": "auf lager, vorrätig, lieferbar, sofort lieferbar, verfügbar",
        "BUY": "in den warenkorb",
        "SOLD_OUT": "ausverkauft, nicht auf lager, nicht vorrätig, nicht lieferbar, "
        "nicht verfügbar, vergriffen",
        "BLOCKED": "zugriff verweigert, kein roboter, zu viele anfragen",
    },
    "fr": {
        "PRICE": "prix, montant, devise",
        "FORMER": "ancien, avant, au lieu de, prix initial, prix barré, prix conseillé",
        "EXTRA": "livraison, frais, tva, économi*, remise, par mois",
        "RELATED": "similaires, apparentés, recommand*, aimerez aussi",
        "STOCK": "disponib*",
        "IN_STOCK": "en stock, disponible",
        "BUY": "ajouter au panier",
        "SOLD_OUT": "rupture de stock, en rupture, épuisé, indisponible, non disponible",
        "BLOCKED": "accès refusé, pas un robot, trop de requêtes",
    },
    "es": {
        "PRICE": "precio*, importe, moneda",
        "FORMER": "antes, anterior, precio habitual, pvp",
        "EXTRA": "envío, envio, iva, ahorr*, descuento, cuota*",
        "RELATED": "relacionado*, similares, recomend*, te puede interesar",
        "STOCK": "existencias",
        "IN_STOCK": "en stock, disponible, disponibles, hay existencias",
        "BUY": "añadir al carrito, agregar al carrito",
        "SOLD_OUT": "agotado, sin existencias, sin stock, no disponible",
        "BLOCKED": "acceso denegado, no soy un robot, demasiadas solicitudes",
    },
    "it": {
        "PRICE": "prezzo, valuta",
        "FORMER": "anziché, precedente, listino",
        "EXTRA": "spedizione, risparm*, sconto",
        "RELATED": "correlati, simili, consigliati",
        "IN_STOCK": "disponibile, disponibili",
        "BUY": "aggiungi al carrello",
        "SOLD_OUT": "esaurito, non disponibile",
        "BLOCKED": "accesso negato",
    },
    "pt": {
        "PRICE": "preço, preco, moeda",
        "EXTRA": "frete, portes, desconto, parcela*",
        "STOCK": "estoque",
        "IN_STOCK": "em estoque, em stock, disponível",
        "BUY": "adicionar ao carrinho",
        "SOLD_OUT": "esgotado, fora de estoque, indisponível",
        "BLOCKED": "acesso negado",
    },
    "nl": {
        "PRICE": "prijs",
        "FORMER": "adviesprijs, oude prijs",
        "EXTRA": "verzend*, btw, korting",
        "RELATED": "gerelateerde, aanbevolen",
        "STOCK": "voorraad",
        "IN_STOCK": "op voorraad",
        "BUY": "in winkelwagen",
        "SOLD_OUT": "uitverkocht, niet op voorraad",
        "BLOCKED": "toegang geweigerd",
    },
    "pl": {
        "PRICE": "cena",
        "EXTRA": "dostaw*, wysyłk*",
        "RELATED": "podobne, polecane",
        "STOCK": "dostępność",
        "IN_STOCK": "dostępny, w magazynie, na stanie",
        "BUY": "do koszyka",
        "SOLD_OUT": "niedostępny, brak w magazynie, brak na stanie",
        "BLOCKED": "odmowa dostępu",
    },
    "ru": {
        "PRICE": "цена, стоимость",
        "FORMER": "старая цена, было",
        "EXTRA": "доставк*, налог*, ндс, скидк*, экономия",
        "RELATED": "похожие, рекоменд*",
        "STOCK": "наличи*",
        "IN_STOCK": "в наличии, есть в наличии, на складе",
        "BUY": "в корзину",
        "SOLD_OUT": "нет в наличии, нет на складе, распродано",
        "BLOCKED": "доступ запрещен, доступ запрещён, не робот",
    },
    "ja": {
        "PRICE": "価格",
        "FORMER": "通常価格, 定価",
        "EXTRA": "送料",
        "RELATED": "関連商品, おすすめ",
        "STOCK": "在庫",
        "IN_STOCK": "在庫あり",
        "BUY": "カートに入れる",
        "SOLD_OUT": "在庫なし, 在庫切れ, 売り切れ",
        "BLOCKED": "アクセスが拒否",
    },
    "zh": {
        "PRICE": "价格",
        "FORMER": "原价",
        "EXTRA": "运费",
        "RELATED": "相关, 推荐",
        "STOCK": "库存",
        "IN_STOCK": "有货, 现货",
        "BUY": "加入购物车",
        "SOLD_OUT": "缺货, 无货, 售罄",
        "BLOCKED": "访问被拒绝",
    },
}
#: From this character on, scripts put no spaces between words.
_UNSPACED = "\u0e00"
_SHORTEST_WORD = 3


@lru_cache(maxsize=8192)
def _spaced(text: str) -> str:
    """Give a text or a class name as lower-case words with one space between them."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", text.casefold()))


def words_of(text: str) -> set[str]:
    """
    >>> sorted(words_of("productPrices größe-xl"))
    ['grösse', 'price', 'product']
    """
    return {
        word.removesuffix("s")
        for word in _spaced(text).split()
        if not word.isdigit() and (len(word) >= _SHORTEST_WORD or word >= _UNSPACED)
    }


def _phrases(concept: Concept, language: str) -> list[str]:
    return list(filter(None, _WORDS[language].get(concept.name, "").split(", ")))


@cache
def _pattern(concept: Concept, languages: tuple[str, ...] = tuple(_WORDS)) -> re.Pattern[str]:
    phrases = (phrase for language in languages for phrase in _phrases(concept, language))
    options = (
        phrase if phrase >= _UNSPACED else rf"\b{phrase.casefold()}\b".replace(" ", " ?")
        for phrase in phrases
    )
    return re.compile("|".join(options).replace("*", r"\w*") or "(?!)")


def says(concept: Concept, text: str) -> bool:
    """
    >>> says(Concept.EXTRA, "Versandkosten:"), says(Concept.FORMER, "oldPrice")
    (True, True)
    """
    return bool(text and _pattern(concept).search(_spaced(text)))


def stock_in(text: str) -> bool | None:
    """Tell whether a text says that goods are in stock, that they are not, or neither."""
    if says(Concept.SOLD_OUT, text):
        return False
    return says(Concept.IN_STOCK, text) or says(Concept.BUY, text) or None


def stock_phrases(seen: str) -> dict[str, bool]:
    """Map the usual words for in stock and sold out, in the language of a text that has one."""
    concepts = (Concept.IN_STOCK, Concept.BUY, Concept.SOLD_OUT)
    return {
        phrase: concept is Concept.IN_STOCK
        for language in _WORDS
        if any(_pattern(concept, (language,)).search(_spaced(seen)) for concept in concepts)
        for concept in (Concept.IN_STOCK, Concept.SOLD_OUT)
        for phrase in _phrases(concept, language)
    }


def is_named(field: str, text: str) -> bool:
    """Tell whether a label or a class name is about a field."""
    if says(Concept.STOCK, field):
        return says(Concept.STOCK, text)
    return not words_of(field).isdisjoint(words_of(text))
