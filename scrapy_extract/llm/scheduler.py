"""The one gate that all of a crawl's model calls pass."""

import asyncio
import logging
import random
import time
from contextlib import suppress

from scrapy_extract.context import Context
from scrapy_extract.errors import FatalError, PageError
from scrapy_extract.llm.budget import Budget, Reservation, allowance, cost
from scrapy_extract.llm.client import (
    Client,
    Endpoint,
    FormatError,
    Reply,
    TooLongError,
    TransientError,
)
from scrapy_extract.llm.prompt import Question
from scrapy_extract.page.tokens import token_counter
from scrapy_extract.settings import Config

logger = logging.getLogger(__name__)

MODES = ("json_schema", "json_object", "text")
#: Calls in a row that may use up their retries before the server counts as down.
_FAILURES_TO_CLOSE = 3
#: A longer Retry-After, in seconds, is a quota and not a pause.
_LONGEST_WAIT = 900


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
        self._modes: dict[str, str] = {}
        self._in_flight = 0
        self._failures = 0
        self._paused_until = 0.0
        self._fatal: FatalError | None = None
        for key in ("calls", "cache_hits", "retries", "input_tokens", "output_tokens"):
            context.count(f"extract/llm/{key}", 0)

    async def ask(self, question: Question, endpoint: Endpoint, config: Config) -> str:
        """Return the text of the model's reply, or raise PageError or FatalError."""
        session = self._session()
        try:
            async with session.slots:
                reply, cap = await self._with_retries(question, endpoint, config)
        except FatalError as error:
            if self._context.spider:
                self._fatal = self._fatal or error
                session.stopped.set()
                self._context.stop(error)
            raise
        if reply.refusal or reply.finish_reason == "content_filter":
            raise PageError(
                f"the model refused: {endpoint.scrub(str(reply.refusal or 'content filter'))}"
            )
        if reply.finish_reason == "length":
            cut = TooLongError("the reply was cut at its length limit")
            cut.by_budget = bool(cap)
            raise cut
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

    async def _with_retries(
        self, question: Question, endpoint: Endpoint, config: Config
    ) -> tuple[Reply, int | None]:
        note = f"mode:{endpoint.address}:{endpoint.model}"
        if note not in self._modes:
            self._modes[note] = self._context.store.get(note) or MODES[0]
        mode, retries = MODES[0 if question.schema else 1], 0
        while True:
            mode = max(mode, self._modes[note], key=MODES.index)
            try:
                answer = await self._attempt(question, endpoint, config, mode)
            except FormatError:
                if mode == MODES[-1]:
                    raise
                mode = MODES[MODES.index(mode) + 1]
            except TransientError as error:
                retries += 1
                await self._back_off(error, retries, endpoint)
            except PageError as error:
                if not isinstance(error, TooLongError):
                    self._count_failure(str(error), endpoint)
                raise
            else:
                self._failures = 0
                # Remembered only once it has worked.
                if question.schema and MODES.index(mode) > MODES.index(self._modes[note]):
                    logger.info(
                        "%s rejects strict schemas, so it is asked for plain JSON", endpoint.address
                    )
                    self._modes[note] = mode
                    self._context.store.put(note, mode)
                return answer

    async def _back_off(self, error: TransientError, retries: int, endpoint: Endpoint) -> None:
        if error.wait and error.wait > _LONGEST_WAIT:
            raise FatalError(
                "extract_llm_quota",
                f"{endpoint.address} asks for a wait of {error.wait:,.0f} s ({error}). "
                "Retry the pages then.",
            )
        if retries > self._config.llm_retry_times:
            self._count_failure(
                str(error), endpoint, at_once=error.unreachable and self._in_flight == 0
            )
            raise PageError(f"the model's server failed {retries} times: {error}") from None
        self._context.count("extract/llm/retries", 1)
        if error.wait is None:
            await self._sleep(min(0.5 * 2 ** (retries - 1), 30) * random.uniform(0.8, 1.2))
        else:
            # The server's pause is for the account, so it holds every call.
            self._paused_until = max(self._paused_until, time.monotonic() + error.wait)

    def _count_failure(self, cause: str, endpoint: Endpoint, *, at_once: bool = False) -> None:
        self._failures += 1
        if at_once or self._failures >= _FAILURES_TO_CLOSE:
            raise FatalError(
                "extract_llm_down",
                f"the model's server at {endpoint.address} keeps failing ({cause}). "
                "Check it and the EXTRACT_LLM_* settings, then retry the pages.",
            ) from None

    async def _attempt(
        self, question: Question, endpoint: Endpoint, config: Config, mode: str
    ) -> tuple[Reply, int | None]:
        count = token_counter(config.tokenizer, endpoint.model)
        expected = input_tokens(question, config)
        await self._wait_for_rates(expected + allowance(expected))
        held = await self._reserve(endpoint, expected)
        clients = self._session().clients
        sent = received = 0
        self._in_flight += 1
        try:
            if endpoint not in clients:
                clients[endpoint] = Client(endpoint)
            self._context.count("extract/llm/calls", 1)
            reply = await clients[endpoint].call(question, mode, config, held.cap)
            sent, received = (
                reply.input_tokens or expected,
                reply.output_tokens or count(reply.text),
            )
        except TransientError as error:
            sent = expected if error.billed else 0
            raise
        finally:
            self._in_flight -= 1
            self._account(held, endpoint, sent, received)
        return reply, held.cap

    def _account(self, held: Reservation, endpoint: Endpoint, sent: int, received: int) -> None:
        dollars = cost(endpoint.model, endpoint.address, sent, received) if sent else None
        self._context.count("extract/llm/input_tokens", sent)
        self._context.count("extract/llm/output_tokens", received)
        if dollars is not None:
            self._context.count("extract/llm/cost_usd", dollars)
        self._budget.settle(held, sent + received, dollars or 0)

    async def _wait_for_rates(self, tokens: int) -> None:
        while (pause := self._paused_until - time.monotonic()) > 0:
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
            await self._sleep(0.05)

    async def _sleep(self, seconds: float) -> None:
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._session().stopped.wait(), seconds)
        if self._fatal:
            raise self._fatal


def input_tokens(question: Question, config: Config) -> int:
    count = token_counter(config.tokenizer, config.llm_model)
    return count(question.system) + count(question.text) + count(str(question.schema or ""))
