"""The article strategy, and the main view."""

from datetime import date, datetime, timedelta, timezone

import pytest

from scrapy_extract import ArticleStrategy, ConfigError, Page
from tests.support.news import FRAME, PARAGRAPHS, TEXT, TITLE, URL, page
from tests.support.shop import BUY, cards, script


def read(*arguments, **keys):
    [record] = ArticleStrategy().run(page(*arguments, **keys))
    return record


def entity(**keys):
    return script({"@type": "NewsArticle", "headline": TITLE} | keys)


def test_a_whole_record():
    head = entity(
        author=[{"@type": "Person", "name": "A. Penn"}, {"@type": "Person", "name": "B. Scribe"}],
        datePublished="2026-03-05T09:30:00+01:00",
        dateModified="2026-03-06",
        description="Two weeks late.",
        image={"url": "/frost.jpg"},
    )
    assert read("<p>By A. Penn and B. Scribe</p>", head, lang="en_gb") == {
        "url": URL,
        "canonical_url": URL,
        "title": TITLE,
        "authors": ["A. Penn", "B. Scribe"],
        "published": datetime(2026, 3, 5, 9, 30, tzinfo=timezone(timedelta(hours=1))),
        "modified": date(2026, 3, 6),
        "description": "Two weeks late.",
        "body": "\n\n".join(PARAGRAPHS),
        "image": "https://news.example/frost.jpg",
        "language": "en-GB",
    }


def test_the_body_as_markdown_and_the_main_view():
    own = page(
        text=f'{TEXT}<h2>Prices</h2><p>See <a href="/prices">the <b>list</b></a> for more on this.</p>'
    )
    [record] = ArticleStrategy(body="markdown").run(own)
    for text in (record["body"], own.view("main")):
        assert "\n\n## Prices\n\n" in text
        assert "(https://news.example/prices)" in text
        assert "Privacy" not in text
    with pytest.raises(ConfigError, match="body"):
        ArticleStrategy(body="html")


def test_lists_and_tables_in_a_plain_body():
    more = "<ul><li>Sencha, steamed</li><li>Hojicha, roasted</li></ul><table><tr><td>Uji</td><td>40</td></tr></table>"
    assert read(text=TEXT + more + TEXT.replace("hills", "dales"))["body"].split("\n\n")[4:6] == [
        "Sencha, steamed\nHojicha, roasted",
        "Uji | 40",
    ]


def test_the_shared_tree_is_left_as_it_was():
    own = page()
    before = own.root.xpath("count(//*)")
    ArticleStrategy().run(own)
    assert own.root.xpath("count(//*)") == before


@pytest.mark.parametrize(
    "heading",
    [
        f'<h1 class="logo">The Daily Leaf</h1><h2>{TITLE}</h2>',
        f'<h1><span class="kicker">Japan</span> {TITLE}</h1>',
        f'<h1><span class="a">Japan</span><span class="headline">{TITLE}</span></h1>',
        "",
    ],
)
def test_the_title(heading):
    assert read(heading=heading)["title"] == TITLE


@pytest.mark.parametrize(
    ("byline", "head", "authors"),
    [
        ("<p>By A. Penn</p>", "", ["A. Penn"]),
        ('<p class="byline">By A. Penn, B. Scribe and C. Reader | 5 March 2026</p>', "", ["A. Penn", "B. Scribe", "C. Reader"]),
        ('<p>By <a href="/author/a">A. Penn</a> and <a href="/author/b">B. Scribe</a></p>', "", ["A. Penn", "B. Scribe"]),
        ("", '<meta name="author" content="A. Penn">', ["A. Penn"]),
        ("", '<meta property="article:author" content="https://social.example/leaf">', []),
        ("<p>By A. Penn</p>", entity(author={"@type": "Organization", "name": "The Daily Leaf"}), ["A. Penn"]),
        ('<figure><figcaption>Photo by <a href="/p">C. Lens</a></figcaption></figure>', "", []),
        ('<p class="byline">By A. Penn, Senior Farming Correspondent</p>', "", ["A. Penn"]),
        ('<p class="byline">By A. Penn</p>', '<meta name="author" content="Theme Works">', ["A. Penn"]),
        ('<div class="author"><a href="/@a">A. Penn</a> <button>Follow</button></div>', "", ["A. Penn"]),
        ("<p>By now the frost has gone</p>", "", []),
        ('<div class="abstract author"><h2>Abstract</h2></div>', "", []),
    ],
)  # fmt: skip
def test_authors(byline, head, authors):
    assert read(byline, head)["authors"] == authors


@pytest.mark.parametrize("lang", ["de", ""])
def test_a_byline_in_the_pages_language(lang):
    byline = "<p>05.03.2026 13:30 von A. Penn und B. Scribe</p>"
    assert read(byline, lang=lang)["authors"] == ["A. Penn", "B. Scribe"]


@pytest.mark.parametrize("lang", ["en", "de", "es", "it", ""])
@pytest.mark.parametrize("name", ["Di Wang", "Von Diaz", "José Ortega y Gasset"])
def test_a_word_of_some_language_cuts_no_name(name, lang):
    head = entity(author={"@type": "Person", "name": name})
    assert read("", head, lang=lang)["authors"] == [name]
    assert read("", f'<meta name="author" content="{name}">', lang=lang)["authors"] == [name]


def test_a_template_that_says_english_above_another_language():
    text = (
        "<p>Der Frost hat die Ernte verzögert, und die Preise werden wohl noch weiter steigen.</p>"
    )
    byline = """<p>Von Anna Penn und Bo Scribe</p><p>Aktualisiert am 15.03.2026</p>
    <p>Veröffentlicht am 14.03.2026</p><p>Kommentare, Seite drucken, zurück</p>"""
    record = read(byline, text=text * 8, lang="en-US")
    assert record["authors"] == ["Anna Penn", "Bo Scribe"]
    assert (record["published"], record["language"]) == (date(2026, 3, 14), "en-US")


def test_a_person_that_is_a_whole_byline():
    head = entity(author={"@type": "Person", "name": "Von Ada Penn und Bo Scribe"})
    assert read("", head, lang="de")["authors"] == ["Ada Penn", "Bo Scribe"]


@pytest.mark.parametrize(
    ("byline", "lang", "published", "modified"),
    [
        ("<p>5 March 2026</p>", "en", date(2026, 3, 5), None),
        ('<time datetime="2026-03-05T09:30">An hour ago</time>', "en", datetime(2026, 3, 5, 9, 30), None),
        ("<p>Published March 5, 2026. Updated March 9, 2026</p>", "en", date(2026, 3, 5), date(2026, 3, 9)),
        ("<p>Updated: 9 March 2026</p>", "en", None, date(2026, 3, 9)),
        ("<p>05.03.2026, 13:30 Uhr</p>", "de", datetime(2026, 3, 5, 13, 30), None),
        ("<p>2026年3月5日</p>", "ja", date(2026, 3, 5), None),
        ("", "en", None, None),
    ],
)  # fmt: skip
def test_dates(byline, lang, published, modified):
    record = read(byline, lang=lang)
    assert (record["published"], record["modified"]) == (published, modified)


def test_a_date_in_the_address():
    assert read(url="https://news.example/2026/03/05/tea")["published"] == date(2026, 3, 5)


def test_comments_give_neither_author_nor_date():
    comment = '<li><b class="author">A. Reader</b> <time datetime="2026-04-01">1 April</time><p>Well put.</p></li>'
    record = read(after=f'<ol class="comments">{comment * 3}</ol>')
    assert (record["authors"], record["published"]) == ([], None)
    assert "Well put" not in record["body"]


def test_dates_that_conflict_are_withheld():
    own = page(
        head='<meta name="pubdate" content="2026-03-05"><meta name="dc.issued" content="2025-01-01">'
    )
    assert ArticleStrategy().run(own)[0]["published"] is None
    assert [reject.field for reject in own.rejects] == ["published"]


TEASERS = "".join(
    f'<article class="teaser"><h2><a href="/story/{n}">Story number {n}</a></h2><time>{n + 1} March 2026</time><p>{text}</p></article>'
    for n, text in enumerate(PARAGRAPHS)
)


@pytest.mark.parametrize(
    ("main", "url"),
    [
        (f'<h1>Sencha</h1><p class="price">$4.50</p>{BUY}{TEXT}', URL),
        (f"<h1>Teas</h1><ul>{cards(*['$3.00'] * 8)}</ul>{TEXT}", URL),
        (f"<h1>World</h1>{TEASERS}", URL),
        (f"<h1>Privacy</h1>{TEXT}", "https://news.example/privacy"),
        ("<h1>Page not found</h1><p>Try the search.</p>", URL),
    ],
)
def test_a_page_of_another_kind_gives_nothing(main, url):
    assert (
        ArticleStrategy().run(Page(FRAME.format(main=main, head="", title="", lang="en"), url))
        == []
    )


def test_the_body_goes_on_after_a_long_table():
    rows = "".join(f"<tr><td>Hill {n}</td><td>{n} tonnes</td></tr>" for n in range(40))
    ending = PARAGRAPHS[0].replace("northern", "highest")
    main = f"<section><h1>{TITLE}</h1>{TEXT}</section><table>{rows}</table><p>{ending}</p>"
    [record] = ArticleStrategy().run(FRAME.format(main=main, head="", title=TITLE, lang="en"))
    assert record["body"].endswith(ending)


A, B, C, D = (f"<p>{it}</p>" for it in PARAGRAPHS)
ABOUT = "<p>The Daily Leaf is owned by its readers, who have met each spring for a century to elect its board and its editor.</p>"
HEADING = f"<h1>{TITLE}</h1><p>By A. Penn</p>"


def body_of(html, **options):
    frame = FRAME.replace("<main>{main}</main>", "{main}")
    [record] = ArticleStrategy(**options).run(
        Page(frame.format(main=html, head="", title=TITLE, lang="en"), URL)
    )
    return record["body"]


@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.parametrize(
    ("html", "words"),
    [
        ("<p>Picking starts on <time>2 April</time> at <time>7.30am</time> in Uji.</p>", "on 2 April at 7.30am in"),
        ("<p>Each picker needs a <button>basket</button> of her own.</p>", "basket"),
        ("<p>Each picker needs a <label>basket</label> of her own.</p>", "needs a basket of"),
        ('<p>So wrote <span class="author">Lu Yu</span> in his book.</p>', "wrote Lu Yu in"),
        ("<ul><li>It ends in <time>May</time>, as ever</li><li>It pays well</li></ul>", "in May, as"),
        ('<pre><span class="comment"># steep</span>\n<span class="meta">if</span> hot:\n    <span class="a">pour</span><span class="b">(</span>)</pre>', "# steep\nif hot:\n    pour()"),
        (f'<button aria-controls="a">Why so late?</button><div id="a">{ABOUT}</div>', "Why so late?"),
        (f'<h3><button aria-expanded="false">Why so late?</button></h3><div class="accordion" hidden>{ABOUT}</div>', "Why so late?"),
        (f'<button class="faq">Why so late?</button><div>{ABOUT}</div>', "Why so late?"),
        (f'<h3><button aria-controls="a">The paper</button></h3><div id="a" hidden>{ABOUT}</div>', "owned by its readers"),
        ('<figure class="highlight"><pre><code>steep(80)</code></pre></figure>', "steep(80)"),
        ("<table><tr><td><time>2 April</time></td><td>Uji</td></tr><tr><td><time>9 April</time></td><td>Yame</td></tr></table>", "9 April | Yame"),
        (f"<details><summary>Why so late?</summary>{ABOUT}</details>", "Why so late?"),
        ('<p>The yield is <math alttext="x^2"><msup><mi>x</mi><mn>2</mn></msup></math> at best.</p>', "x^2"),
    ],
)  # fmt: skip
def test_no_word_inside_the_text_is_lost(html, words, form):
    assert words in body_of(f"<article>{HEADING}{A}{B}{html}{C}{D}</article>", body=form)


@pytest.mark.parametrize(
    "html",
    [
        f'<main>{HEADING}<div class="lede">{A}</div><div class="article-body">{B}{C}{D}</div></main>',
        f'<table><tr><td>{HEADING}{"<br> <br>".join(PARAGRAPHS)}</td></tr></table>',
        f'<header>{HEADING}{A}</header><div class="entry-content">{B}{C}{D}</div>',
        f'<main>{HEADING}<div><div class="article-body">{A}{B}</div></div><div class="ad">Advertisement</div><div><div class="article-body">{C}{D}</div></div></main>',
        f'{HEADING}<div><div class="post-content one">{A}{B}</div></div><div><div class="post-content two">{C}{D}</div></div>',
        f'<div class="entry-content">{ABOUT}{ABOUT.replace("spring", "autumn")}{ABOUT}</div><main>{HEADING}{TEXT}</main>',
        f'<main>{HEADING}{TEXT}</main><div class="entry-content">{ABOUT}{ABOUT.replace("spring", "autumn")}{ABOUT}</div>',
        f'<div>{TEASERS.replace("Growers", "Traders")}</div><div>{HEADING}<div class="copy">{TEXT}</div></div>',
        f'<article>{HEADING}{A}{B}{ABOUT.replace("<p>", "<p hidden>")}{C}{D}</article>',
        f'<style>.draft {{display: none}}</style><article>{HEADING}{TEXT}<div class="draft">{ABOUT}</div></article>',
        f'<article>{HEADING}{A.replace("hills", "hills<i hidden> or so</i>")}{B}{C}{D}</article>',
        f'<article>{HEADING}{A}<div class="hidden">{B}{C}{D}</div></article>',
        f'<article>{HEADING}<figure>{ABOUT}</figure><div class="article-body">{A}{B}{B}{C}{D}</div></article>',
    ],
)  # fmt: skip
def test_the_body_is_all_of_the_text_and_no_other(html):
    assert body_of(html) == "\n\n".join(PARAGRAPHS)


def test_a_text_that_only_the_metadata_holds():
    assert read(head=entity(articleBody=" ".join(PARAGRAPHS)), text="")["body"].endswith(
        PARAGRAPHS[-1]
    )


def parts(link):
    return "".join(
        f'<section><h2>Hill {n}</h2><img src="/{n}.jpg">{text}<a href="{link}/{n}">Read the report on this hill</a></section>'
        for n, text in enumerate((A, B, C, D, A))
    )


def is_article(main, head="", lang="en"):
    own = Page(FRAME.format(main=main, head=head, title=TITLE, lang=lang), URL)
    return bool(ArticleStrategy().run(own))


@pytest.mark.parametrize(
    "text",
    [
        "".join(it.replace("first picking", f'<a href="/story/{n}">first picking</a>') for n, it in enumerate((A, B, C, D))),
        "".join(f"<div>{it}</div>".replace("first picking", f'<a href="/story/{n}">first picking</a>') for n, it in enumerate((A, B, C, D))),
        TEXT.replace(" will ", "<br>will ").replace(" burned ", "<br>burned ").replace(" Prices", "<br>Prices"),
        TEXT.replace(" will ", " <em>will</em> ").replace(" burned ", " <b>burned</b> "),
        "<p>" + ", ".join(f'<a href="/topic/{n}">Farming in valley {n}</a>' for n in range(6)) + f"</p>{TEXT}",
        f"<p>By A. Penn</p><p>5 March 2026</p>{ABOUT}{parts('https://growers.example')}",
        f"<p>By A. Penn</p><p>5 March 2026</p>{parts('/reports')}",
    ],
)  # fmt: skip
def test_links_and_breaks_in_the_text_make_it_no_less_an_article(text):
    assert is_article(f"<h1>{TITLE}</h1>{text}")


@pytest.mark.parametrize(
    ("controls", "lang"),
    [
        ("<form><button>Agree and continue</button><button>Decline</button></form>", "en"),
        ('<form><input type="submit" value="Alle akzeptieren"></form>', "de"),
        ('<div><a href="/refus">Refuser</a> <button>Tout accepter</button></div>', "fr"),
    ],
)
def test_a_page_that_asks_for_consent(controls, lang):
    assert not is_article(f"<h1>Cookies</h1>{TEXT}{controls}", lang=lang)
    assert is_article(f'<h1>{TITLE}</h1>{TEXT}<div role="dialog">{controls}</div>', lang=lang)


def test_a_thread_is_no_article():
    posts = (
        f'<div class="post"><a class="author" href="/profile/{n}">Ann Leaf{"e" * n}</a> <a href="#p{n}">{n + 1} March 2026</a><div>{text}</div></div>'
        for n, text in enumerate((A, B, C, D, A, B))
    )
    assert not is_article(f"<h1>{TITLE}</h1>{''.join(posts)}")


@pytest.mark.parametrize("kind", ["Recipe", "HowTo"])
def test_a_guide_is_an_article(kind):
    head = script(
        {"@type": kind, "name": TITLE, "author": "A. Penn", "datePublished": "2026-03-05"}
    )
    record = read(head=head)
    assert (record["authors"], record["published"]) == (["A. Penn"], date(2026, 3, 5))


@pytest.mark.parametrize("key", ["liveBlogUpdate", "hasPart", "citation"])
def test_an_article_inside_the_pages_own_gives_no_value(key):
    part = {"@type": "BlogPosting", "headline": "Noon", "url": f"{URL}#1", "author": "B. Scribe"}
    inner = [part | {"datePublished": "2026-03-09T12:00"}]
    record = read(head=entity(author="A. Penn", datePublished="2026-03-05", **{key: inner}))
    assert (record["authors"], record["published"]) == (["A. Penn"], date(2026, 3, 5))


def person(name):
    return entity(author={"@type": "Person", "name": name})


def meta(name, *contents):
    return "".join(f'<meta name="{name}" content="{it}">' for it in contents)


@pytest.mark.parametrize(
    ("head", "lang", "authors"),
    [
        (meta("DC.creator", "Marlow, Ines Clara", "van Dijk, Tom"), "en", ["Ines Clara Marlow", "Tom van Dijk"]),
        (meta("citation_author", "García Márquez, Gabriel", "Penn, A. B."), "en", ["Gabriel García Márquez", "A. B. Penn"]),
        (meta("citation_author", "García Márquez, Gabriel José", "Penn, AB"), "en", ["Gabriel José García Márquez", "AB Penn"]),
        (meta("author", "Penn, Ada; Scribe, Bo"), "en", ["Ada Penn", "Bo Scribe"]),
        (meta("author", "Ada Penn, Bo Scribe"), "en", ["Ada Penn", "Bo Scribe"]),
        (meta("author", "Ada Penn &amp; Bo Scribe"), "en", ["Ada Penn", "Bo Scribe"]),
        (meta("authors", "Ada Penn"), "en", ["Ada Penn"]),
        (person("Penn, Ada Mary"), "en", ["Ada Mary Penn"]),
        (person("Ada Penn, Bo Scribe"), "en", ["Ada Penn", "Bo Scribe"]),
        (person("Ada Penn, Reuters"), "en", ["Ada Penn", "Reuters"]),
        (person("Ada Penn, PhD"), "en", ["Ada Penn"]),
        (person("María del Carmen de la Fuente"), "es", ["María del Carmen de la Fuente"]),
        (person("Rui de Sousa e Silva"), "pt", ["Rui de Sousa e Silva"]),
        (entity(author={"@type": "Organization", "name": "Marlow & Finch Research"}), "en", ["Marlow & Finch Research"]),
        (entity(author={"@type": "Organization", "name": "Food and Agriculture Organization"}), "en", ["Food and Agriculture Organization"]),
        (entity(author={"@type": "Organization", "name": "Marlow Finch & Partners, Inc."}), "en", ["Marlow Finch & Partners, Inc."]),
        (entity(author={"@type": "Organization", "name": "Royal Tea Society and Growers Union"}), "en", ["Royal Tea Society and Growers Union"]),
        (entity(author={"@type": "Organization", "name": "North Uji Green Tea Growers Union"}), "en", ["North Uji Green Tea Growers Union"]),
        (entity(author={"@type": "Person", "givenName": "Ada", "familyName": "Penn"}), "en", ["Ada Penn"]),
    ],
)  # fmt: skip
def test_a_stated_name_is_one_name(head, lang, authors):
    assert read(head=head, lang=lang)["authors"] == authors


@pytest.mark.parametrize(
    ("byline", "lang", "authors"),
    [
        ("<p>Por José Ortega y Gasset</p>", "es", ["José Ortega y Gasset"]),
        ("<p>Por José Ortega y Gasset y Ana Ruiz</p>", "es", ["José Ortega y Gasset", "Ana Ruiz"]),
        ("<p>Por Ana Ruiz y Luis Mora</p>", "es", ["Ana Ruiz", "Luis Mora"]),
        ("<p>By Ada Penn, Vice President, Harbour Services</p>", "en", ["Ada Penn"]),
        ("<p>By Ada Penn, Kyoto University</p>", "en", ["Ada Penn"]),
        ("<p>By Margaret (M.J.) Penn</p>", "en", ["Margaret (M.J.) Penn"]),
        ("<p>By Ada Penn (Kyoto)</p>", "en", ["Ada Penn"]),
        ("<p>By Ada Penn Published in Farming March 5, 2026</p>", "en", ["Ada Penn"]),
        ("<p>Von Ada Penn Aktualisiert am 05.03.2026</p>", "de", ["Ada Penn"]),
        ('<a class="byline-section" href="/c/farming">Farming</a>', "en", []),
        ('<div class="byline"><a href="/category/farming/">Farming</a></div>', "en", []),
        ('<div class="byline"><a rel="tag" href="/t/farming/">Farming</a></div>', "en", []),
    ],
)
def test_where_a_bylines_names_end(byline, lang, authors):
    assert read(byline, lang=lang)["authors"] == authors


@pytest.mark.parametrize(
    ("window", "top", "title"),
    [
        ("Oak Teas | Millside Business Directory", "<h1>Oak Teas</h1>", "Oak Teas"),
        ("Oak Teas - Millside Business Directory", "<h1>Oak Teas</h1>", "Oak Teas"),
        ("Millside Business Directory | Oak Teas", '<a href="/">Millside Business Directory</a><h1>Oak Teas</h1>', "Oak Teas"),
        ("Millside Business Directory | Oak Teas", "<h1>Oak Teas</h1>", "Oak Teas"),
        (f"Notes | {TITLE}", f"<h1>Notes</h1><h2>{TITLE}</h2>", TITLE),
        (f"{TITLE} @ Jana :: Blogs ::", f'<h1>Blogs</h1><h1><a href="/">Jana</a></h1><h2><a href="{URL}">{TITLE}</a></h2>', TITLE),
        (f"{TITLE} « Notes on tea from the hills", f'<h1><a href="https://news.example/">Notes on tea from the hills</a></h1><h2>{TITLE}</h2>', TITLE),
        ("Oak Teas - Encyclopaedia", '<h1>Oak Teas</h1><a href="https://oak.example/">Oak Teas</a>', "Oak Teas"),
        (f"The Echo » {TITLE}", f"<div>{TITLE}</div>", TITLE),
        (f"{TITLE} - Handbook", f'<h1>{TITLE}<a class="headerlink" href="#top">¶</a></h1>', TITLE),
        ("Handbook", f'<h1><a href="#top">#</a> {TITLE}</h1>', TITLE),
        (f"{TITLE} - News", f"<h1>{TITLE} – News</h1>", TITLE),
    ],
)  # fmt: skip
def test_a_title_is_not_the_sites_name(window, top, title):
    [record] = ArticleStrategy().run(Page(f"<title>{window}</title>{top}{TEXT}", URL))
    assert record["title"] == title


def test_a_kicker_that_the_shared_title_has_too():
    heading = f'<h1><span class="kicker">Japan</span> {TITLE}</h1>'
    assert (
        read(head=meta("og:title", f"Japan: {TITLE}"), heading=heading)["title"]
        == f"Japan: {TITLE}"
    )


@pytest.mark.parametrize(
    ("byline", "head", "published"),
    [
        ("", meta("citation_publication_date", "1998") + meta("citation_online_date", "2025/06/20"), None),
        ("<p>20 June 2025</p>", meta("DC.date.issued", "1998-05"), None),
        ("", entity(datePublished="1998") + meta("date", "2025-06-20"), None),
        ("<p>20 June 2025</p>", meta("DC.date.issued", "2025"), date(2025, 6, 20)),
        ('<time datetime="2022-10-15">Posted: Oct 14, 2022 | Last Updated: 24 minutes ago</time>', "", date(2022, 10, 14)),
    ],
)  # fmt: skip
def test_a_day_that_is_not_the_one_of_publication(byline, head, published):
    assert read(byline, head)["published"] == published


@pytest.mark.parametrize(
    "names", ['name="pdt" property="article:published_time"', 'name="x" itemprop="datePublished"']
)
def test_a_meta_with_two_names(names):
    assert read(head=f'<meta {names} content="2026-03-05">')["published"] == date(2026, 3, 5)


@pytest.mark.parametrize("name", ["og:image", "og:image:url", "og:image:secure_url"])
def test_the_shared_picture(name):
    head = f'<meta name="image" property="{name}" content="/frost.jpg">'
    assert read(head=head)["image"] == "https://news.example/frost.jpg"


def test_a_scope_keeps_the_body():
    own = page(after=ABOUT)
    assert ArticleStrategy(scope="article").run(own)[0]["body"] == "\n\n".join(PARAGRAPHS)
    assert own.view("main", "article").endswith(PARAGRAPHS[-1])


@pytest.mark.parametrize(
    ("links", "is_article"),
    [
        ('<a href="/frost">Our terms</a> <a href="/jobs">Jobs</a>', False),
        ('<ul><li><a href="/frost">English</a><li><a href="/fi/frost">Suomi</a></ul>', True),
        ('<a href="/frost" hreflang="en">EN</a> <a href="/halla" hreflang="fi">FI</a>', True),
        (
            '<p><a href="/frost">Our terms</a></p><ul><li><a href="/frost">English</a>'
            '<li><a href="/fi/frost">Suomi</a></ul>',
            False,
        ),
    ],
)
def test_a_choice_of_languages_in_the_footer_says_nothing_against_an_article(links, is_article):
    html = f"<main><h1>{TITLE}</h1>{TEXT}</main><footer>{links}</footer>"
    assert bool(ArticleStrategy().run(Page(html, "https://news.example/frost"))) == is_article


@pytest.mark.parametrize(
    ("byline", "head", "authors"),
    [
        ("", '<meta property="article:author" content="www.social.example/dailyleaf">', []),
        ('<div class="autoReload">Enable Auto Reload</div>', "", []),
        ('<p><a rel="author" href="/u/1">Leafy420</a></p>', "", ["Leafy420"]),
    ],
    ids=["address", "class", "digits"],
)
def test_what_only_looks_like_a_name_or_its_end(byline, head, authors):
    assert read(byline, head)["authors"] == authors
