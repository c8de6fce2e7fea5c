"""One attempt at one call. Only this module knows openai."""

import asyncio
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from scrapy_extract.errors import ConfigError, FatalError, PageError
from scrapy_extract.llm.budget import MAX_CAP, allowance
from scrapy_extract.llm.faults import Cause, Fault, fault_in
from scrapy_extract.llm.prompt import Question
from scrapy_extract.page.chunks import CountTokens, estimate
from scrapy_extract.page.jsontext import loads
from scrapy_extract.runtime.log import quietened
from scrapy_extract.settings import Config

OPENAI_URL = "https://api.openai.com/v1"

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
#: A shorter text is no secret, and would be hidden in ordinary words.
_SHORTEST_SECRET = 4
_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    #: Whether this is the server that the environment's ``OPENAI_*`` variables are meant for.
    heeds_environment: bool = False

    @classmethod
    def from_config(cls, config: Config) -> "Endpoint":
        if not config.llm_model:
            raise ConfigError("no model is named; set EXTRACT_LLM_MODEL")
        url, key = config.llm_base_url, config.llm_api_key
        environments_url = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        if not url and not key:
            # These two belong together, and neither is mixed with the settings.
            url, key = environments_url, os.environ.get("OPENAI_API_KEY", "").strip()
            if not key:
                raise ConfigError(
                    "no key is set; set EXTRACT_LLM_API_KEY, or EXTRACT_LLM_BASE_URL for "
                    "a server that needs none"
                )
        url = url or OPENAI_URL
        if not re.match(r"https?://[^/\s]+\S*$", url):
            raise ConfigError("EXTRACT_LLM_BASE_URL must start with http:// or https://")
        if not re.fullmatch(r"[!-~]*", key):
            raise ConfigError("the API key holds a space or a character that no header can carry")
        headers = tuple((str(name), str(it).strip()) for name, it in config.llm_headers.items())
        for name, value in headers:
            if not _HEADER_NAME.fullmatch(name) or not re.fullmatch("[ -~]*", value):
                raise ConfigError("EXTRACT_LLM_HEADERS holds a character that no header can carry")
        is_environments = url.rstrip("/") == environments_url.rstrip("/")
        return cls(config.llm_model, url, key, headers, is_environments)

    @property
    def address(self) -> str:
        """The URL without its password and query, fit for a log or a cache key."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def is_azure(self) -> bool:
        return "api-version" in self.query or ".azure." in urlsplit(self.url).netloc

    def scrub(self, text: str) -> str:
        """Hide the secrets in a server's message, which may echo even a part of them."""
        parts = urlsplit(self.url)
        in_url = [parts.password or "", *(it.partition("=")[2] for it in parts.query.split("&"))]
        in_headers = (word for _, value in self.headers for word in value.split()[-1:])
        for secret in (self.key, *in_url, *map(unquote, in_url), *in_headers):
            text = text.replace(secret, "[hidden]") if len(secret) >= _SHORTEST_SECRET else text
        text = re.sub(r"(?:Bearer|Basic) \S+|\bsk-\S+", "[hidden]", text)
        return " ".join(text.split())[:_LONGEST_MESSAGE]


_CUT = re.compile("length|max_tokens", re.IGNORECASE)
_FILTERED = re.compile("content_filter|safety|prohibited|recitation|refusal", re.IGNORECASE)
#: No server cuts a prompt to fewer tokens than these, and it keeps a page's text this short whole.
_LEAST_KEPT, _SHORT_TEXT = 1024, 100
#: As shares of our own count: the fewest tokens that any vocabulary needs, and that most do.
_LEAST_SHARE, _USUAL_SHARE = 0.35, 0.7


@dataclass(frozen=True)
class Reply:
    text: str
    is_cut: bool = False
    refusal: str = ""
    input_tokens: int = 0
    #: With the thinking. Either count is 0 if the server gave none.
    output_tokens: int = 0
    is_from_ollama: bool = False

    def lost_input(self, question: Question, count: CountTokens) -> bool:
        """Tell whether the server cut the prompt, which only its count of tokens shows.

        Ollama keeps all of its context, or half of it and two tokens, and that is a power of two.
        From any other server such a count is chance, unless it is also lower than expected.
        """
        if self.input_tokens < _LEAST_KEPT or count(question.text) < _SHORT_TEXT:
            return False
        prompt = question.system + question.text
        if all((self.input_tokens - extra).bit_count() != 1 for extra in (0, 1, 2)):
            return self.input_tokens < count(prompt) * _LEAST_SHARE
        # A small vocabulary may spend a token on each byte of a script that it hardly knows.
        foreign = len(prompt.encode(errors="replace")) - len(prompt.encode("ascii", "ignore"))
        return self.is_from_ollama or self.input_tokens < (count(prompt) + foreign) * _USUAL_SHARE


def reply_in(body: str) -> Reply | None:
    """Give None for a body that is no completion, or that reports an error."""
    try:
        data = loads(body)
        choice, usage = data["choices"][0], data.get("usage") or {}
        ending = str(choice.get("finish_reason"))
        if data.get("error") or choice.get("error") or ending == "error":
            return None
        filtered = ending if _FILTERED.search(ending) else ""
        message = (choice.get("message") or {}) if filtered else choice["message"]
        refusal = str(message.get("refusal") or filtered)
        is_cut, is_ollama = bool(_CUT.search(ending)), data.get("system_fingerprint") == "fp_ollama"
        return Reply(_text(message), is_cut, refusal, *_tokens(usage), is_ollama)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(it.get("text", "") for it in content)
    # Under a schema, a thinking model's whole reply may be filed as its thinking.
    return text.strip() or str(message.get("reasoning_content") or message.get("reasoning") or "")


def _tokens(usage: dict[str, Any]) -> tuple[int, int]:
    """Some count the thinking in the completion, and some only in the total."""

    def count(holder: dict[str, Any], key: str) -> int:
        return max(holder[key], 0) if isinstance(holder.get(key), int) else 0

    sent, written, total = (
        count(usage, f"{it}_tokens") for it in ("prompt", "completion", "total")
    )
    thought = count(usage.get("completion_tokens_details") or {}, "reasoning_tokens")
    if sent and total:
        return sent, max(written, total - sent)
    return sent, written + thought if thought > written else written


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

    def __init__(self, cap: int | None) -> None:
        #: The highest limit on the reply's tokens that the next attempt may set.
        self.cap = cap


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
            raise AdjustedError(cap)
        # A limit that the user set is not ours to lower.
        if (cap or cap_name not in body) and (lower := _lower_cap(cause, cap, question)):
            raise AdjustedError(lower)
        raise self._error(cause, fault)

    def _error(self, cause: Cause, fault: Fault) -> Exception:
        said = self._endpoint.scrub(f"HTTP {fault.status}: {fault.message}")
        cause = Cause.QUOTA if cause is Cause.COSTLY_CAP else cause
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


def _lower_cap(cause: Cause, cap: int | None, question: Question) -> int | None:
    """Return a lower limit on the reply's tokens, if that may cure the fault."""
    if not cap:
        return MAX_CAP if cause is Cause.COSTLY_CAP else None
    if cause in (Cause.HIGH_CAP, Cause.COSTLY_CAP):
        return cap // 2 if cap > _LOWEST_CAP else None
    # Servers add the cap to the prompt's length, and not all say so.
    needed = allowance(estimate(question.text))
    return max(cap // 2, needed) if cause is Cause.LONG_TEXT and cap > needed else None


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
