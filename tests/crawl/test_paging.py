"""Paging through APIs and "Load more", and saying so where a list stops short."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.servers import Answer
from tests.support.shop import listing
from tests.support.whole_sites import PagedApis

ROWS = {"baseSelector": "items", "fields": [{"name": "id"}]}
API = {"type": "schema", "schema": ROWS, "on_drift": "off", "next": True}
LIST = {"type": "list", "next": True}
SIZE, TOTAL = 2, 5


def reply(data, **headers):
    return Answer(json.dumps(data), kind="application/json", headers=headers)


def serve(site, apis):
    """Serve five rows at each path. ``apis`` has a parameter, its unit, and the rest of a reply."""

    def answer(request):
        url = urlsplit(request.path)
        body = request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
        is_json = request.headers.get("Content-Type") == "application/json"
        sent = json.loads(body) if is_json else dict(parse_qsl(body or url.query))
        site.hits.append((url.path, request.command, sent))
        param, as_offset, rest = apis[url.path]
        variables = sent.get("variables", sent)
        value = (json.loads(variables) if isinstance(variables, str) else variables).get(param)
        start = as_offset(value) if value else 0
        end = min(start + SIZE, TOTAL)
        data = rest(start, end if end < TOTAL else None)
        items = [{"id": f"{url.path}/{n}"} for n in range(start, end)]
        return reply({"items": items} | data, **data.pop("headers", {}))

    site.answer = answer


def by_cursor(value):
    return int(value.removeprefix("a+b/&="))


def cursor(end):
    return end and f"a+b/&={end}"


def by_page(value):
    return (int(value) - 1) * SIZE


def all_rows(paths):
    return sorted(f"{path}/{n}" for path in paths for n in range(TOTAL))


def ids(result):
    return sorted(item["id"] for item in result.items)


def titles(items):
    return sorted(int(item["title"].split()[-1]) for item in items)


def short(result):
    return {urlsplit(it["url"]).path: it["raw"] for it in result.rejects if it["kind"] == "more"}


def test_the_next_request_is_inferred(project, site):
    def link(end):
        onward = f', </link?at={end}>; title="a, <b>"; rel="next"' if end else ""
        return {"headers": {"Link": f"</link>; rel=first{onward}"}}

    apis = {
        "/link": ("at", int, lambda _, end: link(end)),
        "/cursor": ("cursor", by_cursor, lambda _, end: {"meta": {"next_cursor": cursor(end)}}),
        "/token": ("pageToken", by_cursor, lambda _, end: {"nextPageToken": cursor(end)}),
        "/ever": ("cursor", by_cursor, lambda at, end: {"cursor": cursor(at + 2), "hasMore": bool(end)}),
        "/offset": ("startAt", int, lambda at, _: {"startAt": at, "total": TOTAL}),
        "/pages": ("page", by_page, lambda at, _: {"page": at // 2 + 1, "total_pages": 3}),
        "/zero": ("page", lambda it: int(it) * 2, lambda at, _: {"page": at // 2, "nbPages": 3}),
        "/header": ("page", by_page, lambda *_: {"headers": {"X-WP-Total": TOTAL}}),
        "/counted": ("page", by_page, lambda *_: {"headers": {"X-WP-TotalPages": 3}}),
        "/nested": ("after", by_cursor, lambda _, end: {"paging": {"next": {"after": cursor(end)}}}),
        "/word": ("offset", lambda it: int(it[7:]), lambda _, end: {"offset": end and f"itr/rec{end}"}),
        "/value": ("from", int, lambda *_: {"total": {"value": TOTAL}}),
        "/full": ("page", by_page, lambda *_: {}),
    }  # fmt: skip
    serve(site, apis)
    queries = {"/header": "?page=1", "/value": "?from=0", "/full": "?limit=2&page=1"}
    urls = [site.url + path + queries.get(path, "") for path in apis]
    result = project.crawl(urls, API)
    assert (ids(result), result.rejects, len(site.hits)) == (all_rows(apis), [], 3 * len(apis))


POSTS = """
async def start(self):
    url, graph = "{url}", "query($from: String) {{ teas(after: $from) {{ id }} }}"
    variables = {{"from": None, "kind": "grün"}}
    for name, request in {{
        "form": scrapy.FormRequest(url + "/form", formdata={{"q": "grün"}}),
        "json": JsonRequest(url + "/json", data={{"page": 1}}),
        "graph": JsonRequest(url + "/graph", data={{"query": graph, "variables": variables}}),
        "guess": JsonRequest(url + "/guess", data={{"query": graph, "variables": variables}}),
        "get": scrapy.Request(url + "/get?variables=%7B%7D"),
        "zero": scrapy.Request(url + "/zero"),
    }}.items():
        request.meta["extract"] = name
        yield request
"""


def test_a_parameter_changes_in_a_query_a_form_or_json(project, site):
    def page_info(start, end):
        return {"pageInfo": {"endCursor": cursor(start + SIZE), "hasNextPage": bool(end)}}

    apis = dict.fromkeys(("/graph", "/guess", "/get"), ("from", by_cursor, page_info))
    apis["/form"] = "offset", int, lambda *_: {}
    apis["/json"] = "page", by_page, lambda *_: {}
    apis["/zero"] = "page", lambda it: int(it) * SIZE, lambda *_: {}
    serve(site, apis)
    relay = {"param": "variables.from", "value": "pageInfo.endCursor"}
    ways = {"graph": relay, "get": relay, "guess": True, "form": {"param": "offset", "step": SIZE}}
    ways |= {name: {"param": "page", "step": 1} for name in ("json", "zero")}
    project.spider([], POSTS.format(url=site.url), imports="from scrapy.http import JsonRequest")
    result = project.crawl(EXTRACT_STRATEGIES={it: API | {"next": ways[it]} for it in ways})
    assert (ids(result), short(result)) == (all_rows(apis), {})
    assert ("/form", "POST", {"q": "grün", "offset": "4"}) in site.hits
    assert ("/json", "POST", {"page": 3}) in site.hits
    assert {it["variables"]["kind"] for path, _, it in site.hits if path == "/graph"} == {"grün"}


def test_a_retry_carries_on_a_series_of_posts(project, site):
    serve(site, {"/a": ("page", by_page, lambda *_: {"total": TOTAL})})
    sound = site.answer
    site.answer = lambda request: Answer() if site.hits else sound(request)
    start = f"yield scrapy.http.JsonRequest('{site.url}/a', data={{'page': 1}})"
    project.spider([], f"async def start(self):\n    {start}")
    assert len(project.crawl(None, API, RETRY_ENABLED=False).items) == SIZE
    site.answer = sound
    assert ids(project.crawl(None, None, "-sEXTRACT_RETRY=1")) == all_rows(["/a"])[SIZE:]
    assert project.scrapy("check-crawl", "test").code == 0


def test_a_cursor_leads_past_a_page_with_no_record(project, site):
    site.pages = {
        "/": reply({"items": [{"id": 1}], "on": "a"}),
        "/?c=a": reply({"items": [], "on": "b"}),
        "/?c=b": reply({"items": [{"id": 2}], "on": ""}),
    }
    result = project.crawl(site.urls()[:1], API | {"next": {"param": "c", "value": "on"}})
    assert (ids(result), short(result)) == ([1, 2], {})


def test_a_list_that_has_more_says_so(project, site):
    def rows(*numbers, **more):
        return reply({"items": [{"id": n} for n in numbers]} | more)

    starts = {
        "/flag": rows(1, has_more=True),
        "/total": rows(2, 3, meta={"total": 9}),
        "/ignored": rows(4, next_cursor="b"),
        "/refused": rows(5, next_cursor="b"),
        "/emptied": rows(6, total=3, next="/emptied?p=2"),
        "/away": rows(7, next="http://other.example/2"),
        "/barred": rows(8, next="/barred?p=2"),
        "/whole": rows(9, 10, total=2, shop={"count": 50}),
        "/dead": rows(11, next="/dead?p=2"),
        "/late?offset=8": rows(12, 13, total=10),
        "/error?limit=1": rows(14, next_cursor=1),
        "/ends": rows(15, next_cursor="b"),
        "/word": rows(16, next="ab12"),
        "/year?start=2020": rows(17, total=4),
    }
    site.pages = starts | {
        "/ignored?cursor=b": starts["/ignored"],
        "/refused?cursor=b": Answer(status=400),
        "/emptied?p=2": rows(),
        "/error?limit=1&cursor=1": reply({"message": [{"message": "Throttled"}]}),
        "/ends?cursor=b": rows(next_cursor="c"),
        "/robots.txt": "User-agent: *\nDisallow: /barred?p",
    }
    result = project.crawl([site.url + path for path in starts], API, ROBOTSTXT_OBEY=True)
    assert ids(result) == list(range(1, 18))
    assert short(result) == {
        "/flag": "the reply says that it has more",
        "/total": "2 of 9 rows",
        "/ignored": "the reply names a next page",
        "/refused": "the reply names a next page",
        "/emptied": "1 of 3 rows",
        "/away": "http://other.example/2",
        "/barred": None,
        "/error": "the reply names a next page",
        "/word": "the reply names a next page",
        "/year": "1 of 4 rows",
    }
    assert "stopped short in 10 places" in project.scrapy("check-crawl", "test").out


def test_start_pages_that_are_each_others_next_are_not_short(project, site):
    serve(site, {"/a": ("page", by_page, lambda *_: {"total": TOTAL})})
    result = project.crawl([f"{site.url}/a?page={n}" for n in (1, 2, 3)], API)
    assert (ids(result), short(result)) == (all_rows(["/a"]), {})


def test_a_strategys_own_next_page_is_the_only_rule(project, site):
    project.write(
        "shop/own.py",
        """
        from scrapy_extract import Strategy

        class Own(Strategy):
            def run(self, page):
                return page.view("json")["items"]

            def next_page(self, page):
                return None if "?" in page.url else page.url + "?page=2"
        """,
    )
    serve(site, {"/a": ("page", by_page, lambda *_: {"total": TOTAL})})
    result = project.crawl([f"{site.url}/a"], {"type": "shop.own.Own", "next": True})
    assert (len(result.items), [it["field"] for it in result.rejects]) == (4, ["next_page"])


def test_load_more(project, site):
    def cards(start):
        return "".join(
            f'<li><a href="p/{n}">Grüner Tee {n}</a> <span class="price">1.{n:03} €</span></li>'
            for n in range(start, start + 4)
        )

    def page(start, total, control):
        return (
            f'<html lang="de"><h1>Tee</h1><p><b>4</b> von <b>{total}</b> Artikeln</p>'
            f"<ul>{cards(start)}</ul>{control}</html>"
        )

    button = '<button data-href="{}">Mehr laden</button>'.format
    site.pages = {
        "/tee/a": page(1, 12, button("/ajax/a?offset=4")),
        "/tee/b": page(13, 12, '<div data-next-url="/ajax/b?key=x"></div>'),
        "/tee/c": page(25, 9, "<button>Mehr laden</button>"),
        "/ajax/a?offset=4": cards(5),
        "/ajax/a?offset=8": cards(9) + button("/ajax/a?offset=12"),
        "/ajax/a?offset=12": "",
        "/ajax/b?key=x": reply({"data": {"html": cards(17)}, "next_url": "?key=y"}),
        "/ajax/b?key=y": reply({"data": {"html": cards(21)}, "next_url": None}),
    }
    result = project.crawl(site.urls()[:3], LIST)
    assert {it["url"]: it["price"] for it in result.items} == {
        f"{site.url}/tee/p/{n}": str(1000 + n) for n in range(1, 29)
    }
    assert short(result) == {"/tee/c": "4 of 9 rows"}
    assert "page" not in {it["kind"] for it in result.rejects}


def test_a_load_more_with_neither_an_address_nor_a_count(project, site):
    controls = {
        "/button": "</ul><div><button>Load more</button></div>",
        "/script": '</ul><a href="javascript:void(0)" class="js-load-more">↓</a>',
        "/inside": '<li><a href="#">Show more</a></li></ul>',
        "/hidden": '</ul><button style="display:none">Load more</button>',
        "/disabled": "</ul><button disabled>Load more</button>",
        "/last": '</ul><a href="#">Next</a>',
        "/whole": "</ul><p>Showing 4 of 4</p><button>Load more</button>",
        "/text": f"</ul><div><p>{'We pick by hand. ' * 5}</p><button>Show more</button></div>",
    }
    site.pages = {path: listing(1, 2, 3, 4).replace("</ul>", it) for path, it in controls.items()}
    assert short(project.crawl(site.urls(), LIST)).keys() == {"/button", "/script", "/inside"}


def test_pages_that_all_leave_a_box_open_are_whole(project, site):
    pages = {"/1": listing(1, 2, 3, 4, onward="/2"), "/2": listing(5, 6, 7, 8)}
    site.pages = {path: page.replace("</html>", "<div>") for path, page in pages.items()}
    result = project.crawl(site.urls()[:1], LIST)
    assert (len(result.items), result.rejects) == (8, [])


@pytest.mark.parametrize(
    ("cut", "length"), [(0, None), (400, None), (400, 400)], ids=["blank", "cut", "with no sign"]
)
def test_a_blank_or_cut_page_waits_for_a_retry(project, site, cut, length):
    pages = {
        f"/{n}": listing(*range(n * 5, n * 5 + 5), onward=n < 3 and f"/{n + 1}") for n in (1, 2, 3)
    }
    # A whole page needs neither a length nor its last end tags.
    pages["/1"] = Answer(pages["/1"].removesuffix("</html>"), headers={"Content-Length": None})
    site.pages = pages | {
        "/2": Answer(pages["/2"].encode()[:cut], headers={"Content-Length": length})
    }
    first = project.crawl(site.urls()[:1], LIST)
    assert (titles(first.items), [it["kind"] for it in first.rejects]) == (
        [5, 6, 7, 8, 9],
        ["page"],
    )
    site.pages = pages
    assert titles(project.crawl(None, None, "-sEXTRACT_RETRY=1").items) == list(range(10, 20))
    assert project.scrapy("check-crawl", "test").code == 0


def test_rows_come_once_and_an_endless_pager_ends(project, site):
    def pages(name, *contents):
        return {
            f"/{name}?page={n}": listing(*rows, onward=f"?page={n + 1}").replace(
                "Hill", f"{n} views"
            )
            for n, rows in enumerate(contents, 1)
        }

    def session(n):
        return [(row, f"/p/{row};jsessionid={n}") for row in range(30, 35)]

    site.pages = pages(
        "slid", range(1, 6), range(2, 7), range(6, 11), range(11, 16), range(6, 11), [99]
    )
    site.pages |= pages("session", *map(session, range(3)))
    site.pages |= pages(
        "query", *([(n, f"/p?id={n}") for n in range(at, at + 5)] for at in (40, 45))
    )
    result = project.crawl([url for url in site.urls() if url.endswith("=1")], LIST)
    assert titles(result.items) == [*range(1, 16), *range(30, 35), *range(40, 50)]
    assert not {"/slid?page=6", "/session?page=3"} & {*site.hits}


def test_rows_with_no_link_of_their_own_are_known_by_all_their_values(project, site):
    def rows(*texts, onward=None):
        return reply({"items": [{"text": it, "url": "/ann"} for it in texts], "next": onward})

    site.pages = {"/": rows("a", "b", "c", onward="/2"), "/2": rows("c", "d", "a", "e")}
    schema = ROWS | {"fields": [{"name": "text"}, {"name": "url"}]}
    result = project.crawl(site.urls()[:1], API | {"schema": schema})
    assert sorted(it["text"] for it in result.items) == list("aabcde")


def test_sizes_that_share_a_link_are_two_rows(project, site):
    def rows(*names):
        return [{"id": name.partition(" ")[0], "name": name} for name in names]

    site.pages = {
        "/a": reply({"items": rows("Assam 100 g", "Sencha 100 g"), "next": "/a?page=2"}),
        "/a?page=2": reply({"items": rows("Sencha 500 g", "Uva 100 g")}),
    }
    schema = ROWS | {"fields": [{"name": "id"}, {"name": "name"}]}
    result = project.crawl([site.url + "/a"], API | {"schema": schema})
    assert (len(result.items), result.rejects) == (4, [])


def test_a_cursor_that_every_page_has_yields_to_the_users_selector(project, site):
    site.pages = {
        "/a": reply({"items": [{"id": 1}], "paging": {"after": "Mg", "next": "/a?after=Mg"}}),
        "/a?after=Mg": reply({"items": [{"id": 2}], "paging": {"after": "Mw"}}),
    }
    result = project.crawl([site.url + "/a"], API | {"next": "paging.next"})
    assert (ids(result), result.rejects) == ([1, 2], [])


@pytest.mark.parametrize("path", ["/a/{}", "/a?p={}"])
def test_a_start_on_the_last_page_is_not_short(project, site, path):
    site.pages = {path.format(3): reply({"items": [{"id": 5}, {"id": 6}], "total": 6})}
    assert project.crawl(site.urls(), API).rejects == []


def test_a_step_shrinks_to_the_limit_that_the_server_states(project, site):
    serve(site, {"/a": ("offset", int, lambda start, _: {"limit": SIZE})})
    result = project.crawl([site.url + "/a"], API | {"next": {"param": "offset", "step": 50}})
    assert ids(result) == all_rows(["/a"])


def test_an_error_with_the_status_200_waits_for_a_retry(project, site):
    site.pages = {"/a": reply({"items": [{"id": 1}]}), "/a?page=2": reply({"error": "Slow down"})}
    strategy = API | {"next": {"param": "page", "step": 1, "start": 1}}
    rejects = project.crawl([site.url + "/a"], strategy).rejects
    assert [(it["kind"], "Slow down" in it["reason"]) for it in rejects] == [("page", True)]
    site.pages |= {"/a?page=2": reply({"items": [{"id": 2}]}), "/a?page=3": reply({"items": []})}
    assert ids(project.crawl(None, None, "-s", "EXTRACT_RETRY=1")) == [2]


@pytest.mark.parametrize("seed", range(2))
def test_generated_apis_give_each_row_once_or_say_that_they_did_not(project, seed):
    with PagedApis(seed) as apis:
        result = project.crawl(apis.urls(), API)
    failed = {urlsplit(it["url"]).path for it in result.rejects if it["kind"] in ("more", "page")}
    for number, api in enumerate(apis.designs):
        found = [it for it in ids(result) if it.startswith(f"/{number}/")]
        is_whole = api.trap in (None, "sliding")
        rows = sorted(f"/{number}/{n}" for n in range(api.total if is_whole else api.size))
        assert (found, f"/{number}" in failed) == (rows, not is_whole), api
    assert project.scrapy("check-crawl", "test").code == 1
