"""What a user can do about a page that gave no records. The log and the rejects both say it."""

import re

from scrapy_extract.page.structure import BLOCK_PAGE, SCRIPT_PAGE

_REFUSED = (
    "The site refuses this crawler. Say who you are in USER_AGENT, slow down with DOWNLOAD_DELAY, "
    "or ask the site's owner for access"
)
#: By a pattern that the reason holds. A model's server has statuses too, and is not meant.
_BY_REASON = {
    r"not fetched\W+HTTP 401": "The page needs a login, which a spider of your own must make",
    r"not fetched\W+HTTP 403": _REFUSED,
    r"not fetched\W+HTTP 429": "The site wants fewer requests. Raise DOWNLOAD_DELAY",
    r"Forbidden by robots\.txt": (
        "The site asks crawlers to keep out. If its owner allows yours, set ROBOTSTXT_OBEY=False"
    ),
    BLOCK_PAGE: _REFUSED,
    SCRIPT_PAGE: (
        "Scrapy runs no scripts. Extract from the JSON that the page loads, "
        "or fetch it with a browser, as scrapy-playwright does"
    ),
}


def advice_for(reason: str) -> str | None:
    """Return the next step for a reject's reason, if one is known."""
    return next((step for sign, step in _BY_REASON.items() if re.search(sign, reason)), None)


def with_advice(message: str, reason: str) -> str:
    return ". ".join(filter(None, (message, advice_for(reason))))
