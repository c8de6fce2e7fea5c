"""One attempt at one call. Only this module knows openai."""

import asyncio
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from scrapy_extract.errors import ConfigError
from scrapy_extract.llm.faults import Cause, fault_in
from scrapy_extract.llm.prompt import Question
from scrapy_extract.page.chunks import CountTokens
from scrapy_extract.page.jsontext import loads
from scrapy_extract.runtime.log import quietened
from scrapy_extract.settings import Config

OPENAI_URL = "https://api.openai.com/v1"
#: The older and the newer name of the limit on a reply's tokens.
CAP_NAMES = ("max_tokens", "max_completion_tokens")

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
#: A shorter text is no secret, and would be hidden in ordinary words.
_SHORTEST_SECRET = 4
_LONGEST_MESSAGE = 300
_CUT = re.compile("length|max_tokens", re.IGNORECASE)
_FILTERED = re.compile("content_filter|safety|prohibited|recitation|refusal", re.IGNORECASE)
#: No server cuts a prompt to fewer tokens than these, and it keeps a page's text this short whole.
_LEAST_KEPT, _SHORT_TEXT = 1024, 100
#: As shares of our own count: the fewest tokens that any vocabulary needs, and that most do.
_LEAST_SHARE, _USUAL_SHARE = 0.35, 0.7
#: These log 19 lines a call, with headers and bodies.
_TALKATIVE = ("openai", "httpx2", "httpcore2")


class CallError(Exception):
    """An attempt has failed. The message holds no secret."""

    def __init__(
        self, cause: Cause, message: str, status: int = 0, wait: float | None = None
    ) -> None:
        super().__init__(message)
        self.cause, self.status, self.wait = cause, status, wait


@dataclass(frozen=True)
class Endpoint:
    """A model's server, with the secrets that are for it alone."""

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
        headers = tuple((str(name), str(text).strip()) for name, text in config.llm_headers.items())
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
        in_url = [
            parts.password or "",
            *(pair.partition("=")[2] for pair in parts.query.split("&")),
        ]
        in_headers = (word for _, value in self.headers for word in value.split()[-1:])
        for secret in (self.key, *in_url, *map(unquote, in_url), *in_headers):
            text = text.replace(secret, "[hidden]") if len(secret) >= _SHORTEST_SECRET else text
        text = re.sub(r"(?:Bearer|Basic) \S+|\bsk-\S+", "[hidden]", text)
        return " ".join(text.split())[:_LONGEST_MESSAGE]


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


def _reply_in(body: str) -> Reply | None:
    """Return None for a body that is no completion, or that reports an error."""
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
    text = (
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    )
    # Under a schema, a thinking model's whole reply may be filed as its thinking.
    return text.strip() or str(message.get("reasoning_content") or message.get("reasoning") or "")


def _tokens(usage: dict[str, Any]) -> tuple[int, int]:
    """Return the input and output tokens. Some servers count the thinking only in the total."""

    def count(holder: dict[str, Any], key: str) -> int:
        return max(holder[key], 0) if isinstance(holder.get(key), int) else 0

    sent, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    thought = count(usage.get("completion_tokens_details") or {}, "reasoning_tokens")
    if sent and (total := count(usage, "total_tokens")):
        return sent, max(written, total - sent)
    return sent, written + thought if thought > written else written


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self._endpoint = endpoint
        self._cap_name = CAP_NAMES[1 if endpoint.url == OPENAI_URL else 0]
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
        cap_name = next(filter(body.__contains__, CAP_NAMES), self._cap_name)
        request = self._openai.chat.completions.with_raw_response.create(
            model=self._endpoint.model,
            messages=[
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.text.encode(errors="replace").decode()},
            ],
            extra_body=body | ({cap_name: cap} if cap else {}),
        )
        response = None
        failure = CallError(Cause.TIMEOUT, f"no reply within {config.llm_timeout:g} s")
        try:
            # openai's own timeout is for each read, which a dripping reply outlasts.
            with suppress(asyncio.TimeoutError), quietened(*_TALKATIVE):
                response = (await asyncio.wait_for(request, config.llm_timeout)).http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIError as error:
            said = self._endpoint.scrub(f"{error} {error.__cause__ or ''}")
            failure = CallError(Cause.UNREACHABLE, said)
        # Raised out here, so that no traceback leads to an error that holds the key.
        if response is None:
            raise failure
        if response.is_success and (reply := _reply_in(response.text)):
            return reply
        fault = fault_in(response.status_code, response.text, response.headers)
        cause = fault.cause(sets_cap=bool(cap))
        if cause in (Cause.CUT_REPLY, Cause.BROKEN_REPLY):
            return Reply(fault.written, is_cut=cause is Cause.CUT_REPLY)
        if cause is Cause.CAP_NAME and cap_name in (*body, CAP_NAMES[1]):
            cause = Cause.REQUEST
        elif cause is Cause.CAP_NAME:
            self._cap_name = CAP_NAMES[1]
        said = self._endpoint.scrub(f"HTTP {fault.status}: {fault.message}")
        raise CallError(cause, said, fault.status, fault.wait)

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
    names = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0] for line in lines)]
    key = {"Authorization": f"Bearer {endpoint.key or 'none'}"}
    return dict.fromkeys(map(str.strip, names), omitted) | key | own
