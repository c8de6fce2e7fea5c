"""A page about one thing, read by a stand-in model in several chunks or beside other things."""

import re

import pytest

from tests.support.nursery import card, detail, plant, plants, related
from tests.support.servers import error

PARAGRAPHS = [
    f"On day {n} the council voted after a long debate about the budget." for n in range(90)
]
ARTICLE = "<h1>Votes</h1>" + "".join(f"<p>{it}</p>" for it in PARAGRAPHS)


def copy_paragraphs(call):
    return [{"body": "\n\n".join(re.findall(r"On day .*? budget\.", call.text))}]


@pytest.mark.parametrize("overlap", [0, 60])
@pytest.mark.parametrize("many", [False, None])
def test_a_long_text_is_joined_whole(ask, model, overlap, many):
    options = {"many": many, "chunk_tokens": 400, "chunk_overlap": overlap}
    result = ask(ARTICLE, copy_paragraphs, fields=["body"], **options)
    assert result == ([{"body": "\n\n".join(PARAGRAPHS)}], [])
    assert len(model.calls) > 3


def test_a_text_with_a_lost_part_is_withheld(ask):
    def script(call):
        if "Part 2 of" in call.text:
            return error(400, "Refused", code="content_filter")
        return [row | {"title": "Votes"} for row in copy_paragraphs(call)]

    records, rejects = ask(ARTICLE, script, fields=["title", "body"], many=False, chunk_tokens=400)
    assert records == [{"title": "Votes", "body": None}]
    assert [(it.kind, it.field) for it in rejects] == [("page", None), ("value", "body")]


def test_a_chunk_about_another_thing_fills_no_gap(ask):
    lamp = {"name": "Red Lamp", "price": "$20", "old_price": None}
    desk = {"name": "Blue Desk", "price": "$399", "old_price": "$699"}
    html = f"<h1>Red Lamp</h1>$20{'<p>Some words.</p>' * 200}<h2>Blue Desk</h2><s>$699</s> $399"

    def script(call):
        return [row for row in (lamp, desk) if row["price"] in call.text]

    records, rejects = ask(html, script, fields=list(lamp), many=False, chunk_tokens=300)
    assert (records, [it.raw for it in rejects]) == ([lamp], [desk])


def test_auto_takes_no_recommendations_for_a_detail_pages_records(project, site, model):
    def script(call):
        return plants(int(it) - 1000 for it in dict.fromkeys(re.findall(r"PL-(\d+)", call.text)))

    site.pages = {
        f"/plant/{n}": detail(plant(n), after=related(map(card, plants(range(n + 50, n + 53)))))
        for n in range(20)
    }
    model.script = script
    strategy = {"type": "auto", "fields": ["name", "code"]}
    result = project.crawl(site.urls(), strategy, **model.settings)
    assert sorted(it["code"] for it in result.items) == [it["code"] for it in plants(range(20))]
    assert len(model.calls) < 10
