"""The states of a template, and when a run of misses is a drift."""

from itertools import product
from random import Random

import pytest

from scrapy_extract.drift.lifecycle import (
    MAX_LABELS,
    PATIENCE,
    Action,
    Active,
    Failed,
    Labelled,
    Learned,
    Learning,
    Misses,
    NotLearned,
    Provisional,
    Replaced,
    Retired,
    Suspect,
    Unlearnable,
    step,
)

AGREES, DIFFERS = Labelled(1, agrees=True), Labelled(1, agrees=False)
EVENTS = [AGREES, DIFFERS, Learned(), NotLearned(), NotLearned(1), Failed(), Replaced()]


@pytest.mark.parametrize(
    ("state", "event", "after", "actions"),
    [
        (Learning(), Labelled(1), Learning(1, 1), []),
        (Learning(1, 1), Labelled(1), Learning(2, 2), [Action.LEARN]),
        (Learning(), Labelled(20), Learning(1, 20), [Action.LEARN]),
        (Learning(2, 2), Learned(), Provisional(2), []),
        (Learning(2, 2), NotLearned(), Learning(2, 2), []),
        (Learning(MAX_LABELS, 12), NotLearned(), Unlearnable(), [Action.GIVE_UP]),
        (Learning(MAX_LABELS, 12), Learned(), Unlearnable(), [Action.GIVE_UP]),
        (Provisional(2), AGREES, Provisional(3, 1), []),
        (Provisional(3, 1), AGREES, Active(), [Action.CONFIRM]),
        (Provisional(1), Labelled(20, agrees=True), Active(), [Action.CONFIRM]),
        (Provisional(3, 1), DIFFERS, Provisional(4, 1), [Action.LEARN]),
        (Provisional(4, 1), Learned(), Provisional(4, 0), []),
        (Provisional(4, 1), NotLearned(), Provisional(4, 0), []),
        (Provisional(4, 1), NotLearned(agreed_records=1), Active(), [Action.CONFIRM]),
        (Provisional(MAX_LABELS), Learned(), Active(), [Action.CONFIRM]),
        (Provisional(MAX_LABELS), NotLearned(), Active(), [Action.CONFIRM]),
        (Active(), AGREES, Active(), [Action.REMEMBER]),
        (Active(), DIFFERS, Suspect(), []),
        (Active(), Failed(), Unlearnable(), [Action.GIVE_UP]),
        # A second design beside it does not retire a schema that was never wrong.
        (Active(), Replaced(), Active(), []),
        (Suspect(), AGREES, Active(), [Action.REMEMBER]),
        (Suspect(), DIFFERS, Suspect(), []),
        (Suspect(), Replaced(), Retired(), [Action.STORE]),
    ],
)
def test_step(state, event, after, actions):
    assert step(state, event) == (after, actions)


@pytest.mark.parametrize(("state", "event"), list(product([Unlearnable(), Retired()], EVENTS)))
def test_a_final_state_stays(state, event):
    assert step(state, event) == (state, [])


@pytest.mark.parametrize("seed", range(20))
def test_labels_cannot_keep_a_template_unsettled(seed):
    rng, state = Random(seed), Learning()
    for _ in range(MAX_LABELS):
        state, actions = step(state, Labelled(1, agrees=rng.random() < 0.2))
        if Action.LEARN in actions:
            state, _ = step(state, rng.choice([Learned(), NotLearned()]))
    assert not isinstance(state, Learning | Provisional)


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
