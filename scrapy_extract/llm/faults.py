"""Whose fault a server's error is. Providers differ in both status and wording."""

import re
import time
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from scrapy_extract.errors import PageError
from scrapy_extract.page.jsontext import loads
from scrapy_extract.record import as_list


class Cause(Enum):
    # This page.
    REFUSED_TEXT = auto()
    LONG_TEXT = auto()
    CUT_REPLY = auto()
    BROKEN_REPLY = auto()
    # This request's shape.
    CAP_NAME = auto()
    HIGH_CAP = auto()
    COSTLY_CAP = auto()
    FORMAT = auto()
    REQUEST = auto()
    # The rate.
    RATE = auto()
    # The account.
    QUOTA = auto()
    KEY = auto()
    # The server.
    NO_MODEL = auto()
    SERVER = auto()
    TIMEOUT = auto()
    UNREACHABLE = auto()


class TooLongError(PageError):
    """The text overflowed the model's context, or the reply was cut at its length limit."""

    def __init__(self, message: str, *, lasts: bool = True) -> None:
        super().__init__(message)
        #: False where the limit was a budget's or a rate's, so that a later crawl may do better.
        self.lasts = lasts


class _Rule(NamedTuple):
    cause: Cause
    statuses: Container[int]
    words: str = ""


_ANY, _INVALID, _DOWN = range(1000), (400, 415, 422), range(500, 1000)
_CAP = r"max_(?:completion_|output_?)?tokens"
_CUT_SHORT = "max completion tokens reached"

#: The first rule that fits decides. Each comment names the providers that word it so.
_RULES = (
    # This one quotes the names of fields, which may be any of the words below.
    _Rule(Cause.FORMAT, _INVALID, "invalid schema"),
    # Azure, OpenRouter, OpenAI, Gemini and LiteLLM.
    _Rule(
        Cause.REFUSED_TEXT,
        (*_INVALID, 403, 451),
        "content.?(?:filter|policy|management)|moderation|flagged|prohibited.content|\\bsafety\\b",
    ),
    # OpenRouter wants credit for the longest reply that the cap, or else the model, allows.
    _Rule(Cause.COSTLY_CAP, (402,), f"{_CAP}|can only afford"),
    _Rule(Cause.QUOTA, (402,)),
    # OpenAI, Anthropic, OpenRouter and LiteLLM.
    _Rule(
        Cause.QUOTA,
        _ANY,
        "insufficient.(?:quota|credit|balance|funds)|billing_hard_limit|credit balance"
        "|usage limits|budget.(?:has been )?exceeded",
    ),
    _Rule(Cause.KEY, (401, 403)),
    # Gemini.
    _Rule(Cause.KEY, _INVALID, "api.key.(?:not valid|invalid|expired)|valid api key"),
    # Groq.
    _Rule(Cause.CUT_REPLY, _INVALID, f"json_validate_failed.*{_CUT_SHORT}"),
    _Rule(Cause.BROKEN_REPLY, _INVALID, "json_validate_failed"),
    # OpenAI, Anthropic, Groq and vLLM.
    _Rule(
        Cause.HIGH_CAP,
        _INVALID,
        rf"{_CAP}.{{0,40}}(?:too large|less than|at most|>)|(?:in|for) +the completion"
        r"|requested \d+ output tokens",
    ),
    # OpenAI's and Azure's reasoning models.
    _Rule(Cause.CAP_NAME, _INVALID, "max_tokens.*max_completion_tokens"),
    # Anthropic's "grammar is too large" is about the schema, so this comes before the length.
    _Rule(
        Cause.FORMAT,
        (*_INVALID, 500, 501),
        "response_format|json.(?:object|mode)|structured output|grammar|schema",
    ),
    _Rule(Cause.LONG_TEXT, (413,)),
    _Rule(Cause.LONG_TEXT, _INVALID, "too (?:long|large|many tokens)|maximum.{0,40}tokens"),
    # OpenAI refuses one request that is over the whole of a minute's tokens.
    _Rule(Cause.LONG_TEXT, _ANY, "context.(?:length|size|window)|request too large"),
    _Rule(Cause.NO_MODEL, (*range(400), 404, 405)),
    # Mistral, OpenRouter and LiteLLM.
    _Rule(Cause.NO_MODEL, _INVALID, "invalid.model|not a valid model"),
    _Rule(Cause.RATE, (429,)),
    _Rule(Cause.SERVER, (408, 409)),
    _Rule(Cause.SERVER, _DOWN),
    _Rule(Cause.REQUEST, _ANY),
)

_SPENT = "the quota at {where} is spent ({said}). Add credit, then retry the pages."
#: The causes that close the spider, with the reason and what to say.
CLOSE_REASONS = {
    Cause.QUOTA: ("extract_llm_quota", _SPENT),
    Cause.COSTLY_CAP: ("extract_llm_quota", _SPENT),
    Cause.KEY: ("extract_llm_auth", "{where} refused the key ({said}). Check EXTRACT_LLM_API_KEY."),
    Cause.NO_MODEL: (
        "extract_llm_down",
        "{where} does not serve this model ({said}). Check EXTRACT_LLM_MODEL and "
        "EXTRACT_LLM_BASE_URL.",
    ),
}

_WAIT = re.compile(r"""(?:retryDelay\W+|(?:again|retry) (?:in|after) )([\d.hms]+ ?[a-z]*)""")
_WAIT_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|[hms])")
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "milli": 0.001}
_BAD_GATEWAY = 502
#: Characters of a message that are read. A proxy's error page may be of any length.
_READ = 2000


@dataclass(frozen=True)
class Fault:
    status: int
    message: str
    #: The seconds that the server asks to wait, if it says.
    wait: float | None = None
    #: What the model wrote before the server gave up on it.
    written: str = ""

    def cause(self, *, sets_cap: bool) -> Cause:
        """Look the fault up. ``sets_cap`` says that the reply's limit was ours to change."""
        text = self.message + _CUT_SHORT if self.written.startswith(_CUT_SHORT) else self.message
        ruled_out = () if sets_cap else (Cause.HIGH_CAP, Cause.CAP_NAME)
        rules = (rule for rule in _RULES if self.status in rule.statuses)
        causes = (rule.cause for rule in rules if re.search(rule.words, text, re.IGNORECASE))
        return next(cause for cause in causes if cause not in ruled_out)


def fault_in(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """Read an error's body, or that of a 200 which holds one."""
    error = _error_in(body)
    if status < 300 and not error.keys() & {"message", "code"}:
        return Fault(_BAD_GATEWAY, "the server's answer is not a chat completion")
    if status < 300:
        is_status = re.fullmatch("[45][0-9]{2}", code := str(error.get("code")))
        status = int(code) if is_status else _BAD_GATEWAY
    # Other members may quote the page, whose words must not decide. OpenRouter's "raw" is
    # the message of the provider behind it.
    said = [error.get("message") or error.get("detail") or body]
    said += [more.get("raw") for more in as_list(error.get("metadata")) if isinstance(more, dict)]
    said += [error.get(key) for key in ("code", "type")]
    message = " ".join(" ".join(map(str, filter(None, said)))[:_READ].split())
    return Fault(status, message, _wait(headers, body), str(error.get("failed_generation") or ""))


def _error_in(body: str) -> dict[str, Any]:
    """Find the error. Gemini wraps it in a list, Ollama gives a text, and vLLM no wrapper."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        data = as_list(loads(body))[0]
        error = data.get("error") or (data.get("choices") or [{}])[0].get("error") or data
        return error if isinstance(error, dict) else {"message": error}
    return {}


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    waits = filter(None, map(_WAIT_PART.findall, _WAIT.findall(body[: 5 * _READ])))
    seconds = (sum(float(number) * _SECONDS[unit] for number, unit in parts) for parts in waits)
    return max(seconds, default=None)
