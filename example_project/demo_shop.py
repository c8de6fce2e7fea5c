"""A made-up shop on loopback, with books in two designs and teas on two days.

Run it as `python demo_shop.py [--redesigned] [--next-day]`.
"""

import json
import sys
import threading
from contextlib import suppress
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ADJECTIVES = "Quiet Amber Hollow Northern Paper Salted Winter Crooked Distant Borrowed".split()
NOUNS = "Harbour Orchard Lantern Atlas Meadow Staircase Ferry Almanac Compass Garden Tide".split()
TAGS = "travel history cooking poetry science mystery nature".split()
BOOKS_A_PAGE = 20
TEAS = [
    f"{kind} {leaf}"
    for kind in ("Spring", "Smoked", "Jasmine")
    for leaf in "Sencha Oolong Assam Keemun Ceylon Darjeeling".split()
]
TEAS_A_PAGE = 8
JOBS = [
    ("Bookseller", "Whitby", "£24,000 - £26,000 a year"),
    ("Tea buyer", "Leeds", "£31,000 a year"),
    ("Weekend packer", "Whitby", "£12.50 an hour"),
    ("Bookbinder", "York", "£28,000 - £30,000 a year"),
    ("Van driver", "Scarborough", "£14 an hour"),
    ("Bookkeeper", "Leeds", "£2,400 a month"),
]
JOBS_A_PAGE = 3
#: How the teas differ a day later. One price has lost its decimal point, and one tea is gone.
NEXT_DAY = {
    2: {"price": "7.90", "regular_price": "9.50"},
    7: {"price": "9.25"},
    8: {"in_stock": False},
    11: {"price": "950.00"},
    14: None,
    19: {"name": "Autumn Hojicha", "price": "6.50", "regular_price": "", "in_stock": True},
}

HOME = '<h1>Harbour Books</h1><p><a href="/teas">Teas</a> <a href="/news">News</a></p>'
ABOUT = """<h1>About us</h1>
<p>We are a small shop by the harbour, and have sold second-hand books for forty years.</p>
<p>Parcels leave every weekday by courier, and most arrive within three days.</p>
<p>If a book disappoints, return it within thirty days for a full refund.</p>
<p>Write to <a href="mailto:desk@shop.example">the desk</a> or call +44 20 7946 0958.</p>"""
NEWS = """<article><h1>Frost delays the tea harvest</h1><p>By Harbour Books, <time>5 March 2026</time></p>
<p>A night of frost has burned the youngest leaves on the upper slopes, and the gardens that we buy from will start picking two weeks late.</p>
<p>The lower gardens were spared, so we expect enough of the spring teas for everyone who has ordered, though not before the middle of May.</p></article>"""
LIVE = """<h1>New this week</h1><div id="shelf"></div><script>
fetch("/api/books").then(reply => reply.json()).then(({books}) => {
  shelf.innerHTML = books.slice(0, 5).map(book => `<article class="book"><h2>
    <a href="/book/${book.id}">${book.title}</a></h2><p class="price">£${book.price}</p></article>`).join("");
});</script>"""


def book(number):
    volume = f", Volume {number // 110 + 1}" if number >= 110 else ""
    return {
        "id": number,
        "title": f"The {ADJECTIVES[number % 10]} {NOUNS[number % 11]}{volume}",
        "price": f"{5 + number * 7 % 40}.{number * 13 % 100:02}",
        "isbn": f"979-8-{number * 7919 % 100000:05}-{number % 1000:03}-{number % 10}",
        "published": (date(1990, 1, 1) + timedelta(days=number * 211 % 12000)).isoformat(),
        "tags": [TAGS[(number + step * 3) % 7] for step in range(1 + number % 3)],
    }


def layout(main):
    return f"""<!doctype html><html lang="en-GB"><meta charset="utf-8"><title>Harbour Books</title>
<nav><a href="/catalogue/1">Catalogue</a> <a href="/about">About</a></nav>
<main>{main}</main><footer>Harbour Books is not a real shop.</footer></html>"""


def book_page(entry, redesigned=False):
    day = date.fromisoformat(entry["published"])
    if redesigned:
        chips = "".join(f'<li class="tag-chip">{tag}</li>' for tag in entry["tags"])
        return layout(f"""<section class="product"><header><h1 class="product-name">{entry["title"]}</h1></header>
<p class="price">Free delivery</p><div class="buy-box"><span class="amount">£{entry["price"]}</span></div>
<dl class="facts"><dt>Published:</dt><dd>{day:%b} {day.day}, {day.year}</dd><dt>ISBN:</dt><dd>{entry["isbn"]}</dd></dl>
<ul class="tag-list">{chips}</ul></section>""")
    links = " ".join(f'<a href="/tag/{tag}">{tag}</a>' for tag in entry["tags"])
    return layout(f"""<h1>{entry["title"]}</h1><p class="price">£{entry["price"]}</p>
<table><tr><th>ISBN</th><td>{entry["isbn"]}</td></tr><tr><th>Published</th><td>{day.day} {day:%B %Y}</td></tr></table>
<p class="tags">{links}</p>""")


def catalogue_page(number, size):
    first = (number - 1) * BOOKS_A_PAGE + 1
    cards = "".join(
        f"""<article class="book"><h2><a href="/book/{entry["id"]}">{entry["title"]}</a></h2>
<p class="price">£{entry["price"]}</p></article>"""
        for entry in map(book, range(first, min(first + BOOKS_A_PAGE, size + 1)))
    )
    onward = f'<a rel="next" href="/catalogue/{number + 1}">Next</a>'
    return layout(cards + (onward if number * BOOKS_A_PAGE < size else ""))


def tea(number):
    price = 4 + number * 7 % 9
    return {
        "name": TEAS[number - 1],
        "price": f"{price}.50",
        "regular_price": f"{price + 3}.00" if number % 3 == 0 else "",
        "in_stock": number % 5 != 0,
    }


def teas(is_next_day=False):
    today = {n: tea(n) for n in range(1, len(TEAS) + 1)}
    edits = NEXT_DAY if is_next_day else {}
    return {n: today.get(n, {}) | edits.get(n, {}) for n in today | edits if edits.get(n, True)}


def tea_cards(numbers, shelf):
    cards = (
        f'<li><a href="/tea/{n}"><h3>{shelf[n]["name"]}</h3></a><span>£{shelf[n]["price"]}</span></li>'
        for n in numbers
    )
    return f"<ul>{''.join(cards)}</ul>"


def tea_page(entry, shelf=None):
    """It has no metadata, and several sums that are not its price."""
    former = entry["regular_price"] and f"<s>£{entry['regular_price']}</s>"
    offer = "<button>Add to basket</button>" if entry["in_stock"] else "<p>Sold out</p>"
    return layout(f"""<p>Free delivery over £30.00</p><h1>{entry["name"]}</h1>
<div><p>{former} <b>£{entry["price"]}</b></p><p>Delivery: £3.95</p></div>{offer}
<h2>You may also like</h2>{tea_cards((1, 2, 3), shelf or teas())}""")


def teas_page(number, shelf):
    numbers = list(shelf)[(number - 1) * TEAS_A_PAGE : number * TEAS_A_PAGE]
    onward = f'<a href="/teas/{number + 1}">Next</a>' if number * TEAS_A_PAGE < len(shelf) else ""
    return layout(f"<h1>Teas</h1>{tea_cards(numbers, shelf)}{onward}")


def job_page(number):
    """It has no metadata, only labels."""
    title, place, pay = JOBS[number - 1]
    return layout(f"""<h1>{title}</h1><p>Come and work by the harbour.</p>
<dl><dt>Employer</dt><dd>Harbour Books</dd><dt>Based in</dt><dd>{place}</dd><dt>Pay</dt><dd>{pay}</dd>
<dt>Rota</dt><dd>{number % 4 + 2} days a week</dd><dt>Apply by</dt><dd>{number + 10} May 2026</dd></dl>""")


def jobs_page(number):
    numbers = range(1, len(JOBS) + 1)[(number - 1) * JOBS_A_PAGE : number * JOBS_A_PAGE]
    rows = (f'<li><h2><a href="/job/{n}">{JOBS[n - 1][0]}</a></h2>Apply now</li>' for n in numbers)
    onward = f'<a href="/jobs/{number + 1}">Next</a>' if number * JOBS_A_PAGE < len(JOBS) else ""
    return layout(f"<h1>Jobs</h1><ul>{''.join(rows)}</ul>{onward}")


def teas_reply(start):
    end = start + TEAS_A_PAGE
    part = [tea(n + 1) for n in range(len(TEAS))[start:end]]
    return {"teas": part, "total": len(TEAS), "resume": end if end < len(TEAS) else None}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind, body = self.server.page(self.path)
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


class Shop(ThreadingHTTPServer):
    """The shop. `with Shop() as shop` serves it from a thread, on a free port."""

    request_queue_size = 128

    def __init__(self, port=0, size=60):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.size = size
        #: The new design goes live after this many more book pages.
        self.redesign_after = float("inf")
        self.is_next_day = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def page(self, path):
        section, _, number = path.strip("/").partition("/")
        numbers, shelf = range(1, self.size + 1), teas(self.is_next_day)
        if section == "book" and number.isdigit() and int(number) in numbers:
            self.redesign_after -= 1
            return "text/html", book_page(book(int(number)), self.redesign_after < 0)
        if section == "catalogue" and number.isdigit():
            return "text/html", catalogue_page(int(number), self.size)
        if section == "teas" and (number or "1").isdigit():
            return "text/html", teas_page(int(number or 1), shelf)
        if section == "tea" and number.isdigit() and int(number) in shelf:
            return "text/html", tea_page(shelf[int(number)], shelf)
        if section == "jobs" and (number or "1").isdigit():
            return "text/html", jobs_page(int(number or 1))
        if section == "job" and number.isdigit() and 0 < int(number) <= len(JOBS):
            return "text/html", job_page(int(number))
        if section == "sitemap.xml":
            entries = "".join(f"<url><loc>{self.url}/book/{n}</loc></url>" for n in numbers)
            return "application/xml", f"<urlset>{entries}</urlset>"
        if section == "api" and number.startswith("teas"):
            return "application/json", json.dumps(
                teas_reply(int(number.partition("from=")[2] or 0))
            )
        if section == "api":
            return "application/json", json.dumps({"books": [book(n) for n in numbers]})
        main = {"": HOME, "about": ABOUT, "live": LIVE, "news": NEWS}.get(section)
        return "text/html", layout(main) if main else ""


if __name__ == "__main__":
    shop = Shop(port=8765)
    if "--redesigned" in sys.argv:
        shop.redesign_after = 0
    shop.is_next_day = "--next-day" in sys.argv
    print(f"Serving {shop.url}; stop with Ctrl-C")
    with suppress(KeyboardInterrupt):
        shop.serve_forever()
