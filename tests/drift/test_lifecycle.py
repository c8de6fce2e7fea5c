"""The states of a template, and when a run of misses is a drift."""

from collections import Counter
from random import Random

import pytest
from scrapy.settings import Settings

from scrapy_extract import LearningError, Page, learn_schema
from scrapy_extract.context import Context
from scrapy_extract.drift.controller import MAX_LABELS, Trainer
from scrapy_extract.drift.labellers import ProfileLabeller, Reading
from scrapy_extract.drift.lifecycle import IN_TRAINING, PATIENCE, Misses, State
from scrapy_extract.drift.registry import Site, Template
from scrapy_extract.drift.repair import Repair
from scrapy_extract.learning.agreement import RECORDS, Agreement

PAGE, ROW = "<h1>Dune</h1>", {"title": "Dune"}
SCHEMA = learn_schema([(PAGE, ROW)])


class Scripted(ProfileLabeller):
    """Makes of a label what its letter says.

    It agrees (a), has a slip (s), differs (d), or differs and teaches a better schema (l).
    """

    is_independent, letter, is_usable = True, "", True

    def audit(self, site, reading, rows):
        return self.letter == "a"

    def compare(self, template, schema, pages):
        is_right = self.letter == "a" or schema is not template.schema
        agreed = Counter({RECORDS: len(pages[-1].rows), "title": 9 * (self.letter == "s")})
        return Agreement(agreed, Counter(title=not is_right))

    def learn(self, site, template, pages, reading):
        if self.letter != "l":
            raise LearningError
        return Repair(dict(SCHEMA))

    def settle(self, template, pages, weak):
        return self.is_usable


@pytest.fixture
def site(tmp_path):
    return Site(Context(Settings({"EXTRACT_DIR": str(tmp_path)})), "shop", (), is_shared=True)


def train(site, template, letters, rows=1, **script):
    site.templates[template.name] = template
    for letter in letters:
        labeller = Scripted()
        vars(labeller).update(script, letter=letter)
        trainer = Trainer(labeller, site, Reading(Page(PAGE), template), [ROW] * rows, {})
        trainer.train()
    return trainer


@pytest.mark.parametrize(
    ("letters", "rows", "state"),
    [
        ("l", 1, State.LEARNING),
        ("ll", 1, State.PROVISIONAL),
        ("l", 20, State.PROVISIONAL),
        ("dd", 1, State.LEARNING),
        ("d" * MAX_LABELS, 1, State.UNLEARNABLE),
        ("d" * (MAX_LABELS - 1) + "l", 1, State.UNLEARNABLE),
        ("d" * MAX_LABELS + "lla", 1, State.UNLEARNABLE),
        ("lla", 1, State.PROVISIONAL),
        ("llaa", 1, State.ACTIVE),
        ("la", 20, State.ACTIVE),
        ("llala", 1, State.PROVISIONAL),
        ("llada", 1, State.PROVISIONAL),
        ("llas", 1, State.ACTIVE),
        ("l" * MAX_LABELS, 1, State.ACTIVE),
        ("ll" + "d" * (MAX_LABELS - 2), 1, State.ACTIVE),
        ("llaad", 1, State.SUSPECT),
        ("llaadd", 1, State.SUSPECT),
        ("llaada", 1, State.ACTIVE),
    ],
)
def test_the_state_that_labels_lead_to(site, letters, rows, state):
    train(site, template := Template("own"), letters, rows)
    assert template.state is state


def test_a_schema_that_cannot_answer_alone_is_given_up(site):
    trainer = train(site, Template("own"), "llaa", is_usable=False)
    assert (trainer.settled.state, trainer.settled.schema) == (State.UNLEARNABLE, {})


@pytest.mark.parametrize(
    ("before", "after"), [(State.ACTIVE, State.ACTIVE), (State.SUSPECT, State.RETIRED)]
)
def test_a_new_schema_retires_only_one_that_was_wrong(site, before, after):
    old = site.templates["old"] = Template("old", before, SCHEMA)
    trainer = train(site, Template("new", parent="old"), "laa")
    assert (trainer.settled.name, old.state) == ("new", after)
    assert trainer.changed is (old if after is State.RETIRED else None)


@pytest.mark.parametrize("seed", range(20))
def test_labels_cannot_keep_a_template_unsettled(site, seed):
    train(site, template := Template("own"), Random(seed).choices("addll", k=MAX_LABELS))
    assert template.state not in IN_TRAINING


def test_another_worker_takes_up_a_template_where_it_was(site):
    train(site, Template("own"), "lla")
    site.share()
    other = Site(site._context, "shop", (), is_shared=True)
    other.refresh()
    train(other, template := other.templates["own"], "a")
    assert (template.state, template.labels) == (State.ACTIVE, 4)


@pytest.mark.parametrize(
    ("pages", "is_drift"),
    [
        ("." + "x" * (PATIENCE - 1), False),
        ("." + "x" * PATIENCE, True),
        (".xxx" * PATIENCE, False),
        ("x" * 10 + "." + "x" * 2 * PATIENCE, False),
        ("x" * 10 + "." + "x" * 3 * PATIENCE, True),
        ("x" * 19 + "." + "x" * 90 + "." + "x" * 5 * PATIENCE, True),
    ],
)
def test_a_drift_is_a_run_of_misses_well_beyond_those_that_ended(pages, is_drift):
    misses = Misses()
    for page in pages:
        misses = misses.after(1) if page == "x" else misses.after_a_fit()
    assert misses.is_drift(PATIENCE) == is_drift


def test_a_crawl_in_which_no_page_fitted_ends_with_a_drift():
    assert Misses().after(1).is_drift(PATIENCE, is_last=True)
    assert not Misses().after_a_fit().after(1).is_drift(PATIENCE, is_last=True)
