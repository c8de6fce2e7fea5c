"""Seeded generators of whole shops and of APIs, with the traps that a crawl meets there."""

import gzip
import json
import re
from collections import Counter, namedtuple
from itertools import count, product
from random import Random
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.servers import Answer, Site

#: A language's sum, its buy button, and the paths and words of its links that act. The product has
#: no words of Estonian.
LANGUAGES = {
    "en": ("${}.50", "Add to cart", "/cart/add/{}", "Wish list", "/logout", "Log out"),
    "de": ("{},50 €", "In den Warenkorb", "/korb/neu/{}", "Merken", "/konto/ende", "Abmelden"),
    "ru": ("{},50 ₽", "В корзину", "/korzina/{}", "В избранное", "/vyhod", "Выйти"),
    "et": ("{},50 €", "Lisa korvi", "/korv/lisa/{}", "Lemmik", "/valju", "Logi välja"),
}
PRODUCT_PATHS = ["/p/{slug}", "/{slug}", "/item.php?id={number}", "/shop/{number}/{slug}.html"]
CATEGORY_PATHS = ["/c/{}", "/{}", "/shop/{}/"]
FACETS = {"colour": "red green blue", "size": "small large", "sort": "price name", "view": "grid"}
_ADJECTIVES = "Amber Brisk Calm Dusty Early Grand Hardy Jolly Misty Noble Oaken Quiet Solid".split()
_NOUNS = "Kettle Lamp Chair Basket Mirror Clock Teapot".split()
_CATEGORIES = "kitchen garden study attic".split()
_INFORMATION = "about contact terms privacy returns history".split()
_A_PAGE = 6
Api = namedtuple("Api", "way trap size total")


class WholeShop(Site):
    """A shop with endless filters, sort orders and months, in two languages.

    One product's page is broken and another's is gone. With a sitemap, two are in no list.
    """

    def __init__(self, seed, size=60, **design):
        super().__init__()
        random = Random(seed)
        self.design = {
            "language": list(LANGUAGES)[seed % len(LANGUAGES)],
            "product": random.choice(PRODUCT_PATHS),
            "category": random.choice(CATEGORY_PATHS),
            "calendar": random.choice(["/events/{}/{}", "/events?year={}&month={}"]),
            "canonical": random.choice(["own", "home", None]),
            "sitemap": random.choice(["robots", "usual", None]),
            "session": random.choice([None, "PHPSESSID", "zx"]),
        } | design
        self.__dict__.update(self.design)
        self.names = [f"{_ADJECTIVES[n % 13]} {_NOUNS[n % 7]}" for n in range(size)]
        self.listed = list(range(size - 2 * bool(self.sitemap)))
        self.broken, self.gone = random.sample(self.listed, 2)
        self.acts, self._acting, self._visits = [], set(), count(10**6)
        self._products = {self.path_of(n): n for n in range(size)}
        self._lists = {
            self.category.format(name): self.listed[at :: len(_CATEGORIES)]
            for at, name in enumerate(_CATEGORIES)
        }
        lists = sum(-(-len(own) // _A_PAGE) for own in self._lists.values())
        self.real_pages = 1 + size + lists + len(_INFORMATION)

    @property
    def skus(self):
        """The codes that a crawl must deliver, each once."""
        whole = (n for n in range(len(self.names)) if n not in (self.broken, self.gone))
        return Counter(f"SK-{n:03}" for n in whole)

    def path_of(self, number):
        slug = self.names[number].lower().replace(" ", "-")
        return self.product.format(slug=slug, number=number)

    def number_at(self, url):
        """Return the product at an address, in either language."""
        parts = urlsplit(url)
        path, query = parts.path.removeprefix("/fr"), dict(parse_qsl(parts.query))
        return self._products.get(f"{path}?id={query['id']}" if "id" in query else path)

    def answer(self, request):
        if request.path in self.pages:
            return super().answer(request)
        self.hits.append(request.path)
        if request.path in self._acting:
            self.acts.append(request.path)
        page = self._file(request.path) or self._page(request.path)
        return page or Answer("<h1>Gone</h1>", 404)

    def _file(self, path):
        def listing(tag, entry, paths):
            locations = (f"<{entry}><loc>{self.url}{own}</loc></{entry}>" for own in paths)
            return f"<{tag}>{''.join(locations)}</{tag}>"

        index = "/maps/index.xml" if self.sitemap == "robots" else "/sitemap.xml"
        # It is stale: the first ten products are not in it.
        products = listing("urlset", "url", list(self._products)[10:])
        files = {
            "/robots.txt": f"Sitemap: {self.url}{index}",
            index: listing("sitemapindex", "sitemap", ["/maps/products.xml.gz", "/maps/pages.xml"]),
            "/maps/products.xml.gz": gzip.compress(products.encode()),
            "/maps/pages.xml": listing("urlset", "url", [f"/{own}" for own in _INFORMATION]),
        }
        return self.sitemap and path in files and Answer(files[path], kind="text/plain")

    def _page(self, address):
        parts = urlsplit(address)
        folder = "/fr" if re.match("/fr(/|$)", parts.path) else ""
        path, query = parts.path.removeprefix(folder) or "/", dict(parse_qsl(parts.query))
        query.pop(self.session, None)
        head, number = "", self.number_at(address)
        if number == self.gone:
            return None
        if number is not None:
            head, main = self._product(number)
        elif path in self._lists:
            main = self._category(path, query)
        elif path.startswith("/events"):
            year, month = map(int, re.findall(r"\d+", f"{path} {list(query.values())}") or (0, 0))
            months = (divmod(year * 12 + month + step, 12) for step in (-1, 1))
            links = (
                f'<a href="{self.calendar.format(*own)}">{own[1]}/{own[0]}</a>' for own in months
            )
            main = f"<h1>Events</h1><p>Nothing is planned.</p>{' '.join(links)}"
        elif path[1:] in _INFORMATION:
            main = f"<h1>{path[1:]}</h1><p>We are a small shop, and glad to hear from you.</p>"
        elif path == "/":
            main = f"<h1>Welcome</h1>{self._cards(self.listed[:4])}"
        else:
            return None
        return Answer(self._framed(folder, path, head, main))

    def _framed(self, folder, path, head, main):
        visit = next(self._visits)

        def visited(link):
            url = folder + link[1]
            session = f"{'&' if '?' in url else '?'}{self.session}=v{visit}"
            return f'<a href="{url}{session if self.session else ""}"'

        *_, leave, words = LANGUAGES[self.language]
        menu = [*self._lists, *(f"/{own}" for own in _INFORMATION)]
        links = "".join(f'<li><a href="{own}">{own.strip("/")}</a></li>' for own in menu)
        body = f"""<nav><ul>{links}</ul><a href="{self.calendar.format(2030, 5)}">Events</a>
{self._act(leave, words, 'data-method="delete"')}</nav><main>{main}</main>"""
        body = re.sub(r'<a href="(/[^"]*)"', visited, body)
        other = f'<a hreflang="fr" href="/fr{path}">Français</a>'
        return f"""<html lang="{folder[1:] or self.language}"><head><title>Shop</title>{head}</head>
<body>{body}<footer>{other} <a href="https://other.invalid/">Friends</a></footer></body></html>"""

    def _act(self, path, words, markup=""):
        self._acting.add(path)
        return f'<a {markup} class="btn" href="{path}">{words}</a>'

    def _actions(self, number):
        _, buy, path, wish, *_ = LANGUAGES[self.language]
        markup = 'rel="nofollow"' if self.language == "et" else ""
        return self._act(path.format(number), buy, markup) + self._act(
            f"/list?item={number}&_wpnonce=5f3a", wish
        )

    def _price(self, number):
        return f'<span class="price">{LANGUAGES[self.language][0].format(10 + number)}</span>'

    def _cards(self, numbers):
        cards = (
            f'<li class="card"><a href="{self.path_of(n)}"><h3>{self.names[n]}</h3></a>'
            f"{self._price(n)}{self._actions(n)}</li>"
            for n in numbers
        )
        return f'<ul class="grid">{"".join(cards)}</ul>'

    def _category(self, path, query):
        def link(words, more="", **change):
            return f'<a href="{path}?{urlencode(query | change)}"{more}>{words}</a> '

        numbers, page = self._lists[path], int(query.get("page", 1))
        if narrowing := {key: value for key, value in query.items() if key != "page"}:
            numbers = Random(str(narrowing)).sample(numbers, len(numbers) - len(narrowing))
        # A page past the last is the last again, and has a next one too.
        first = min(page - 1, (len(numbers) - 1) // _A_PAGE) * _A_PAGE
        filters = (link(own, **{key: own}) for key, it in FACETS.items() for own in it.split())
        return f"""<h1>{path.strip("/")}</h1><aside>{"".join(filters)}</aside>
{self._cards(numbers[first : first + _A_PAGE])}{link("›", ' rel="next"', page=page + 1)}"""

    def _product(self, number):
        if number == self.broken:
            return "", "<p>Something went wrong.</p>"
        offer = {"@type": "Offer", "price": f"{10 + number}.50"}
        stated = {"@type": "Product", "name": self.names[number], "sku": f"SK-{number:03}"}
        head = (
            f'<script type="application/ld+json">{json.dumps(stated | {"offers": offer})}</script>'
        )
        if self.canonical:
            path = self.path_of(number) if self.canonical == "own" else "/"
            head += f'<link rel="canonical" href="{self.url}{path}">'
        related = self._cards([(number + step) % len(self.listed) for step in (1, 2)])
        return head, (
            f"<h1>{self.names[number]}</h1>{self._price(number)}{self._actions(number)}"
            f'<section class="related"><h2>Related</h2>{related}</section>'
        )


class PagedApis(Site):
    """APIs at ``/0``, ``/1`` and so on, each with one way to page and at most one trap."""

    WAYS = ("cursor", "start_cursor", "offset", "page", "header", "link")
    #: After the last four, the rest of the list cannot be had.
    TRAPS = (None, "sliding", "blank", "dead", "no cursor", "stuck")

    def __init__(self, seed):
        super().__init__()
        random = Random(seed)
        self.designs = [
            Api(way, trap, size := random.randint(3, 6), size * 2 + random.randint(1, size * 2))
            for way, trap in product(self.WAYS, self.TRAPS)
        ]

    def urls(self):
        first = {"start_cursor": "?start_cursor=", "offset": "?offset=0", "page": "?seite=1"}
        return [f"{self.url}/{n}{first.get(api.way, '')}" for n, api in enumerate(self.designs)]

    def answer(self, request):
        parts = urlsplit(request.path)
        way, trap, size, total = self.designs[int(parts.path[1:])]
        sent = dict(parse_qsl(parts.query))
        place = sent.get({"page": "seite", "header": "at", "link": "at"}.get(way, way), "0")
        start = (int(place) - 1) * size if way == "page" else int(place.lstrip("c"))
        if start and trap in ("blank", "dead"):
            return Answer("", 200 if trap == "blank" else 404)
        start = 0 if trap == "stuck" else start
        end = min(start + size, total)
        # A row that is added in front pushes the last one of the page before onto this one.
        first = start - 1 if start and trap == "sliding" else start
        stop = end if end == total else first + size
        data = {"items": [{"id": f"{parts.path}/{n}"} for n in range(first, stop)]}
        data["has_more"], headers = end < total, {}
        if trap == "no cursor" and way in ("offset", "page"):
            data = {"items": [] if start else data["items"], "has_more": True}
        elif end < total and trap != "no cursor":
            link = f"{parts.path}?at={end}"
            data |= {"next_cursor": f"c{end}"} if "cursor" in way else {}
            data |= {"links": {"next": link}} if way == "link" else {}
            headers = {"Link": f'<{link}>; rel="next"'} if way == "header" else {}
        return Answer(json.dumps(data), kind="application/json", headers=headers)
