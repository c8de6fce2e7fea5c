"""Generated shops, crawled from their home pages."""

import json
from collections import Counter

import pytest

from tests.support.servers import Answer
from tests.support.whole_sites import WholeShop

SITE = {"type": "product", "site": True}


def skus(*results):
    return Counter(item["sku"] for result in results for item in result.items)


@pytest.mark.parametrize("seed", range(6))
def test_a_shop_gives_each_product_once_and_lists_those_that_it_owes(project, seed):
    with WholeShop(seed) as shop:
        result = project.crawl([shop.url], SITE)
    assert skus(result) == shop.skus, shop.design
    assert not shop.acts
    assert len(shop.hits) <= 2 * shop.real_pages, shop.hits
    empty = {shop.number_at(line["url"]) for line in result.rejects if line["kind"] == "empty"}
    assert empty == {shop.broken, shop.gone}
    assert "links skipped, as their like brought nothing new" in result.log
    assert project.scrapy("check-crawl", "test").code == 0


def test_a_shop_with_more_filters_than_may_wait_costs_no_more(project):
    patch = "from scrapy_extract.crawl.site import shapes; shapes._MOST_WAITING = 1"
    with WholeShop(0, sitemap=None) as shop:
        project.spider([shop.url], imports=patch)
        assert skus(project.crawl(None, SITE)) == shop.skus
    assert len(shop.hits) <= 2 * shop.real_pages


def test_max_pages_cuts_the_crawl_and_says_so(project):
    with WholeShop(0, sitemap="robots") as shop:
        result = project.crawl([shop.url], SITE | {"max_pages": 12})
    assert len([hit for hit in shop.hits if not hit.endswith((".txt", ".xml", ".gz"))]) == 12
    assert [line["field"] for line in result.rejects if line["kind"] == "more"] == ["max_pages"]
    assert project.scrapy("check-crawl", "test").code == 0


def test_a_job_goes_on_where_it_stopped_and_then_starts_afresh(project):
    with WholeShop(0, 30, sitemap="robots") as shop:
        first = project.crawl([shop.url], SITE, "-s", "CLOSESPIDER_PAGECOUNT=8", JOBDIR="job")
        assert first.reason == "closespider_pagecount"
        assert skus(first, project.crawl()) == shop.skus
        assert skus(project.crawl()) == shop.skus


def test_a_retry_goes_on_from_a_failed_list_and_a_failed_sitemap(project):
    with WholeShop(0, 30, sitemap="robots", category="/c/{}", session=None) as shop:
        shop.pages = dict.fromkeys(["/c/attic", "/maps/products.xml.gz"], Answer("", 503))
        first = project.crawl([shop.url], SITE, RETRY_ENABLED=False)
        assert project.scrapy("check-crawl", "test").code == 1
        shop.pages = {}
        second = project.crawl(None, None, "-s", "EXTRACT_RETRY=1")
    assert second.items
    assert skus(first, second) == shop.skus
    assert project.scrapy("check-crawl", "test").code == 0


def test_workers_share_a_site(project, redis):
    project.spider(
        [],
        "redis_key = 'urls'\nmax_idle_time = 2",
        "RedisSpider",
        "from scrapy_redis.spiders import RedisSpider",
    )
    project.configure(
        EXTRACT_STRATEGY=SITE,
        EXTRACT_STORE=redis.url,
        REDIS_URL=redis.url,
        SCHEDULER="scrapy_redis.scheduler.Scheduler",
        SCHEDULER_PERSIST=True,
        DUPEFILTER_CLASS="scrapy_redis.dupefilter.RFPDupeFilter",
    )
    with WholeShop(1, 30, sitemap="usual") as shop:
        redis.client.rpush("urls", json.dumps({"url": shop.url}))
        workers = [project.start("crawl", "test") for _ in range(2)]
        assert skus(*[worker.wait() for worker in workers]) == shop.skus


def test_a_model_is_not_asked_about_lists_and_seldom_about_other_pages(project, model):
    def read(call):
        names = [name for name in shop.names if f"# {name}\n" in call.text.replace("### ", "")]
        return [{"name": name, "price": None} for name in names]

    model.script = read
    with WholeShop(0, 20) as shop:
        strategy = {"type": "llm", "fields": ["name", "price"], "site": True}
        result = project.crawl([shop.url], strategy, **model.settings)
    assert len(result.items) == len(shop.skus)
    assert len(model.calls) < len(shop.names) + 15
    assert result.stats["extract/default/site/passed_over"] > 20
    assert "passed over with no model call" in result.log


def test_rows_of_many_lists_come_once(project):
    with WholeShop(0, 20, session="PHPSESSID", sitemap=None) as shop:
        result = project.crawl([shop.url], {"type": "list", "site": True, "required": ["price"]})
    assert sorted(item["title"] for item in result.items) == sorted(shop.names)


def test_the_command_starts_from_a_home_page(project):
    with WholeShop(2, 20) as shop:
        result = project.scrapy("extract", shop.url, "--site")
    assert Counter(json.loads(line)["sku"] for line in result.out.splitlines()) == shop.skus
    assert result.code == 0
    assert "other pages with no record" in result.log


def test_a_schema_gives_only_the_pages_that_have_its_required_fields(project):
    fields = [{"name": "name", "selector": "h1"}, {"name": "price", "selector": "main > .price"}]
    schema = {"baseSelector": "html", "fields": fields}
    strategy = {"type": "schema", "schema": schema, "site": True, "required": ["price"]}
    with WholeShop(0, 20, sitemap=None) as shop:
        result = project.crawl([shop.url], strategy)
    assert len(result.items) == len(shop.skus)
    assert {shop.number_at(line["url"]) for line in result.rejects} >= {shop.broken, shop.gone}
    assert None not in {shop.number_at(line["url"]) for line in result.rejects}


def test_a_long_list_is_read_through_rows_that_other_lists_have_shown(project, site):
    def listing(numbers, more=""):
        rows = (
            f'<li><a href="/p/{n}"><h3>Green tea no. {n}</h3></a><b class="price">£{n}.50</b></li>'
            for n in numbers
        )
        return f"<h1>Teas</h1><ul>{''.join(rows)}</ul>{more}"

    site.pages = {"/": listing(range(1, 91), '<a href="/c/all?page=1">All</a>')}
    for page in range(1, 32):
        onward = f'<a rel="next" href="/c/all?page={page + 1}">Next</a>' * (page < 31)
        site.pages[f"/c/all?page={page}"] = listing(range(page * 3 - 2, page * 3 + 1), onward)
    result = project.crawl([site.url], SITE)
    assert "/p/93" in site.hits
    # None of the pages that the rows promised is there.
    assert len(result.rejects) == 93


def test_a_switch_under_an_unknown_name_changes_no_price(project, site):
    def answer(request):
        site.hits.append(request.path)
        if request.path == "/":
            return Answer('<a href="/wyb/pln">PLN</a>', headers={"Set-Cookie": "w=GBP"})
        if request.path == "/wyb/pln":
            return Answer('<a href="/sencha">Tea</a>', headers={"Set-Cookie": "w=PLN; Path=/"})
        price = "£4.50" if request.headers.get("Cookie") == "w=GBP" else "23,00 zł"
        page = f'<h1>Sencha</h1><p class="price">{price}</p><button>Add to cart</button>'
        return Answer(page, 200 if request.path == "/sencha" else 404)

    site.answer = answer
    assert [item["price"] for item in project.crawl([site.url], SITE).items] == ["4.50"]
