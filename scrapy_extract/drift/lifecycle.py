"""A template's states, and what moves it from one to the next. Nothing here has an effect."""

from dataclasses import dataclass, replace
from enum import Enum, auto

#: Records to learn from, and records of later pages that the schema must then get right.
TO_LEARN, TO_CONFIRM = 2, 2
#: Labelled pages after which what still disagrees is not learned.
MAX_LABELS = 12


@dataclass(frozen=True)
class Learning:
    """There is no schema yet."""

    labels: int = 0
    records: int = 0


@dataclass(frozen=True)
class Provisional:
    """There is a schema, which is not stored until later pages confirm it."""

    labels: int = 0
    agreements: int = 0


@dataclass(frozen=True)
class Active:
    """The schema answers alone."""


@dataclass(frozen=True)
class Suspect:
    """A label contradicted the schema on a page that looked fine. The next one decides."""


@dataclass(frozen=True)
class Unlearnable:
    """No schema gives these pages' records."""


@dataclass(frozen=True)
class Retired:
    """The schema gave wrong values, and another has taken its place."""


State = Learning | Provisional | Active | Suspect | Unlearnable | Retired


@dataclass(frozen=True)
class Labelled:
    """A page was labelled, and the schema, if there is one, gave the same records or did not."""

    records: int
    agrees: bool = False


@dataclass(frozen=True)
class Learned:
    """Learning gave a schema that explains the labels better."""


@dataclass(frozen=True)
class NotLearned:
    """Learning gave nothing better. The last page's differences may have been mere slips."""

    agreed_records: int = 0


@dataclass(frozen=True)
class Failed:
    """Too much of a schema that was to be confirmed keeps differing."""


@dataclass(frozen=True)
class Replaced:
    """A schema that mends this one has been confirmed."""


Event = Labelled | Learned | NotLearned | Failed | Replaced


class Action(Enum):
    LEARN = auto()
    #: Add the page to the profile, and store that.
    REMEMBER = auto()
    #: Leave the fields that keep differing to the labeller, store the schema and announce it.
    CONFIRM = auto()
    GIVE_UP = auto()
    STORE = auto()


def step(state: State, event: Event) -> tuple[State, list[Action]]:
    """Return a template's next state, and what is to be done on the way.

    >>> step(Provisional(labels=3, agreements=1), Labelled(records=1, agrees=True))
    (Active(), [<Action.CONFIRM: 3>])
    """
    match state, event:
        case Learning(labels, records), Labelled(more):
            actions = [Action.LEARN] if records + more >= TO_LEARN else []
            return Learning(labels + 1, records + more), actions
        case Learning(labels) | Provisional(labels), Learned() if labels < MAX_LABELS:
            return Provisional(labels), []
        case Learning(labels), Learned() | NotLearned() if labels >= MAX_LABELS:
            return Unlearnable(), [Action.GIVE_UP]
        case Provisional(labels, agreements), Labelled(records, agrees=True):
            return _once_agreed(Provisional(labels + 1, agreements + records))
        case Provisional(labels, agreements), Labelled(agrees=False):
            return Provisional(labels + 1, agreements), [Action.LEARN]
        case Provisional(labels, agreements), NotLearned(records):
            return _once_agreed(Provisional(labels, agreements + records if records else 0))
        case Provisional(), Learned():
            return Active(), [Action.CONFIRM]
        case Active() | Suspect(), Labelled(agrees=True):
            return Active(), [Action.REMEMBER]
        case Active(), Labelled(agrees=False):
            return Suspect(), []
        case Active(), Failed():
            return Unlearnable(), [Action.GIVE_UP]
        case Suspect(), Replaced():
            return Retired(), [Action.STORE]
    return state, []


def _once_agreed(state: Provisional) -> tuple[State, list[Action]]:
    is_settled = state.agreements >= TO_CONFIRM or state.labels >= MAX_LABELS
    return (Active(), [Action.CONFIRM]) if is_settled else (state, [])


#: The misses in a row that are a drift, and that are one when the crawl ends or is to close.
PATIENCE, SHORT_PATIENCE = 20, 3
#: How much longer than any run that ended by itself a run must be.
_BEYOND_EARLIER_RUNS = 4


@dataclass(frozen=True)
class Misses:
    """Counts the pages in a row that a schema did not fit.

    After a run of misses that a fitting page ended, a longer run is needed for a drift. That
    avoids false alarms on a site with two layouts.
    """

    run: float = 0
    longest_ended: float = 0
    has_fitted: bool = False

    def after(self, miss: float) -> "Misses":
        return replace(self, run=self.run + miss)

    def after_a_fit(self) -> "Misses":
        # A slow response from before a redesign may end a run of any length.
        return Misses(0, min(max(self.run, self.longest_ended), PATIENCE), has_fitted=True)

    def is_drift(self, patience: float, *, is_last: bool = False) -> bool:
        if is_last and not self.has_fitted:
            # The crawl may be short, yet not one page was as it used to be.
            patience = 1
        return round(self.run, 3) >= patience + _BEYOND_EARLIER_RUNS * self.longest_ended
