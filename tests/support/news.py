"""The parts of a made-up newspaper's pages."""

from scrapy_extract import Page

URL = "https://news.example/world/tea-harvest"
TITLE = "Frost delays the tea harvest"
PARAGRAPHS = [
    f"Growers in the {place} hills say that the first picking will start two weeks late this year, "
    "after a night of frost burned the youngest leaves on the upper slopes. Prices are likely to rise."
    for place in ("northern", "southern", "eastern", "western")
]
TEXT = "".join(f"<p>{it}</p>" for it in PARAGRAPHS)
FRAME = """<!doctype html><html lang="{lang}"><head><title>{title} | The Daily Leaf</title>
<meta property="og:site_name" content="The Daily Leaf">{head}</head><body>
<header><a href="/">The Daily Leaf</a><nav><a href="/world">World</a> <span>1 June 2026</span></nav></header>
<main>{main}</main><footer><a href="/privacy">Privacy</a> © 2026 The Daily Leaf</footer></body></html>"""


def page(
    byline="", head="", *, heading=f"<h1>{TITLE}</h1>", text=TEXT, after="", url=URL, lang="en"
):
    main = f"<article>{heading}{byline}{text}</article>{after}"
    return Page(FRAME.format(main=main, head=head, title=TITLE, lang=lang), url)
