"""A template's states, and when the pages that it does not fit are a drift."""

from dataclasses import dataclass, replace
from enum import Enum


class State(Enum):
    """How far a template has come. The values are stored with a run."""

    #: There is no schema yet.
    LEARNING = "Learning"
    #: There is a schema, which is not stored until later pages confirm it.
    PROVISIONAL = "Provisional"
    #: The schema answers alone.
    ACTIVE = "Active"
    #: A label contradicted the schema on a page that looked fine. The next one decides.
    SUSPECT = "Suspect"
    #: No schema gives these pages' records.
    UNLEARNABLE = "Unlearnable"
    #: The schema gave wrong values, and another has taken its place.
    RETIRED = "Retired"


#: The states in which a label checks a template, and those in which it teaches one.
AUDITED, IN_TRAINING = (State.ACTIVE, State.SUSPECT), (State.LEARNING, State.PROVISIONAL)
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
