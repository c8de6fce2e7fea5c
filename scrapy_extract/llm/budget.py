"""The token and dollar budgets, reserved before each call."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import inf
from urllib.parse import urlsplit

from scrapy_extract.errors import FatalError
from scrapy_extract.settings import Config
from scrapy_extract.store.base import RunState

#: While this many tokens are left for each call in flight, replies are not capped.
_HEADROOM = 32_000
#: A higher cap than a model can write is an error on some servers.
MAX_CAP = 8192
_MIN_CAP = 64
_CLOSED_PROVIDERS = ("openai", "anthropic", "google", "x-ai")
_LOCAL_NAME = re.compile(r"[^.]+|.*\.(?:local|localhost|internal|lan)")
_OPEN_MODEL = re.compile("oss|gemma", re.IGNORECASE)


def cost(model: str, url: str, input_tokens: int, output_tokens: int) -> float | None:
    """Return the dollars that a call costs, or None if the model's price is not known."""
    provider = _provider(model, url)
    if provider is None:
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    return float(calc_price(usage, model, provider_id=provider).total_price)


@cache
def _provider(model: str, url: str) -> str | None:
    from genai_prices import Usage, calc_price

    for hint in (url, None):
        with suppress(LookupError):
            found = calc_price(Usage(input_tokens=1), model, provider_api_url=hint).provider.id
            # A local server that offers a closed model is a gateway. Any other may run it itself.
            is_closed = found in _CLOSED_PROVIDERS and not _OPEN_MODEL.search(model)
            return found if is_closed or not _is_local(url) else None
    return None


def _is_local(url: str) -> bool:
    """Tell whether a server is on this machine or its network."""
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return not ipaddress.ip_address(host).is_global
    return bool(_LOCAL_NAME.fullmatch(host))


def allowance(input_tokens: int) -> int:
    """Return the tokens to set aside for a reply."""
    return max(500, input_tokens // 2)


@dataclass(frozen=True)
class Reservation:
    tokens: int
    dollars: float
    cap: int | None


class Budget:
    def __init__(self, config: Config, run: RunState) -> None:
        self._run = run
        self._tokens = config.llm_budget_tokens
        self._dollars = config.llm_budget_usd
        self._concurrency = config.llm_concurrency

    def reserve(
        self, model: str, url: str, input_tokens: int, *, may_shrink: bool
    ) -> Reservation | None:
        """Set a call's share aside, or return None if it does not fit.

        ``may_shrink`` accepts less than the usual allowance, once no refund is to come.
        """
        wanted = allowance(input_tokens)
        room = self._room(model, url, input_tokens)
        if room < (_MIN_CAP if may_shrink else wanted):
            return None
        cap = None
        if room < _HEADROOM * self._concurrency:
            wanted = cap = int(min(room, MAX_CAP, max(wanted, room / self._concurrency)))
        held = Reservation(input_tokens + wanted, cost(model, url, input_tokens, wanted) or 0, cap)
        tokens = self._run.add("tokens", held.tokens)
        dollars = self._run.add("dollars", held.dollars)
        # Another worker may have reserved since the room was measured.
        if 0 < self._tokens < tokens or 0 < self._dollars < dollars - 1e-9:
            self.settle(held, 0, 0)
            return None
        return held

    def settle(self, held: Reservation, tokens: int, dollars: float) -> None:
        self._run.add("tokens", tokens - held.tokens)
        self._run.add("dollars", dollars - held.dollars)

    def spent(self) -> FatalError:
        limits = [f"EXTRACT_LLM_BUDGET_TOKENS is {self._tokens:,}"] if self._tokens else []
        limits += [f"EXTRACT_LLM_BUDGET_USD is {self._dollars:g}"] if self._dollars else []
        return FatalError(
            "extract_budget",
            f"the budget has no room for another call ({' and '.join(limits)}). Raise it, "
            "or set it to 0, then retry the pages.",
        )

    def _room(self, model: str, url: str, input_tokens: int) -> float:
        """Return the output tokens that both budgets can still pay for."""
        room = self._tokens - self._run.add("tokens", 0) - input_tokens if self._tokens else inf
        if self._dollars:
            asking = cost(model, url, input_tokens, 0) or 0
            if each := ((cost(model, url, input_tokens, 1000) or 0) - asking) / 1000:
                room = min(room, (self._dollars - self._run.add("dollars", 0) - asking) / each)
        return room
