"""One attempt at one call. Only this module knows openai."""

import asyncio
import os
from contextlib import suppress
from typing import Any

from scrapy_extract.errors import FatalError, PageError
from scrapy_extract.llm.endpoint import OPENAI_URL, Endpoint
from scrapy_extract.llm.faults import Cause, Fault, fault_in
from scrapy_extract.llm.prompt import Question
from scrapy_extract.llm.replies import Reply, reply_in
from scrapy_extract.runtime.log import quietened
from scrapy_extract.settings import Config

_CAP_NAMES = ("max_tokens", "max_completion_tokens")
#: These log 19 lines a call, with headers and bodies.
_TALKATIVE = ("openai", "httpx2", "httpcore2")
#: A server that refuses even this limit has no room left beside the prompt.
_LOWEST_CAP = 256
#: The causes that close the spider, with the reason and what to say.
_FATAL = {
    Cause.QUOTA: (
        "extract_llm_quota",
        "the quota at {where} is spent ({said}). Add credit, then retry the pages.",
    ),
    Cause.KEY: ("extract_llm_auth", "{where} refused the key ({said}). Check EXTRACT_LLM_API_KEY."),
    Cause.NO_MODEL: (
        "extract_llm_down",
        "{where} does not serve this model ({said}). Check EXTRACT_LLM_MODEL and "
        "EXTRACT_LLM_BASE_URL.",
    ),
}


class TransientError(Exception):
    """An attempt failed in a way that the next may not."""

    def __init__(
        self,
        message: str,
        *,
        wait: float | None = None,
        unreachable: bool = False,
        billed: bool = False,
    ) -> None:
        super().__init__(message)
        self.wait, self.unreachable, self.billed = wait, unreachable, billed


class RateError(TransientError):
    """The account has made too many calls for now."""


class AdjustedError(Exception):
    """The client has learned how the server wants a request, and the call can be made again."""


class RefusedError(PageError):
    """The provider will not read this text, which says nothing of any other."""


class TooLongError(PageError):
    """The text overflowed the model's context, or the reply was cut at its length limit."""

    def __init__(self, message: str, *, lasts: bool = True) -> None:
        super().__init__(message)
        #: False where the limit was a budget's or a rate's, so that a later crawl may do better.
        self.lasts = lasts


class FormatError(PageError):
    """The server does not take this ``response_format``."""

    def __init__(self, message: str, *, lasts: bool) -> None:
        super().__init__(message)
        self.lasts = lasts


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self._endpoint = endpoint
        self._cap_name = _CAP_NAMES[endpoint.url == OPENAI_URL]
        #: By text, as the highest limit that a server takes may depend on the prompt's length.
        self._highest_caps: dict[str, int] = {}
        self._openai = openai.AsyncOpenAI(
            base_url=endpoint.url.partition("?")[0],
            api_key=endpoint.key or "none",
            default_headers=_headers(endpoint, openai.Omit()),
            default_query=endpoint.query,
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def call(self, question: Question, mode: str, config: Config, cap: int | None) -> Reply:
        """Make one attempt. ``mode`` is "json_schema", "json_object" or "text"."""
        import openai

        body = _format(question, mode) | config.llm_params
        cap_name = next(filter(body.__contains__, _CAP_NAMES), self._cap_name)
        cap = cap and min(cap, self._highest_caps.pop(question.text, cap))
        if cap and cap >= (body.get(cap_name) or cap + 1):
            cap = None
        request = self._openai.chat.completions.with_raw_response.create(
            model=self._endpoint.model,
            messages=[
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.text.encode(errors="replace").decode()},
            ],
            extra_body=body | ({cap_name: cap} if cap else {}),
        )
        response, failure = (
            None,
            TransientError(f"no reply within {config.llm_timeout:g} s", billed=True),
        )
        try:
            # openai's own timeout is for each read, which a dripping reply outlasts.
            with suppress(asyncio.TimeoutError), quietened(*_TALKATIVE):
                response = (await asyncio.wait_for(request, config.llm_timeout)).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIError as error:
            said = self._endpoint.scrub(f"{error} {error.__cause__ or ''}")
            failure = TransientError(said, unreachable=True)
        # Raised out here, so that no traceback leads to an error that holds the key.
        if response is None:
            raise failure
        if response.is_success and (reply := reply_in(response.text)):
            return reply
        fault = fault_in(response.status_code, response.text, response.headers)
        cause = fault.cause(sets_cap=bool(cap))
        if cause in (Cause.CUT_REPLY, Cause.BROKEN_REPLY):
            return Reply(fault.written, is_cut=cause is Cause.CUT_REPLY)
        if cause is Cause.CAP_NAME and cap_name not in (*body, _CAP_NAMES[1]):
            self._cap_name = _CAP_NAMES[1]
            raise AdjustedError
        if cause is Cause.HIGH_CAP and cap and cap > _LOWEST_CAP:
            self._highest_caps[question.text] = cap // 2
            raise AdjustedError
        raise self._error(cause, fault)

    def _error(self, cause: Cause, fault: Fault) -> Exception:
        said = self._endpoint.scrub(f"HTTP {fault.status}: {fault.message}")
        if cause in _FATAL:
            reason, message = _FATAL[cause]
            return FatalError(reason, message.format(where=self._endpoint.address, said=said))
        if cause in (Cause.LONG_TEXT, Cause.HIGH_CAP):
            lasts = cause is Cause.LONG_TEXT and fault.status in (400, 422)
            return TooLongError(f"the text overflows the model's context ({said})", lasts=lasts)
        if cause is Cause.FORMAT:
            return FormatError(said, lasts=fault.status < 500)
        if cause in (Cause.RATE, Cause.SERVER):
            return (RateError if cause is Cause.RATE else TransientError)(said, wait=fault.wait)
        if cause is Cause.REFUSED_TEXT:
            return RefusedError(f"the provider refused the page's text ({said})")
        return PageError(f"the model's server refused the request ({said})")

    async def close(self) -> None:
        with quietened(*_TALKATIVE):
            await self._openai.close()


def _format(question: Question, mode: str) -> dict[str, Any]:
    if mode == "json_schema":
        schema = {"name": "records", "strict": True, "schema": question.schema}
        return {"response_format": {"type": mode, mode: schema}}
    return {"response_format": {"type": mode}} if mode == "json_object" else {}


def _headers(endpoint: Endpoint, omitted: Any) -> dict[str, Any]:
    own = {"api-key": endpoint.key} if endpoint.is_azure and endpoint.key else {}
    own |= endpoint.headers
    if endpoint.heeds_environment:
        return own
    # The SDK would send the environment's headers to every server.
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = ["OpenAI-Organization", "OpenAI-Project", *(it.partition(":")[0] for it in lines)]
    key = {"Authorization": f"Bearer {endpoint.key or 'none'}"}
    return dict.fromkeys(map(str.strip, names), omitted) | key | own
