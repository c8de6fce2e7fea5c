"""One attempt at one call. Only this module knows openai, and only it sees the key."""

import asyncio
import logging
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy_extract.errors import ConfigError, FatalError, PageError
from scrapy_extract.llm.prompt import Question
from scrapy_extract.page.jsontext import loads
from scrapy_extract.settings import Config

OPENAI_URL = "https://api.openai.com/v1"

_OVERFLOW = re.compile(
    r"context[ _-](?:length|size|window)|too long|too many tokens|maximum.{0,30}tokens|too large",
    re.IGNORECASE,
)
_FORMAT = re.compile(
    r"response_format|json_schema|json_object|json mode|structured output|grammar|schema",
    re.IGNORECASE,
)
_QUOTA = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance|insufficient (?:credit|balance|funds)",
    re.IGNORECASE,
)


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


class TooLongError(PageError):
    """The text overflowed the model's context, or the reply was cut at its length limit."""

    #: True where the limit was the budget's, so that a later crawl may do better.
    by_budget = False


class FormatError(PageError):
    """The server does not take this ``response_format``."""


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None
    refusal: str | None
    input_tokens: int | None
    output_tokens: int | None


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str = field(repr=False)
    key: str = field(repr=False)

    @classmethod
    def from_config(cls, config: Config) -> "Endpoint":
        if not config.llm_model:
            raise ConfigError("no model is named; set EXTRACT_LLM_MODEL")
        url, key = config.llm_base_url, config.llm_api_key
        if not url and not key:
            # These two belong together, and neither is mixed with the settings.
            url, key = (
                os.environ.get("OPENAI_BASE_URL", ""),
                os.environ.get("OPENAI_API_KEY", "").strip(),
            )
            if not key:
                raise ConfigError(
                    "no key is set; set EXTRACT_LLM_API_KEY, or EXTRACT_LLM_BASE_URL for "
                    "a server that needs none"
                )
        if url and not re.match(r"https?://[^/\s]+\S*$", url):
            raise ConfigError("EXTRACT_LLM_BASE_URL must start with http:// or https://")
        if not re.fullmatch(r"[!-~]*", key):
            raise ConfigError("the API key holds a space or a character that no header can carry")
        return cls(config.llm_model, url or OPENAI_URL, key)

    @property
    def address(self) -> str:
        """The URL without its password and query, fit for a log or a cache key."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def scrub(self, text: str) -> str:
        """Hide the secrets in a server's message, which may echo even a part of them."""
        parts = urlsplit(self.url)
        in_url = [
            parts.password or "",
            *(pair.partition("=")[2] for pair in parts.query.split("&")),
        ]
        for secret in (self.key, *in_url, *map(unquote, in_url)):
            text = text.replace(secret, "[hidden]") if len(secret) > 3 else text
        return " ".join(re.sub(r"(?:Bearer|Basic) \S+|\bsk-\S+", "[hidden]", text).split())[:300]


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        # They log 19 lines a call, with headers and bodies.
        for name in ("openai", "httpx2", "httpcore2"):
            logging.getLogger(name).setLevel(logging.WARNING)
        self._endpoint = endpoint
        is_openai = endpoint.url == OPENAI_URL
        self._cap_name = "max_completion_tokens" if is_openai else "max_tokens"
        account = (
            {}
            if is_openai
            else dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
        )
        self._openai = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key or "none",
            default_headers=account,  # type: ignore[arg-type]
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def call(self, question: Question, mode: str, config: Config, cap: int | None) -> Reply:
        """Make one attempt. ``mode`` is "json_schema", "json_object" or "text"."""
        import openai

        body = dict(config.llm_params)
        if mode == "json_schema":
            body["response_format"] = {
                "type": mode,
                mode: {"name": "records", "strict": True, "schema": question.schema},
            }
        elif mode == "json_object":
            body["response_format"] = {"type": mode}
        own_cap = next(
            (name for name in ("max_tokens", "max_completion_tokens") if name in body), None
        )
        cap_name = own_cap or self._cap_name
        if cap:
            body[cap_name] = min(cap, body.get(cap_name, cap))
        request = self._openai.chat.completions.with_raw_response.create(
            model=self._endpoint.model,
            messages=[
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.text.encode(errors="replace").decode()},
            ],
            extra_body=body,
        )
        failure: Exception
        try:
            # openai's own timeout is for each read, which a dripping reply outlasts.
            return _read((await asyncio.wait_for(request, config.llm_timeout)).text)
        except asyncio.TimeoutError:
            failure = TransientError(f"no reply within {config.llm_timeout:g} s", billed=True)
        except openai.APIStatusError as error:
            message = error.response.text
            if (
                cap
                and not own_cap
                and cap_name == "max_tokens"
                and "max_completion_tokens" in message
            ):
                self._cap_name = "max_completion_tokens"
                failure = TransientError("the server wants max_completion_tokens", wait=0)
            else:
                failure = self._classify(error.status_code, message, error.response.headers)
        except openai.APIError as error:
            failure = TransientError(
                self._endpoint.scrub(f"{error} {error.__cause__ or ''}"), unreachable=True
            )
        # Raised out here, so that no traceback leads to an error that holds the key.
        raise failure

    def _classify(self, status: int, body: str, headers: Any) -> Exception:
        with suppress(ValueError, KeyError, TypeError):
            error = loads(body)["error"]
            body = f"{error['message']} {error.get('code') or error.get('type') or ''}"
        said = self._endpoint.scrub(f"HTTP {status}: {body}")
        where = self._endpoint.address
        if status == 402 or _QUOTA.search(body):
            return FatalError(
                "extract_llm_quota",
                f"the quota at {where} is spent ({said}). Add credit, then retry the pages.",
            )
        if status in (401, 403):
            return FatalError(
                "extract_llm_auth", f"{where} refused the key ({said}). Check EXTRACT_LLM_API_KEY."
            )
        is_about_size = status in (400, 422) or "context" in body or "too large" in body
        if status == 413 or (is_about_size and _OVERFLOW.search(body)):
            return TooLongError(f"the text overflows the model's context ({said})")
        if status in (400, 415, 422, 500, 501) and _FORMAT.search(body):
            return FormatError(said)
        if status in (404, 405) or status < 400:
            return FatalError(
                "extract_llm_down",
                f"{where} does not serve this model ({said}). Check EXTRACT_LLM_MODEL and "
                "EXTRACT_LLM_BASE_URL.",
            )
        if status in (408, 409, 429) or status >= 500:
            return TransientError(said, wait=_retry_after(headers.get("retry-after")))
        return PageError(f"the model's server refused the request ({said})")

    async def close(self) -> None:
        await self._openai.close()


def _read(body: str) -> Reply:
    try:
        data = loads(body)
        choice = data["choices"][0]
        message, usage = choice["message"], data.get("usage") or {}
        content = message.get("content") or ""
        text = (
            content
            if isinstance(content, str)
            else "".join(part.get("text", "") for part in content)
        )
        sent, received = (
            count if isinstance(count := usage.get(key), int) and count > 0 else None
            for key in ("prompt_tokens", "completion_tokens")
        )
        return Reply(text, choice.get("finish_reason"), message.get("refusal"), sent, received)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise TransientError("the server's answer is not a chat completion", billed=True) from None


def _retry_after(value: str | None) -> float | None:
    with suppress(TypeError, ValueError):
        return max(float(value or ""), 0)
    with suppress(TypeError, ValueError):
        return max(parsedate_to_datetime(value or "").timestamp() - time.time(), 0)
    return None
