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
    YES = auto()
    NO = auto()
    #: With a count, these say that goods are in stock.
    LEFT = auto()
    #: Words that change nothing in what a shop says of its stock.
    FILLER = auto()
    #: Not now, but soon.
    LATER = auto()
    #: Short words that follow a price, and do not change it.
    PER = auto()
    MINUS = auto()
    HALF = auto()
    #: What follows a date of publication.
    BYLINE = auto()
    #: What stands in for a time of day.
    UNDECIDED = auto()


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
        "IN_STOCK": "in stock, available, low stock, low in stock, limited stock",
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
        "YES": "yes",
        "NO": "no",
        "LEFT": "left, remaining",
        "FILLER": "only, just, currently, temporarily, now, still, item*, unit*, piece*, pcs, "
        "product, this, is, are, more than, over, online, few, sorry, status",
        "LATER": "soon, later, shortly, from, again, backorder*, pre order*, preorder*",
        "PER": "per, each, ea, off, only, now, sale, new, net, inc, incl, ex, excl, up, and, or, "
        "to, for, in, pair, set, pack, box, pc, pcs, pp, pw, pm, pa, pcm, mo, obo, ono, msrp, rrp",
        "MINUS": "minus, negative",
        "HALF": "half",
        "BYLINE": "by, in, posted, published, updated, written",
        "UNDECIDED": "tbd, tba, tbc, all day, to be *",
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
        "YES": "ja",
        "NO": "nein",
        "FILLER": "nur, noch, derzeit, zurzeit, momentan, leider, sofort, stück, artikel",
        "LATER": "bald, ab, wieder",
        "PER": "pro, je, stk, inkl, zzgl, vb, mtl",
        "BYLINE": "von, aktualisiert",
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
        "YES": "oui",
        "NO": "non",
        "LEFT": "restant*",
        "FILLER": "plus que, seulement, actuellement, temporairement, article*, produit*",
        "LATER": "bientôt",
        "PER": "par, ttc, ht",
        "MINUS": "moins",
        "HALF": "demi, demie",
        "BYLINE": "par",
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
        "YES": "sí, si",
        "LEFT": "quedan, queda",
        "FILLER": "solo, sólo, temporalmente, unidad*, producto*, artículo*",
        "LATER": "pronto, próximamente",
        "PER": "por, cada, ud",
        "MINUS": "menos",
        "HALF": "medio",
        "BYLINE": "por",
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
        "YES": "sì",
        "FILLER": "pezzi, prodotto",
        "BYLINE": "di",
    },
    "pt": {
        "PRICE": "preço, preco, moeda",
        "EXTRA": "frete, portes, desconto, parcela*",
        "STOCK": "estoque",
        "IN_STOCK": "em estoque, em stock, disponível",
        "BUY": "adicionar ao carrinho",
        "SOLD_OUT": "esgotado, fora de estoque, indisponível",
        "BLOCKED": "acesso negado",
        "YES": "sim",
        "NO": "não",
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
        "NO": "nee",
        "FILLER": "nog, stuks, tijdelijk",
        "BYLINE": "door",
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
        "YES": "tak",
        "NO": "nie",
        "FILLER": "szt",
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
        "YES": "да",
        "NO": "нет",
        "LEFT": "осталось",
        "FILLER": "шт",
        "PER": "за, шт",
        "MINUS": "минус",
        "HALF": "половиной",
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
        "YES": "はい",
        "NO": "いいえ",
        "LEFT": "残り",
        "FILLER": "点, 個",
        "BYLINE": "更新, 公開, 配信",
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
        "YES": "是",
        "NO": "否",
        "FILLER": "件",
        "BYLINE": "来源, 作者, 更新, 发布",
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


def is_just(concept: Concept, text: str) -> bool:
    """Tell whether a text is one phrase of a concept, and nothing more."""
    return bool(_pattern(concept).fullmatch(_spaced(text)))


def without(concept: Concept, text: str) -> str:
    return _pattern(concept).sub(" ", _spaced(text)).strip()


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
