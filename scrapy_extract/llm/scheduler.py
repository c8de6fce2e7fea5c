"""The one gate that all of a crawl's model calls pass."""

import asyncio
import random
import time
from contextlib import suppress
from dataclasses import dataclass

from scrapy_extract.context import Context
from scrapy_extract.errors import FatalError, PageError
from scrapy_extract.llm.budget import MAX_CAP, Budget, Reservation, allowance, cost
from scrapy_extract.llm.client import CAP_NAMES, CallError, Client, Endpoint, Reply
from scrapy_extract.llm.faults import CLOSE_REASONS, Cause, TooLongError
from scrapy_extract.llm.prompt import Question
from scrapy_extract.page.chunks import token_counter
from scrapy_extract.record import digest
from scrapy_extract.runtime.log import get_logger
from scrapy_extract.settings import REPLY_FORMATS, Config

logger = get_logger(__name__)


#: Where the server names no wait, it doubles between these seconds.
_SHORTEST_STEP, _LONGEST_STEP = 1, 20
#: Pages in a row whose calls may fail before the server counts as down.
_FAILURES_TO_CLOSE = 3
#: A longer Retry-After, in seconds, is a quota and not a pause.
_LONGEST_WAIT = 900
#: Most rates are for a minute. Refusals that go on for these seconds are a quota too.
_PATIENCE = 90
#: The refusals of one call below which that is not yet sure, and at which it fails alone.
_FEW_REFUSALS, _MOST_REFUSALS = 3, 30
#: The seconds before the first and before any retry, and between two looks at the budget.
_FIRST_BACK_OFF, _LONGEST_BACK_OFF, _BUDGET_POLL = 0.5, 30, 0.05
#: A server that refuses even this limit has no room left beside the prompt.
_LOWEST_CAP = 256


@dataclass
class _Call:
    """One question, with what its attempts so far have shown."""

    question: Question
    endpoint: Endpoint
    config: Config
    #: The reply formats that are left to try, the strictest first.
    formats: tuple[str, ...] = ()
    #: Whether the formats that were refused will be refused in later crawls too.
    are_refusals_lasting: bool = True
    #: The limit on the reply's tokens that the server wants, and the one that was last set.
    highest_cap: int | None = None
    cap: int | None = None
    retries: int = 0
    refusals: int = 0

    @property
    def format_key(self) -> str:
        """Where its format is noted. A server may refuse one schema, and take others."""
        asked = [self.endpoint.address, self.endpoint.model, self.question.schema]
        return f"format:{digest(asked).hex()}"

    @property
    def users_cap(self) -> int | None:
        return next(filter(None, map(self.config.llm_params.get, CAP_NAMES)), None)

    def lower_cap(self, cause: Cause) -> int | None:
        """Return a lower limit on the reply's tokens, if that may cure the fault."""
        if not self.cap:
            return MAX_CAP if cause is Cause.COSTLY_CAP and not self.users_cap else None
        if cause in (Cause.HIGH_CAP, Cause.COSTLY_CAP):
            return self.cap // 2 if self.cap > _LOWEST_CAP else None
        # Servers add the cap to the prompt's length, and not all say so.
        needed = allowance(input_tokens(self.question, self.config))
        is_spare = cause is Cause.LONG_TEXT and self.cap > needed
        return max(self.cap // 2, needed) if is_spare else None


class _Pause:
    """The wait that a server asks for. It is for the account, so it holds every call."""

    def __init__(self) -> None:
        self._until = 0.0
        self._refused_since: float | None = None

    @property
    def seconds_left(self) -> float:
        return self._until - time.monotonic()

    @property
    def seconds_refused(self) -> float:
        """How long no call has been let through."""
        return 0 if self._refused_since is None else time.monotonic() - self._refused_since

    def extend(self, wait: float | None) -> None:
        if wait is None:
            wait = min(max(self.seconds_refused, _SHORTEST_STEP), _LONGEST_STEP)
        # A server may name no wait at all again and again.
        wait = max(wait, min(self.seconds_refused / 2, _LONGEST_STEP))
        self._refused_since = self._refused_since or time.monotonic()
        self._until = max(self._until, time.monotonic() + wait)

    def note_success(self) -> None:
        self._refused_since = None


class _Session:
    """What belongs to one event loop."""

    def __init__(self, concurrency: int) -> None:
        self.slots = asyncio.Semaphore(concurrency)
        self.stopped = asyncio.Event()
        self.clients: dict[Endpoint, Client] = {}


class CallScheduler:
    """Applies the concurrency limit, the rates, the budgets, the deadline and the retries."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._config = context.config
        self._budget = Budget(context.config, context.run)
        self._sessions: dict[asyncio.AbstractEventLoop, _Session] = {}
        self._first_formats: dict[str, str] = {}
        self._in_flight = 0
        self._failed_pages: set[str] = set()
        self._pause = _Pause()
        self._fatal: FatalError | None = None
        for key in ("calls", "cache_hits", "retries", "input_tokens", "output_tokens"):
            context.count(f"extract/llm/{key}", 0)

    async def ask(self, question: Question, endpoint: Endpoint, config: Config) -> str:
        """Return the text of the model's reply, or raise PageError or FatalError."""
        session, call = self._session(), _Call(question, endpoint, config)
        try:
            async with session.slots:
                reply = await self._with_retries(call)
        except FatalError as error:
            if self._context.spider:
                self._fatal = self._fatal or error
                session.stopped.set()
                self._context.stop(error)
            raise
        if reply.refusal:
            raise PageError(f"the model refused: {endpoint.scrub(reply.refusal)}")
        count = token_counter(config.tokenizer, endpoint.model)
        if reply.lost_input(question, count):
            raise TooLongError(f"the server read only {reply.input_tokens:,} tokens of the text")
        if reply.is_cut:
            raise TooLongError("the reply was cut at its length limit", lasts=not call.cap)
        return reply.text

    async def close(self) -> None:
        if session := self._sessions.pop(asyncio.get_running_loop(), None):
            for client in session.clients.values():
                await client.close()

    def _session(self) -> _Session:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions[loop] = _Session(self._config.llm_concurrency)
        return self._sessions[loop]

    def _formats_for(self, call: _Call) -> tuple[str, ...]:
        """List the formats to try, from the strictest that the server is not known to refuse."""
        possible = REPLY_FORMATS if call.question.schema else REPLY_FORMATS[1:]
        if (chosen := call.config.llm_format) != "auto":
            return (chosen if chosen in possible else possible[0],)
        if (key := call.format_key) not in self._first_formats:
            self._first_formats[key] = self._context.store.get(key) or possible[0]
        return possible[possible.index(self._first_formats[key]) :]

    def _note_format(self, call: _Call) -> None:
        key, taken = call.format_key, call.formats[0]
        if REPLY_FORMATS.index(taken) > REPLY_FORMATS.index(self._first_formats[key]):
            address = call.endpoint.address
            logger.info("%s takes these fields only with the format %r", address, taken)
            self._first_formats[key] = taken
            self._context.store.put(key, taken)

    async def _with_retries(self, call: _Call) -> Reply:
        call.formats = self._formats_for(call)
        while True:
            try:
                reply = await self._attempt(call)
            except CallError as error:
                await self._recover(call, error)
            else:
                self._failed_pages.clear()
                self._pause.note_success()
                if call.are_refusals_lasting and call.config.llm_format == "auto":
                    self._note_format(call)
                return reply

    async def _recover(self, call: _Call, error: CallError) -> None:
        """Prepare the next attempt, or raise the error that fails the page or the crawl."""
        cause = error.cause
        if cap := call.lower_cap(cause):
            call.highest_cap = cap
        elif cause is Cause.FORMAT and len(call.formats) > 1:
            call.formats = call.formats[1:]
            call.are_refusals_lasting &= error.status < 500
        elif cause is Cause.RATE:
            self._slow_down(call, error)
        elif cause in (Cause.SERVER, Cause.TIMEOUT, Cause.UNREACHABLE):
            await self._back_off(call, error)
        elif cause in CLOSE_REASONS:
            reason, message = CLOSE_REASONS[cause]
            raise FatalError(reason, message.format(where=call.endpoint.address, said=error))
        elif cause in (Cause.LONG_TEXT, Cause.HIGH_CAP):
            lasts = cause is Cause.LONG_TEXT and error.status in (400, 422)
            raise TooLongError(f"the text overflows the model's context ({error})", lasts=lasts)
        elif cause is Cause.REFUSED_TEXT:
            raise PageError(f"the provider refused the page's text ({error})")
        elif cause is not Cause.CAP_NAME:
            self._count_failure(call, error)
            raise PageError(f"the model's server refused the request ({error})")

    def _slow_down(self, call: _Call, error: CallError) -> None:
        """Wait out a rate limit, whatever the retries allowed. No page is at fault."""
        call.refusals += 1
        if call.refusals > _FEW_REFUSALS and self._pause.seconds_refused > _PATIENCE:
            raise FatalError(
                "extract_llm_quota",
                f"{call.endpoint.address} has refused every call for "
                f"{self._pause.seconds_refused:,.0f} s ({error}). Retry the pages later.",
            )
        if call.refusals > _MOST_REFUSALS:
            raise PageError(f"the model's server refused {call.refusals} times: {error}")
        self._hold_calls(call, error)

    async def _back_off(self, call: _Call, error: CallError) -> None:
        call.retries += 1
        if call.retries > self._config.llm_retry_times:
            self._count_failure(call, error)
            raise PageError(f"the model's server failed {call.retries} times: {error}") from None
        if error.wait is not None:
            self._hold_calls(call, error)
            return
        self._context.count("extract/llm/retries", 1)
        wait = min(_FIRST_BACK_OFF * 2 ** (call.retries - 1), _LONGEST_BACK_OFF)
        await self._sleep(wait * random.uniform(0.8, 1.2))

    def _hold_calls(self, call: _Call, error: CallError) -> None:
        if error.wait and error.wait > _LONGEST_WAIT:
            raise FatalError(
                "extract_llm_quota",
                f"{call.endpoint.address} asks for a wait of {error.wait:,.0f} s ({error}). "
                "Retry the pages then.",
            )
        self._context.count("extract/llm/retries", 1)
        self._pause.extend(error.wait)

    def _count_failure(self, call: _Call, error: CallError) -> None:
        self._failed_pages.add(call.question.url or call.question.text)
        is_gone = error.cause is Cause.UNREACHABLE and not self._in_flight
        if is_gone or len(self._failed_pages) >= _FAILURES_TO_CLOSE:
            raise FatalError(
                "extract_llm_down",
                f"the model's server at {call.endpoint.address} keeps failing ({error}). "
                "Check it and the EXTRACT_LLM_* settings, then retry the pages.",
            ) from None

    async def _attempt(self, call: _Call) -> Reply:
        question, endpoint, config = call.question, call.endpoint, call.config
        expected = input_tokens(question, config)
        await self._wait_for_rates(expected + allowance(expected))
        held = await self._reserve(endpoint, expected)
        cap = min(filter(None, (held.cap, call.highest_cap)), default=None)
        call.cap = None if cap and call.users_cap and call.users_cap <= cap else cap
        clients = self._session().clients
        sent = received = 0
        self._in_flight += 1
        try:
            if endpoint not in clients:
                clients[endpoint] = Client(endpoint)
            self._context.count("extract/llm/calls", 1)
            reply = await clients[endpoint].call(question, call.formats[0], config, call.cap)
            count = token_counter(config.tokenizer, endpoint.model)
            sent, received = (
                reply.input_tokens or expected,
                reply.output_tokens or count(reply.text),
            )
        except CallError as error:
            sent = expected if error.cause is Cause.TIMEOUT else 0
            raise
        finally:
            self._in_flight -= 1
            self._account(held, endpoint, sent, received)
        return reply

    def _account(self, held: Reservation, endpoint: Endpoint, sent: int, received: int) -> None:
        dollars = cost(endpoint.model, endpoint.address, sent, received) if sent else None
        self._context.count("extract/llm/input_tokens", sent)
        self._context.count("extract/llm/output_tokens", received)
        if dollars is not None:
            self._context.count("extract/llm/cost_usd", dollars)
        self._budget.settle(held, sent + received, dollars or 0)

    async def _wait_for_rates(self, tokens: int) -> None:
        while (pause := self._pause.seconds_left) > 0:
            await self._sleep(pause)
        rates = (
            ("requests", 1, self._config.llm_requests_per_minute),
            ("tokens", tokens, self._config.llm_tokens_per_minute),
        )
        for name, amount, per_minute in rates:
            while per_minute and (wait := self._context.run.throttle(name, amount, per_minute)):
                await self._sleep(wait)

    async def _reserve(self, endpoint: Endpoint, tokens: int) -> Reservation:
        while True:
            if self._fatal:
                raise self._fatal
            if held := self._budget.reserve(
                endpoint.model, endpoint.address, tokens, may_shrink=not self._in_flight
            ):
                return held
            if not self._in_flight:
                raise self._budget.spent()
            # A call in flight gives back what its reply did not use.
            await self._sleep(_BUDGET_POLL)

    async def _sleep(self, seconds: float) -> None:
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._session().stopped.wait(), seconds)
        if self._fatal:
            raise self._fatal


def input_tokens(question: Question, config: Config) -> int:
    count = token_counter(config.tokenizer, config.llm_model)
    return count(question.system) + count(question.text) + count(str(question.schema or ""))
