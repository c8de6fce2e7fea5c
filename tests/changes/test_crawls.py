"""What real crawls on several days report, and above all what they do not."""

import json

import pytest

from tests.support.days import (
    BY_DETAILS,
    BY_ROWS,
    FRAME,
    RECEIVER,
    briefly,
    changes,
    rows_page,
    signalled,
    tea_page,
)
from tests.support.pages import BLOCK_PAGE, BY_HAND, shop_pages
from tests.support.servers import Answer, wait_until
from tests.support.workers import as_workers

DOWN = Answer(status=500)
PRODUCT = {"type": "product", "track": True}
PAGED = BY_ROWS | {"next": True}


@pytest.fixture
def day(project, site):
    """Crawl these pages, and return the changes that the signal was sent for."""

    def crawl(pages, strategy=None, starts=None, body="", **settings):
        site.pages = pages
        if starts:
            project.spider([site.url + path for path in starts], RECEIVER + body)
        crawl.strategy = strategy or crawl.strategy
        crawl.result = project.crawl(None, crawl.strategy, RETRY_ENABLED=False, **settings)
        assert "Traceback" not in crawl.result.log, crawl.result.log
        return briefly(signalled(project))

    return crawl


def teas(*numbers):
    return {f"/tea/{n}": tea_page(n, "4.50") for n in numbers}


def rows(*numbers, onward=None, **prices):
    return rows_page({n: prices.get(f"_{n}", "4.50") for n in numbers}, onward)


def test_pages_of_their_own(day):
    first = teas(1, 2, 3, 4) | {"/tea/5": DOWN}
    assert day(first, PRODUCT, [*first, "/tea/6"]) == []
    assert day.result.stats["extract/changes/baseline"] == 4
    second = teas(5, 6) | {"/tea/1": tea_page(1, "450.00"), "/tea/2": BLOCK_PAGE, "/tea/3": DOWN}
    assert day(second) == ["1 changed price 4.50 450.00?", "4 gone", "6 new"]
    assert "1 changed, 1 new, 1 gone (1 in doubt); 1 record added to the" in day.result.log
    third = teas(2, 3, 5) | {"/tea/4": tea_page(4, "5"), "/tea/6": Answer(status=410)}
    third["/tea/1"] = tea_page(1, "450.00").replace("£", "€")
    assert day(third) == [
        "1 changed currency GBP EUR?",
        "4 back",
        "4 changed price 4.50 5",
        "6 gone",
    ]


def test_a_rejected_value_is_compared_when_it_can_be_read_again(day):
    day({"/a": rows(1, 2, 3)}, BY_ROWS | {"required": ["name"]}, ["/a"])
    nameless = rows(1, 2, 3, _1="4 or £5", _2="6").replace("Tea no. 3", "")
    assert day({"/a": nameless}) == ["2 changed price 4.50 6"]
    assert day({"/a": rows(3, 2, 1, _1="7", _2="6.00")}) == ["1 changed price 4.50 7"]


def test_a_row_is_gone_when_all_its_lists_are_read_to_their_end(day):
    day({"/a": rows(1, 2, 3, 4), "/b": rows(4, 5, 6)}, PAGED | {"unique": ["url"]}, ["/a", "/b"])
    assert day({"/a": rows(1, 2), "/b": DOWN}) == ["3 gone"]
    assert day({"/a": rows(1, 2), "/b": rows(5, 6)}) == ["4 gone"]


@pytest.mark.parametrize("last", [Answer(status=404), FRAME.format("Oops"), rows(1, 2)])
def test_a_next_page_with_no_rows_makes_nothing_gone(day, last):
    pages = {"/a": rows(1, 2, onward="/more"), "/more": rows(3, 4)}
    day(pages, PAGED, ["/a"])
    assert day(pages | {"/more": last}) == []


def test_a_list_that_was_cut_makes_nothing_new_or_gone(day):
    pages = {"/a": rows(1, 2, onward="/more"), "/more": rows(3, 4)}
    day(pages, PAGED | {"max_pages": 1}, ["/a"])
    assert day(pages, PAGED) == []
    assert day(pages, PAGED | {"max_pages": 1}) == []


def test_a_row_may_have_moved_from_a_list_that_was_never_read(day):
    day({"/a": rows(1, 2), "/b": DOWN}, PAGED, ["/a", "/b"])
    assert day({"/a": rows(1, 2, 3), "/b": rows(4, 5)}) == ["3 new?"]
    assert day({"/a": rows(1, 2, 3, 6), "/b": rows(4, 5)}) == ["6 new"]


def test_a_first_page_alone_shows_new_rows_with_a_doubt_and_none_gone(day):
    day({"/a": rows(3, 2, onward="/a?page=2")}, BY_ROWS, ["/a"])
    assert day({"/a": rows(4, 3, onward="/a?page=2")}) == ["4 new?"]


@pytest.mark.parametrize("second", ["/a?page=2", "/a/2"])
def test_a_row_may_have_slid_to_a_start_page_that_failed(day, second):
    day({"/a": rows(1, 2, 3), second: rows(4, 5, 6)}, BY_ROWS, ["/a", second])
    assert day({"/a": rows(0, 1, 2), second: DOWN}) == ["0 new"]
    assert day({"/a": rows(0, 1, 2), second: rows(3, 4, 5)}) == ["6 gone"]


def test_an_api_by_its_unique_field(day):
    def api(*ids):
        replies = [[{"id": n, "name": f"Tea {n}"} for n in ids[at : at + 2]] for at in (0, 2, 4)]
        return {
            f"/api?offset={at * 2}": Answer(json.dumps({"teas": part}), kind="application/json")
            for at, part in enumerate(replies)
        }

    fields = [{"name": name, "selector": name} for name in ("id", "name")]
    strategy = BY_ROWS | {"schema": {"baseSelector": "teas", "fields": fields}}
    strategy["next"] = {"param": "offset", "step": 2}
    day(api(1, 2, 3, 4), strategy, ["/api?offset=0"])
    assert "4 records not tracked" in day.result.log
    day(api(1, 2, 3, 4), strategy | {"unique": ["id"]})
    assert day.result.stats["extract/changes/baseline"] == 4
    assert day(api(2, 3, 5)) == ["1 gone", "4 gone", "5 new"]


def test_a_longer_list_beside_the_rows_does_not_make_them_whole(day):
    def api(*ids):
        groups = [{"teas": [{"id": n, "name": f"Tea {n}"} for n in ids]}]
        reply = {"total": 9, "groups": groups, "brands": list("abcdefghijkl")}
        return {"/api": Answer(json.dumps(reply), kind="application/json")}

    fields = [{"name": name, "selector": name} for name in ("id", "name")]
    schema = {"baseSelector": "groups[].teas[]", "fields": fields}
    day(api(1, 2, 3), BY_ROWS | {"schema": schema, "unique": ["id"]}, ["/api"])
    assert day(api(2, 3, 4)) == ["4 new?"]


def test_a_failed_detail_page_changes_nothing_that_it_gave(day):
    pages = {"/a": rows(1, 2, 3, 4)} | teas(1, 2, 3)
    day(pages, BY_ROWS | {"detail": BY_DETAILS}, ["/a"])
    later = {"/a": rows(1, 2, 3, 4, 5, _1="6"), "/tea/2": DOWN, "/tea/5": DOWN} | teas(3, 4)
    assert day(later) == ["1 changed price 4.50 6"]
    assert day(later | teas(1, 2, 5)) == ["5 new"]


def test_a_row_is_one_record_with_and_without_its_canonical_address(day):
    def canonical(n):
        link = f'<link rel="canonical" href="/products/tea-no-{n}">'
        return {f"/tea/{n}": tea_page(n, "4.50").replace("<title>", f"{link}<title>")}

    listed = {"/a": rows(1, 2, 3, 4)} | canonical(3) | canonical(4)
    day(listed | canonical(1), {"type": "list", "detail": "product", "track": True}, ["/a"])
    assert day(listed | canonical(2)) == []
    assert day(listed | canonical(1) | canonical(2)) == []


def test_a_page_that_no_link_leads_to_is_asked_for(day, site):
    day({"/": rows(1, 2, 3, 4, 5, 6)} | teas(*range(1, 7)), PRODUCT | {"site": True}, ["/"])
    moved = Answer(status=301, headers={"Location": "/"})
    pages = {"/": rows(1, 2, 3), "/tea/6": moved} | teas(1, 2, 3, 4)
    site.hits.clear()
    assert day(pages, PRODUCT | {"site": True, "max_pages": 2}) == []
    assert "/tea/5" not in site.hits
    assert day(pages, PRODUCT | {"site": True}) == ["5 gone", "6 gone"]
    assert len(day.result.items) == 3
    assert day.result.rejects == []


def test_a_thing_that_is_reached_at_its_other_address_is_not_new(day):
    def coded(price):
        return tea_page(1, price).replace("</h1>", "</h1><p>SKU: TEA-001</p>")

    pages = {"/": rows(1, 2, 3), "/tea/1": coded("4.50")} | teas(2, 3)
    day(pages, PRODUCT | {"site": True}, ["/"])
    pages |= {"/": pages["/"].replace("/tea/1", "/offers/1"), "/offers/1": coded("3.50")}
    assert day(pages) == ["1 changed price 4.50 3.50"]


def test_what_a_shuffled_list_skipped_is_not_new_on_the_next_day(day):
    def pages(*second):
        lists = {"/": rows(1, 2, 3, 4, onward="/?page=2"), "/?page=2": rows(*second)}
        return lists | teas(*range(1, 10))

    day(pages(5, 1, 6, 7), PRODUCT | {"site": True}, ["/"])
    assert day(pages(5, 6, 7, 8)) == []
    assert day(pages(5, 6, 7, 8, 9)) == ["9 new"]


def test_rows_on_a_whole_site(day):
    def pages(*numbers):
        links = '<a href="/a">Teas</a>'
        view = '<a href="/a?sort=price">By price</a></main>'
        return teas(*numbers) | {
            "/": FRAME.format(links),
            "/a": rows(*numbers).replace("</main>", view),
            "/a?sort=price": rows(*numbers[:1:-1], onward="/a?sort=price&page=2"),
        }

    day(pages(1, 2, 3, 4), BY_ROWS | {"site": True}, ["/"])
    assert day(pages(1, 2, 3, 5)) == ["4 gone", "5 new"]


def test_a_record_with_its_canonical_address_as_url_has_a_page_of_its_own(day):
    def pages(*numbers):
        link = '<link rel="canonical" href="/products/{}"><title>'
        return {f"/tea/{n}": tea_page(n, 4).replace("<title>", link.format(n)) for n in numbers}

    fields = [{"name": "url", "selector": "link::attr(href)", "as": "url"}]
    strategy = BY_ROWS | {"schema": {"baseSelector": "html", "fields": fields}}
    day(pages(1, 2), strategy, ["/tea/1", "/tea/2", "/tea/3"])
    assert day(pages(2, 3)) == ["1 gone", "3 new"]


def test_variants_with_one_canonical_address_do_not_take_turns(day):
    link = '<link rel="canonical" href="/tea/1"><title>'
    pages = {f"/tea/1?size={n}": tea_page(1, n).replace("<title>", link) for n in (4, 9)}
    day(pages, PRODUCT, list(pages))
    assert "1 record came more than once" in day.result.log
    for path in pages:
        assert day(pages | {path: DOWN}) == []


def test_a_next_page_that_is_lost_without_a_word_makes_nothing_gone(day, project):
    pages = {"/a": rows(1, 2, onward="/more"), "/more": rows(3, 4)}
    day(pages, PAGED, ["/a"])
    project.write(
        "shop/drop.py",
        """
        from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
        class Drop(BaseSpiderMiddleware):
            def get_processed_request(self, request, response):
                return None if response else request
        """,
    )
    assert day(pages, SPIDER_MIDDLEWARES={"shop.drop.Drop": 500}) == []
    assert len(day.result.items) == 2


def test_links_that_the_spider_follows(day):
    body = "def parse(self, response):\n    return response.follow_all(css='li a, p a')"
    routes = {"EXTRACT_STRATEGIES": {"tea": PRODUCT}, "EXTRACT_ROUTES": {"/tea/": "tea"}}
    body = f"custom_settings = {routes | {'EXTRACT_STRATEGY': None}}\n{body}"
    pages = {"/": rows(1, 2, onward="/b"), "/b": rows(3, 4)} | teas(1, 2, 3, 4)
    day(pages | {"/b": DOWN}, PRODUCT, ["/"], body)
    assert day(pages) == []
    assert day({"/": rows(1, 2, onward="/b"), "/b": rows(3, 5)} | teas(1, 2, 3, 5)) == [
        "4 gone",
        "5 new",
    ]


def test_a_retry_belongs_to_the_crawl_that_it_completes(day, project):
    pages = {"/a": rows(1, 2, onward="/more"), "/more": rows(3, 4)}
    day(pages | {"/more": DOWN}, PAGED, ["/a"])
    assert day(pages, EXTRACT_RETRY=True) == []
    pages = {"/a": rows(1, 3, onward="/more", _1="5"), "/more": rows(4, 5)}
    assert day(pages | {"/more": DOWN}) == ["1 changed price 4.50 5"]
    assert day(pages, EXTRACT_RETRY=True) == ["2 gone", "5 new"]
    assert briefly(changes(project)) == ["1 changed price 4.50 5", "2 gone", "5 new"]


def test_a_resumed_job_is_one_crawl(day, project):
    def pages(*numbers):
        return {
            f"/{name}": rows(*numbers[at * 2 : at * 2 + 2], onward=onward)
            for at, (name, onward) in enumerate(zip("abcd", ["/b", "/c", "/d", None], strict=True))
        }

    day(pages(*range(1, 9)), PAGED, ["/a"])
    assert day(pages(*range(2, 10)), JOBDIR="job", CLOSESPIDER_PAGECOUNT=2) == []
    assert day(pages(*range(2, 10)), JOBDIR="job") == ["1 gone", "9 new"]


def test_a_killed_crawl_leaves_the_last_whole_one(day, project, site):
    day({"/a": rows(1, 2)}, PAGED, ["/a"])
    day({"/a": rows(1, 2, _1="5")})

    def kill():
        running.process.kill()
        return DOWN

    site.pages = {"/a": rows(1, 4, onward="/b", _1="6"), "/b": kill}
    running = project.start("crawl", "test")
    assert running.wait().code
    assert briefly(changes(project)) == ["1 changed price 4.50 5"]
    assert day({"/a": rows(1, 3, _1="6")}) == ["1 changed price 5 6", "2 gone", "3 new"]


def test_only_changes_and_chosen_fields(day, project):
    strategy = BY_ROWS | {"track": ["price"], "only_changes": True, "expect": {"records": 4}}
    day({"/a": rows(1, 2, 3, 4)}, strategy, ["/a"])
    assert len(day.result.items) == 4
    page = rows(1, 2, 3, 4, 5, _1="5").replace("Tea no. 2", "Another name")
    assert day({"/a": page}) == ["1 changed price 4.50 5", "5 new"]
    assert sorted(item["name"] for item in day.result.items) == ["Tea no. 1", "Tea no. 5"]
    assert (day({"/a": page}), day.result.items) == ([], [])
    assert project.scrapy("check-crawl", "test").code == 0


def test_a_field_that_changed_with_its_repair_is_in_doubt(day):
    strategy = {"type": "schema", "schema": BY_HAND, "on_drift": "repair", "track": True}
    day(shop_pages(range(1, 17)), strategy, list(shop_pages(range(1, 17))), CONCURRENT_REQUESTS=1)
    pages = shop_pages(range(1, 9)) | shop_pages(range(9, 17), redesigned=True)
    pages["/book/16"] = pages["/book/16"].replace("£37.08", "£38.08")
    assert day(pages, CONCURRENT_REQUESTS=1) == ["16 changed price £37.08 £38.08?"]


def test_workers_add_to_one_crawl_in_redis(project, site, redis):
    as_workers(project, redis, EXTRACT_STRATEGY=BY_ROWS)

    def crawl(*numbers):
        site.pages = {f"/a?page={n + 1}": rows(*numbers[n::10]) for n in range(10)}
        site.delay = 0.2
        workers = [project.start("crawl", "test") for _ in range(2)]
        wait_until(lambda: redis.client.zcard("scrapy-extract:1:run:shop:test:workers") == 2)
        redis.client.rpush("urls", *(json.dumps({"url": url}) for url in site.urls()))
        assert sum(len(worker.wait().items) for worker in workers) == len(numbers)

    crawl(*range(30))
    crawl(*range(1, 31))
    assert briefly(changes(project)) == ["0 gone", "30 new"]
    assert not (project.state / "history").exists()


def test_a_row_that_where_leaves_out_is_neither_gone_nor_new(day):
    cheap = BY_ROWS | {"schema": BY_ROWS["schema"] | {"where": "price < `10`"}}
    day({"/a": rows(1, 2, 3, 4, _4="20")}, cheap, ["/a"])
    assert day({"/a": rows(1, 2, 4, _1="20")}) == ["3 gone"]
    assert day({"/a": rows(1, 2, 4, _1="5")}) == ["1 changed price 4.50 5"]


@pytest.mark.parametrize("unique", [[], ["url"]])
def test_two_lists_that_show_a_row_differently_do_not_take_turns(day, unique):
    pages = {"/a": rows(1, 2, 3), "/b": rows(3, 4, 5).replace("Tea no. 3", "Offer: no. 3")}
    day(pages, BY_ROWS | {"unique": unique}, list(pages))
    for path in pages:
        assert day(pages | {path: DOWN}) == []
    assert day({path: page.replace("4.50", "5") for path, page in pages.items()}).count(
        "3 changed price 4.50 5"
    )


def test_pages_with_one_unique_key_do_not_take_turns(day):
    pages = {f"/tea/1?size={n}": tea_page(1, n) for n in (4, 9)}
    day(pages, PRODUCT | {"unique": ["name"]}, list(pages))
    for path in pages:
        assert day(pages | {path: DOWN}) == []
    assert day({"/tea/1?size=9": tea_page(1, 9)}) == []
    assert day({"/tea/1?size=9": tea_page(1, 8)}) == ["1 changed price 9 8"]


def test_a_row_that_another_list_of_its_site_gives_is_in_doubt(day):
    home = FRAME.format('<a href="/a">Teas</a> <a href="/b">Offers</a>')
    pages = {"/": home, "/a": rows(1, 2, 3), "/b": rows(4, 5, 6)} | teas(*range(1, 7))
    day(pages, {"type": "list", "site": True, "track": True}, ["/"])
    offers = rows(3, 4, 5, 6).replace("/3.jpg", "/small/3.jpg")
    (change,) = day(pages | {"/a": DOWN, "/b": offers})
    assert change.startswith("3 changed image")
    assert change.endswith("?")


@pytest.mark.parametrize("oops", ['{"message": "Slow down"}', FRAME.format("Oops")])
def test_a_counted_page_that_says_nothing_does_not_end_its_list_early(day, oops):
    def api(*parts):
        replies = [[{"id": n, "name": f"Tea {n}"} for n in part] for part in (*parts, ())]
        return {
            f"/api?offset={at * 2}": Answer(json.dumps({"teas": part}), kind="application/json")
            for at, part in enumerate(replies)
        }

    fields = [{"name": name, "selector": name} for name in ("id", "name")]
    strategy = BY_ROWS | {"schema": {"baseSelector": "teas", "fields": fields}, "unique": ["id"]}
    day(api((1, 2), (3, 4)), strategy | {"next": {"param": "offset", "step": 2}}, ["/api?offset=0"])
    assert day(api((1, 2)) | {"/api?offset=2": oops}) == []
    assert day(api((1, 2))) == ["3 gone", "4 gone"]


def test_a_counted_list_that_has_lost_a_page_is_believed_the_second_time(day):
    pages = {"/a": rows(1, 2), "/a?page=2": rows(3, 4)}
    day(pages, BY_ROWS | {"next": {"param": "page", "step": 1, "start": 1}}, ["/a"])
    assert day(pages | {"/a?page=2": FRAME.format("Oops")}) == []
    assert day(pages | {"/a?page=2": rows(3)}) == ["4 gone"]
    assert day({"/a": rows(1, 2)}) == []
    assert day({"/a": rows(1, 2)}) == ["3 gone"]


def test_a_row_whose_link_has_a_new_token_each_day_is_one_record(day):
    def pages(token, *numbers):
        listed = rows_page(dict.fromkeys(numbers, "4.50"), link=f"/tea/{{}}?qid={token}")
        return {"/a": listed} | {f"{path}?qid={token}": it for path, it in teas(*numbers).items()}

    day(pages(17, 1, 2, 3), BY_ROWS | {"detail": BY_DETAILS}, ["/a"])
    assert day(pages(18, 1, 2, 4) | {"/tea/2?qid=18": DOWN}) == ["3 gone", "4 new"]
    assert day(pages(19, 1, 2, 4)) == []


def test_a_page_whose_address_holds_a_key_is_not_asked_for(day):
    secret = "/share/x7Kq2ZpL9vB4nM8cR1tY6wE3uI0oP5aS/"
    pages = {"/": rows_page(dict.fromkeys(range(1, 5), "4.50"), link=secret + "{}")}
    pages |= {f"{secret}{n}": tea_page(n, "4.50") for n in range(1, 5)}
    day(pages, PRODUCT | {"site": True}, ["/"])
    assert day(pages | {"/": pages["/"].replace(f"{secret}4", f"{secret}3")}) == []


def test_a_page_that_was_posted_for_is_not_asked_for(day, site):
    body = """
def parse(self, response):
    for link in response.css("li a::attr(href)").getall():
        yield response.follow(link, method="POST", meta={"extract": "tea"})
"""
    named = {"EXTRACT_STRATEGIES": {"tea": PRODUCT}, "EXTRACT_STRATEGY": None}
    day({"/": rows(1, 2, 3)} | teas(1, 2, 3), PRODUCT, ["/"], f"custom_settings = {named}{body}")
    site.hits.clear()
    assert day({"/": rows(1, 2)} | teas(1, 2)) == []
    assert "/tea/3" not in site.hits


@pytest.mark.parametrize("track", [True, ["price", "stock"]])
def test_a_badge_that_comes_and_goes_on_a_built_in_list(day, track):
    page = rows(1, 2, 3, 4)
    badged = page.replace("</p></li>", '</p><span class="stock">Sold out</span></li>', 1)
    day({"/a": page}, {"type": "list", "track": track}, ["/a"])
    assert day({"/a": badged}) == ["1 changed stock Sold out"]
    assert day({"/a": page}) == ["1 changed stock Sold out?"]


def test_records_that_a_callback_rebuilds_are_named_as_not_tracked(day):
    body = "async def parse(self, response):\n    return list(map(dict, await extract(response)))"
    day({"/a": rows(1, 2)}, BY_ROWS, ["/a"], body)
    assert "2 records not tracked, as the callback" in day.result.log


def test_a_crawl_of_another_history_is_no_worker_of_this_one(day, project, site):
    day({"/a": rows(1, 2)}, PAGED, ["/a"])
    pages = {"/a": rows(1, 2, onward="/b", _1="5"), "/b": rows(3, 4)}
    day(pages, CLOSESPIDER_PAGECOUNT=1)
    project.configure(EXTRACT_STRATEGY=PAGED)
    found = []

    def meanwhile():
        found.extend(day({"/a": rows(1, 2, _1="6")}))
        return rows(1, 2)

    site.pages = {"/a": meanwhile}
    project.scrapy("crawl", "test", "-s", "EXTRACT_HISTORY=other")
    assert "1 changed price 5 6" in found


@pytest.mark.parametrize("first", [rows(1, 2), rows(1, 2).partition("</ul>")[0] + "Fatal error"])
def test_a_list_that_loses_its_pager_makes_no_living_row_gone_at_once(day, first):
    pages = {"/a": rows(1, 2, onward="/more"), "/more": rows(3, 4)}
    day(pages, PAGED, ["/a"])
    assert day({"/a": first} | teas(3)) == ["4 gone"]
    assert day({"/a": first} | teas(3)) == ["3 gone?"]


def test_a_list_of_one_page_that_breaks_off_makes_no_living_row_gone(day):
    day({"/a": rows(1, 2, 3)}, BY_ROWS, ["/a"])
    assert day({"/a": rows(1, 2).partition("</ul>")[0] + "Fatal error"} | teas(3)) == []
    assert day({"/a": rows(1, 2, 3)}) == []
    assert day({"/a": rows(1, 2)} | teas(3)) == ["3 gone"]


def test_a_row_that_may_have_slid_between_pages_is_in_doubt(day):
    pages = {"/a": rows(1, 2, onward="/more"), "/more": rows(3, 4, 5)}
    day(pages, PAGED, ["/a"])
    assert day(pages | {"/more": rows(5, 6)} | teas(3)) == ["3 gone?", "4 gone", "6 new"]


def test_a_list_that_repeats_a_row_may_have_skipped_another(day):
    pages = {"/a": rows(1, 2, onward="/more"), "/more": rows(3, 4, 5)} | teas(3, 4, 6)
    day(pages, PAGED, ["/a"])
    shifted = pages | {"/more": rows(2, 4, 5)}
    assert day(shifted) == []
    assert day(pages | {"/more": rows(3, 4, 5, 6)}) == ["6 new?"]
    assert day(pages | {"/more": rows(2, 4, 6)}) == ["5 gone"]
    assert day(pages | {"/more": rows(2, 4, 6)}) == ["3 gone?"]
    assert day(pages | {"/more": rows(3, 4, 6)}) == ["3 back?"]


def test_a_row_that_sinks_to_a_later_page_may_hide_another(day):
    pages = {"/a": rows(1, 2, onward="/b"), "/b": rows(3, 4, onward="/c"), "/c": rows(5, 6)}
    day(pages | teas(3), PAGED, ["/a"])
    assert day(pages | teas(3) | {"/b": rows(4, 5, onward="/c"), "/c": rows(6, 1)}) == []


def test_a_total_that_changes_between_pages_may_hide_a_row(day):
    def reply(total, *ids, **more):
        teas = [{"id": n, "name": f"Tea {n}"} for n in ids]
        return Answer(json.dumps({"total": total, "teas": teas, **more}), kind="application/json")

    fields = [{"name": name, "selector": name} for name in ("id", "name")]
    strategy = PAGED | {"schema": {"baseSelector": "teas", "fields": fields}, "unique": ["id"]}
    first = {"/api": reply(5, 1, 2, next="/api?page=2")}
    day(first | {"/api?page=2": reply(5, 3, 4, 5)}, strategy, ["/api"])
    assert day(first | {"/api?page=2": reply(4, 4, 5)}) == []
    assert day({"/api": reply(4, 2, 3, next="/api?page=2"), "/api?page=2": reply(4, 4, 5)}) == [
        "1 gone"
    ]


def test_a_row_that_is_pinned_to_each_page_hides_no_change(day):
    pages = {"/a": rows(1, 2, onward="/b"), "/b": rows(1, 3, onward="/c"), "/c": rows(1, 4, 5)}
    day(pages | teas(4), PAGED, ["/a"])
    assert day(pages | teas(4) | {"/c": rows(1, 5, 6)}) == ["4 gone?", "6 new"]


def test_a_history_with_no_record_says_so(day, project):
    day({}, PRODUCT, ["/tea/1"])
    day({})
    assert "No crawl has given a record" in project.scrapy("changes", "test").log
    day(teas(1))
    assert "No crawl has given a record" not in project.scrapy("changes", "test").log


def test_a_thing_that_is_redirected_to_its_new_address_keeps_its_history(day):
    site_wide = PRODUCT | {"site": True}
    day({"/": rows(1, 2, 3, 4)} | teas(1, 2, 3, 4), site_wide, ["/"])
    pages = {"/": rows(1, 2, 3, 5).replace("/tea/1", "/green/1")} | teas(2, 3, 5)
    pages["/tea/1"] = Answer(status=301, headers={"Location": "/green/1"})
    pages["/tea/4"] = Answer(status=301, headers={"Location": "/tea/5"})
    assert day(pages | {"/green/1": tea_page(1, 6)}) == [
        "1 changed price 4.50 6",
        "4 gone",
        "5 new",
    ]
    assert day(pages | {"/green/1": tea_page(1, 7)}) == ["1 changed price 6 7"]


def test_records_that_were_not_seen_are_counted_and_an_outage_is_doubted(day, project):
    pages = {"/": rows(1, 2, 3, 4)} | teas(1, 2, 3, 4)
    day(pages, PRODUCT | {"site": True}, ["/"])
    assert day(pages | {"/": rows(1, 2, 3)}) == []
    assert "1 known record not seen, such as http" in day.result.log
    assert "did not see: 1." in project.scrapy("changes", "test").log
    assert day({"/": rows(1, 2, 3, 4)}) == [f"{n} gone?" for n in range(1, 5)]


def test_a_canonical_link_that_is_added_is_no_change(day):
    day(teas(1), PRODUCT, ["/tea/1"])
    link = '<link rel="canonical" href="/products/tea-no-1"><title>'
    assert day({"/tea/1": tea_page(1, "4.50").replace("<title>", link)}) == []


def test_changes_that_missed_their_feed_are_delivered_by_the_next_crawl(day, project, site):
    day({"/a": rows(1, 2)}, BY_ROWS | {"only_changes": True}, ["/a"])
    site.pages = {"/a": rows(1, 2, _1="5")}
    project.scrapy("crawl", "test", "-o", "/dev/full:jsonl", feed=False)
    assert [len(project.crawl().items) for _ in range(2)] == [2, 0]
