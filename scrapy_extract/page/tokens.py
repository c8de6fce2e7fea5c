"""Counting tokens."""

import logging
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from scrapy_extract.errors import ConfigError, unknown

logger = logging.getLogger(__name__)

CountTokens = Callable[[str], int]

#: Seconds to wait for a vocabulary. tiktoken downloads it with no timeout of its own.
VOCABULARY_TIMEOUT = 10
# tiktoken is quadratic in a run of one character, and panics on a very long one.
_SLICE = 4000

# Bytes by their cost, in twelfths of a token.
_COSTS = bytes(
    4
    if byte > 127
    else 3
    if chr(byte).islower() or byte == 32
    else 12
    if chr(byte) in "0123456789\n"
    else 9
    for byte in range(256)
)


def estimate(text: str) -> int:
    """Guess high: many vocabularies spend a token on each digit, and most of one on a symbol."""
    costs = text.encode(errors="replace").translate(_COSTS)
    return -(-sum(cost * costs.count(cost) for cost in (3, 4, 9, 12)) // 12)


@cache
def token_counter(tokenizer: str = "", model: str = "") -> CountTokens:
    """Return tiktoken's counter for a named vocabulary or an OpenAI model, else the estimate."""
    if tokenizer == "estimate" or not (tokenizer or model):
        return estimate
    import tiktoken

    try:
        name = (
            tiktoken.encoding_name_for_model(model) if tokenizer in ("", "tiktoken") else tokenizer
        )
    except KeyError:
        if not tokenizer:
            return estimate
        name = "o200k_base"
    if name not in tiktoken.list_encoding_names():
        raise ConfigError(
            unknown("tokenizer", name, ["estimate", "tiktoken", *tiktoken.list_encoding_names()])
        )
    encoding = _load(name)
    if not encoding:
        return estimate
    return lambda text: sum(
        len(encoding.encode_ordinary(text[i : i + _SLICE])) for i in range(0, len(text), _SLICE)
    )


@cache
def _load(name: str) -> Any:
    import tiktoken

    outcome: list[Any] = []

    def load() -> None:
        try:
            outcome.append(tiktoken.get_encoding(name))
        except Exception:  # Whatever the download raises, the estimate will do.
            logger.debug("Could not load the vocabulary %s", name, exc_info=True)

    thread = threading.Thread(target=load, daemon=True)
    thread.start()
    thread.join(VOCABULARY_TIMEOUT)
    if not outcome:
        logger.warning("The vocabulary %s could not be fetched, so tokens are estimated", name)
    return outcome[0] if outcome else None
