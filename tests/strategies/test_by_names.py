"""Crawls that have only the names of their fields, and no model."""

import json
from dataclasses import replace

import pytest

from tests.support.pages import truth

ITEMS = """
from dataclasses import dataclass
from datetime import date

@dataclass
class Job:
    url: str
    title: str
    company: str
    grade: str
    date_posted: date
"""
AUTO = {"type": "auto", "item": "jobs.Job"}
FRAME = """<html lang="en-GB"><title>{title} | Work</title><nav><a href="/">Home</a></nav>
<main>{main}</main><footer><a href="/about">About</a></footer></html>"""
NUMBERS = range(1, 13)


def job(number):
    company = f"{truth(number + 20)['title']} Ltd"
    return {
        "title": truth(number)["title"],
        "company": company,
        "date_posted": f"2026-03-{number:02}",
    }


def job_page(number, label="<b>Employer</b>"):
    own = job(number)
    main = f"""<h1>{own["title"]}</h1><p>Come and work with us.</p>
    <div class="line">{label} <span class="who">{own["company"]}</span></div>
    <div class="line"><b>Band:</b> <span class="rung">G{number}X</span></div>
    <div class="line"><b>Posted:</b> <span class="since">{number} March 2026</span></div>"""
    return FRAME.format(title=own["title"], main=main)


def list_page(numbers, onward=""):
    rows = (
        f'<li><h3><a href="/job/{n}">{job(n)["title"]}</a></h3><p>Apply now</p>' for n in numbers
    )
    return FRAME.format(title="Jobs", main=f"<h1>Jobs</h1><ul>{''.join(rows)}</ul>{onward}")


def values(result, *names):
    return {item["title"]: [item[name] for name in names] for item in result.items}


def extract(project, *arguments):
    result = project.scrapy("extract", *arguments)
    return replace(result, items=list(map(json.loads, result.out.splitlines())))


def true_values(*names):
    return {job(n)["title"]: [job(n)[name] for name in names] for n in NUMBERS}


@pytest.fixture(autouse=True)
def _jobs(project, site):
    project.write("jobs.py", ITEMS)
    site.pages = {f"/job/{number}": job_page(number) for number in NUMBERS}


def test_an_item_class_is_enough(project, site):
    site.pages["/about"] = FRAME.format(title="About", main="<h1>About</h1><p>We list jobs.</p>")
    result = project.crawl(site.urls(), AUTO)
    assert "uses no model" in result.log
    assert values(result, "company", "date_posted") == true_values("company", "date_posted")
    assert [(own["kind"], own["url"]) for own in project.rejects()] == [("empty", site.urls()[-1])]


@pytest.mark.parametrize("odd", [1, 12])
def test_a_label_that_one_page_lacks_costs_nothing(project, site, odd):
    site.pages[f"/job/{odd}"] = job_page(odd, label="")
    result = project.crawl(site.urls(), AUTO, CONCURRENT_REQUESTS=1)
    assert values(result, "company") == true_values("company")


def test_another_fact_in_the_usual_place_is_not_taken(project, site):
    site.pages["/job/12"] = job_page(12, label="<b>Contact</b>")
    result = project.crawl(site.urls(), AUTO, CONCURRENT_REQUESTS=1)
    assert values(result, "company") == true_values("company") | {job(12)["title"]: [None]}


def test_frozen_uses_what_an_earlier_crawl_has_learned(project, site):
    assert not project.crawl(site.urls(), AUTO | {"frozen": True}).items
    project.crawl(site.urls(), AUTO)
    site.pages["/job/1"] = job_page(1, label="")
    result = project.crawl(site.urls(), AUTO | {"frozen": True})
    assert values(result, "company") == true_values("company")


def test_examples_may_name_only_the_missing_field(project, site):
    lines = ({"url": f"{site.url}/job/{n}", "records": [{"grade": f"G{n}X"}]} for n in (1, 2))
    project.write("examples.jsonl", "\n".join(map(json.dumps, lines)))
    result = project.crawl(site.urls(), AUTO | {"examples": "examples.jsonl"})
    assert values(result, "grade", "company") == {
        job(n)["title"]: [f"G{n}X", job(n)["company"]] for n in NUMBERS
    }


def test_a_list_of_one_row_gets_no_values_of_its_page(project, site):
    site.pages = {"/1": list_page([1, 2, 3]), "/2": list_page([4], "<p>Employer: Work Ltd</p>")}
    rows = [{"title": job(number)["title"]} for number in (1, 2, 3)]
    project.write("examples.jsonl", json.dumps({"url": f"{site.url}/1", "records": rows}))
    result = project.crawl(site.urls(), AUTO | {"examples": "examples.jsonl"})
    assert values(result, "company", "url") == {job(n)["title"]: [None, None] for n in (1, 2, 3, 4)}


def test_a_whole_site(project, site):
    site.pages["/"] = list_page(NUMBERS)
    result = project.crawl([f"{site.url}/"], AUTO | {"site": True})
    assert len(result.items) == len(NUMBERS)
    assert values(result, "company") == true_values("company")


def test_an_instruction_still_needs_a_model(project, site):
    result = project.crawl(site.urls(), AUTO | {"instruction": "Only the senior ones."})
    assert "no model is named" in result.log


def test_a_fixture_needs_no_model(project, site):
    project.configure(EXTRACT_STRATEGY=AUTO)
    assert project.scrapy("save-fixture", f"{site.url}/job/1", feed=False).code == 0
    assert project.scrapy("check-fixtures", feed=False).code == 0


def test_the_command_follows_a_list_to_its_jobs(project, site):
    site.pages["/jobs"] = list_page(NUMBERS[:6], '<a rel="next" href="/jobs/2">Next</a>')
    site.pages["/jobs/2"] = list_page(NUMBERS[6:])
    result = extract(project, f"{site.url}/jobs", "--next", "--detail", "job")
    assert (result.code, values(result, "company")) == (0, true_values("company"))


def test_the_command_says_what_would_settle_a_field(project, site):
    result = extract(project, f"{site.url}/job/1", "--fields", "title,company,grade", "--explain")
    assert result.items[0]["grade"] is None
    assert 'it may be "G1X", called "Band"' in result.log
    assert '"labels": {"grade": ["Band"]}' in result.log
    assert f'{{"url": "{site.url}/job/1", "records": [{{"grade": "G1X"}}]}}' in result.log
